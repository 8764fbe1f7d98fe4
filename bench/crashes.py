"""The crash test, for as long as you like: python -m bench.crashes --kills 200"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from tests.crashes import kill_at_random
from tests.fakes.model import ScriptedModel
from tests.harness import Gateway
from tests.mixed_load import kill_under_mixed_load

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--mixed", action="store_true", help="with approvals, subagents, jobs and a channel too")
options = parser.parse_args()
with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel() as model,
    closing(Gateway(Path(folder), model)) as gateway,
):
    counts = (kill_under_mixed_load if options.mixed else kill_at_random)(gateway, model, options.kills, options.seed)
    assert model.rejections == []
    assert "Traceback" not in gateway.log.read_text(), gateway.log.read_text()[-3000:]
print(f"{options.kills} kills: nothing lost, nothing out of order, no effect repeated. {counts}")
