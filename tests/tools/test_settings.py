import json

from tests.fakes.model import call


def test_configure_shows_a_diff_and_applies_it_after_a_yes(gateway, model):
    model.script(call("tool_call", name="configure", arguments={"changes": {"lanes.main": 16}}), "好了")
    turn = gateway.send("把 main lane 调到 16")
    assert gateway.approval()["detail"] == "- lanes.main = 8\n+ lanes.main = 16"
    assert gateway.get("/api/status")["lanes"]["main"]["limit"] == 8
    gateway.send("好")
    gateway.ended(turn)
    assert gateway.get("/api/status")["lanes"]["main"]["limit"] == 16


def test_configure_refuses_without_asking_what_is_invalid_or_out_of_its_reach(gateway, model):
    before = (gateway.home / "config.toml").read_text()
    barred = [{"approvals.exec": "sandboxed"}, {"budget.daily_usd": 999}, {"aliases.a": "fake/${MUDBUG_TOKEN}"}]
    changes = [*barred, {"lanes.main": 0}, {"lanes.mian": 2}, {"model": "nobody/x"}]
    *refused, zero, typo, unknown = gateway.use(model, *(("configure", {"changes": change}) for change in changes))
    assert all("reaches only" in result for result in refused)
    assert (">= 1" in zero, "Did you mean main" in typo, "nobody" in unknown) == (True, True, True)
    assert (gateway.home / "config.toml").read_text() == before


def test_the_config_command_sets_all_but_secrets(gateway):
    assert gateway.ask("/config set approvals.exec deny") == 'approvals.exec = "deny"'
    assert "[secret]" in gateway.ask("/config get providers")
    assert "not taken by chat" in gateway.ask("/config set providers.fake.api_key sk-brand-new-1")
    assert "sk-brand-new-1" not in json.dumps(gateway.messages()) + (gateway.home / "config.toml").read_text()


def test_a_plan_is_an_event(gateway, model):
    steps = [{"text": "Read", "status": "done"}, {"text": "Write", "status": "todo"}]
    gateway.use(model, ("plan", {"steps": steps}))
    assert gateway.events("main", lambda event: event["type"] == "plan_set")[-1]["steps"] == steps


def test_the_doctor_gives_a_fix_for_each_finding(fresh):
    assert "✓ model: fake/big answers" in fresh.cli("doctor").stdout
    fresh.configure(providers={"fake": {"api_key": "wrong"}}, sandbox={"tier": "none"}, people={"strangers": "guest"})
    fresh.home.chmod(0o755)
    checks = json.loads(fresh.cli("doctor", "--json", ok=False).stdout)
    fixes = {check["name"]: check["fix"] for check in checks if check["status"] != "ok"}
    assert all(fixes[name] for name in ("model", "sandbox", "permissions", "exposure"))
