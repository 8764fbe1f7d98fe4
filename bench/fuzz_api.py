"""schemathesis against the gateway's own OpenAPI document. It sets settings and installs things at random, so:

pip install schemathesis
unshare -rn sh -c 'ip link set lo up && python -m bench.fuzz_api'
"""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.overhead import only_loopback
from tests.fakes.model import ScriptedModel
from tests.harness import TOKEN, Gateway

CHECKS = "response_schema_conformance,content_type_conformance"
LEFT_OUT = "/events$|/ws$|/reload$"  # two never end, and one restarts the gateway

only_loopback()
with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel() as model,
    closing(Gateway(Path(folder), model)) as gateway,
):
    gateway.configure(hooks={"token": "hook-token-0123456789"}).start().ask("Hello")
    options = ["--checks", CHECKS, "--exclude-path-regex", LEFT_OUT, "--seed", "1", "--max-examples", "60"]
    headers = ["--header", f"Authorization: Bearer {TOKEN}", "--request-timeout", "20"]
    command = ["schemathesis", "run", f"{gateway.url}/openapi.json", *options, *headers, *sys.argv[1:]]
    status = subprocess.run(command, cwd=folder).returncode
    log = gateway.log.read_text()  # every 500 leaves a traceback; a 502 or 503 is an answer, with its cause
    print(log if "Traceback" in log else "No 500 and no traceback.")
    sys.exit(status or "Traceback" in log)
