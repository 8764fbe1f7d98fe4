import json
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
from prometheus_client.parser import text_string_to_metric_families

from mudbug.home import Home
from mudbug.upkeep import service
from tests.clock import FakeClock
from tests.fakes.model import Fail, call
from tests.harness import PATIENCE, ROOT, need, wait_for


def test_detached_it_logs_json_and_is_stopped_by_name(fresh):
    fresh.configure(gateway={"log_format": "json"})
    assert "Running at http://" in fresh.cli("serve", "--detach").stdout
    try:
        assert fresh.ask("hi") == "Echo: hi"
        assert "already running" in fresh.cli("serve", "--detach", ok=False).stderr
        status = json.loads(fresh.cli("service", "status", "--json").stdout)
    finally:
        assert fresh.cli("service", "stop").stdout == "Stopped.\n"
    assert status["running"]
    lines = (fresh.home / "state/logs/mudbug.log").read_text().splitlines()
    assert "listening" in json.loads(lines[0])["message"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        fresh.configure(gateway={"port": taken.getsockname()[1]})
        assert "Cannot listen" in fresh.cli("serve", "--detach", ok=False).stderr


def test_systemd_accepts_the_unit_and_is_told_when_it_is_ready(fresh, tmp_path):
    unit = tmp_path / "mudbug.service"
    unit.write_bytes(service._systemd({"MUDBUG_HOME": '/a "b" 100%/$c', "PATH": "/bin"}).definition)
    verdict = subprocess.run([need("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (verdict.returncode, "mudbug" in verdict.stderr) == (0, False), verdict.stderr
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE)
        fresh.env["NOTIFY_SOCKET"] = str(tmp_path / "notify")
        fresh.launch("serve")
        assert systemd.recv(100) == b"READY=1"
    assert service.running_pid(Home(fresh.home)) == fresh.process.pid
    assert fresh.ask("hi") == "Echo: hi"


def test_completion_in_bash(fresh):
    script = 'eval "$(mudbug completion bash)"; COMP_WORDS=(mudbug cron pa); COMP_CWORD=2; _mudbug_completion mudbug'
    done = subprocess.run(["bash", "-c", f'{script}; echo "${{COMPREPLY[@]}}"'], env=fresh.env, capture_output=True)
    assert done.stdout == b"pause\n"


def test_metrics(gateway, model):
    model.script(Fail(401))
    for text in ("fails", "works", "works"):
        gateway.ask(text)
    families = text_string_to_metric_families(gateway.request("GET", "/metrics").text)
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["mudbug_turns_total", "main", "answered"] == 2
    assert samples["mudbug_turn_seconds_bucket", "+Inf"] == samples[("mudbug_turn_seconds_count",)] == 3
    assert (samples["mudbug_lane_limit", "sub"], samples["mudbug_outbox_messages", "waiting"]) == (16, 0)


def test_retention_drops_old_records_and_conversations_only_when_told(fresh, model):
    clock = FakeClock(fresh, datetime.now(UTC))
    gateway = fresh.configure(heartbeat={"every": "off"}).start()
    for version in ("first draft", "second draft"):
        model.script(call("write", path="a.txt", content=version), "OK")
        gateway.ask("My locker code is tangerine")
    gateway.post("/api/jobs", {"message": "Report", "at": "1m"})
    clock.advance(minutes=1)
    objects = gateway.home / "state/history.git/objects"

    def state():
        gateway.post("/api/prune")
        counts = (len(gateway.get(f"/api/{name}")[field]) for name, field in [("runs", "runs"), ("sessions",) * 2])
        return *counts, len(gateway.get("/api/history")["revisions"])

    (half_a_backup := gateway.home / "cache/.mudbug-left").mkdir()
    assert state() == (1, 2, 3) and half_a_backup.exists()
    before = len(list(objects.glob("??/*")))
    clock.set(clock.now + timedelta(days=366))
    assert state() == (0, 1, 1) and not half_a_backup.exists()
    assert len(list(objects.glob("??/*"))) < before
    assert "tangerine" in json.dumps(gateway.get("/api/memory/search", q="locker"))
    model.script(call("write", path="a.txt", content="third draft"), "OK")
    gateway.ask("once more")
    gateway.ask("/undo")
    assert (gateway.workspace / "a.txt").read_text() == "second draft"
    gateway.configure(retention={"conversations_days": 30}).restart()
    assert state()[1] == 0
    assert gateway.get("/api/memory/search", q="locker")["results"] == []


def test_behind_real_nginx(fresh, model, tmp_path):
    gateway = fresh.configure(gateway={"allowed_hosts": ["assistant.example"]}).start()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site = (ROOT / "deploy/nginx.conf").read_text().replace("listen 80;", f"listen 127.0.0.1:{port};")
    upstream = (ROOT / "deploy/upstream.conf").read_text().replace("gateway:18789", gateway.url.removeprefix("http://"))
    paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {paths} {upstream} {site} }}"
    (tmp_path / "nginx.conf").write_text(main)
    direct = gateway.url
    with subprocess.Popen([need("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            wait_for((tmp_path / "pid").exists)
            (gateway.home / "state/gateway.url").write_text(f"http://127.0.0.1:{port}")
            gateway.http.headers.update({"Host": "assistant.example", "Origin": "https://assistant.example"})
            assert gateway.ask("through an open stream") == "Echo: through an open stream"
            assert gateway.request("POST", "/api/files?name=big", content=b"x" * 2**22).status_code == 201
            upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
            headers = upgrade | {"Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
            with gateway.http.stream("GET", f"{gateway.url}/api/ws", headers=headers) as response:
                assert response.status_code == 101
            assert httpx.get(f"{gateway.url}/api/status").status_code == 401
        finally:
            nginx.terminate()
            (gateway.home / "state/gateway.url").write_text(direct)


def test_forwarded_headers_count_only_from_a_configured_proxy(gateway):
    def cookie():
        link = gateway.post("/api/signin")["path"]
        return httpx.get(gateway.url + link, headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]

    assert "Secure" not in cookie()
    gateway.configure(gateway={"trusted_proxies": ["127.0.0.0/8"]}).restart()
    assert "Secure" in cookie()


def test_a_service_keeps_the_keys_of_the_shell_that_installed_it(fresh, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/systemctl").write_text(
        f'#!/bin/sh\n[ "$2" != restart ] || env -i MUDBUG_HOME={fresh.home} {sys.executable} -m mudbug serve --detach'
    )
    (tmp_path / "bin/systemctl").chmod(0o755)
    fresh.env |= {"PATH": f"{tmp_path}/bin:{fresh.env['PATH']}", "OTHER_SECRET": "not-ours"}
    fresh.env |= {"FAKE_KEY": fresh.config["providers"]["fake"]["api_key"], "DEEPSEEK_API_KEY": "sk-12345678"}
    fresh.configure(providers={"fake": {"api_key": "${FAKE_KEY}"}})
    try:
        assert "DEEPSEEK_API_KEY, FAKE_KEY" in fresh.cli("service", "install").stdout
        assert fresh.ask("hi") == "Echo: hi"
        assert "not-ours" not in (fresh.home / ".env").read_text()
    finally:
        fresh.cli("service", "stop")
