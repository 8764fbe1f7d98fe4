import json
import signal
import subprocess
import sys

from aiohttp import web

from tests.fakes.model import Say, call, held, last_words
from tests.fakes.pigeon import PigeonPlatform
from tests.fakes.platforms.hooks import Bridge
from tests.fakes.site import Site
from tests.harness import wait_for


def other_than(node, nodes):
    return next(other for other in nodes if other is not node)


def test_any_node_streams_stops_and_approves_with_or_without_redis(cluster, model, redis):
    nodes = cluster.start(2)
    model.script(held("Streaming"), held())
    turn = nodes[0].send("go")
    far = other_than(cluster.holder(lambda node: node["turns"]), nodes)
    far.events("main", lambda event: event["type"] == "text_delta" and event["text"].endswith("g"))
    assert (far.ask("/stop"), far.ended(turn)["reply"]) == ("Stopped.", "Streaming")
    redis.stop()
    turn = nodes[0].send("again")
    wait_for(lambda: len(model.requests) == 2)
    far = other_than(cluster.holder(lambda node: node["turns"]), nodes)
    assert (far.ask("/stop"), far.ended(turn)["outcome"]) == ("Stopped.", "stopped")
    model.script(call("delete_file", path="USER.md"), "Gone.")
    turn = nodes[0].send("delete it")
    (approval,) = wait_for(lambda: nodes[1].get("/api/approvals")["approvals"])
    nodes[1].post(f"/api/approvals/{approval['id']}", {"decision": "once"})
    assert nodes[0].ended(turn)["reply"] == "Gone."
    assert "not available" in nodes[0].cli("cluster", "status").stdout
    redis.start()
    wait_for(lambda: nodes[0].get("/api/status")["cluster"]["redis"])


def test_lanes_budget_notes_history_and_cache_are_shared(cluster, model):
    with Site() as site:
        site.pages["/search"] = lambda _: web.json_response({"results": []})
        cluster.config |= {"lanes": {"main": 2}, "search": {"provider": "searxng", "base_url": site.url}}
        nodes = cluster.start(2)
        step = held("Held")
        model.respond = lambda _: step
        turns = [nodes[n % 2].send("wait", f"s{n}") for n in range(4)]
        wait_for(lambda: len(model.requests) == 2)
        assert nodes[1].get("/api/status")["lanes"]["main"] == {"limit": 2, "running": 2, "unanswered": 4}
        step.hold.set()
        nodes[0].ended(turns[3], "s3")

        def note(request):
            calls = [("remember", {"text": last_words(request), "importance": "long"}), ("web_search", {"query": "x"})]
            return "OK" if request["messages"][-1]["role"] == "tool" else Say(calls=calls)

        model.respond = note
        nodes[0].ask("The first fact", "notes")
        turns = [nodes[n % 2].send(f"Fact number {n}", f"n{n}") for n in range(8)]
        for n, turn in enumerate(turns):
            nodes[0].ended(turn, f"n{n}")
        assert len(site.seen) == 1
    notes = (nodes[0].workspace / "MEMORY.md").read_text()
    assert all(notes.count(f"Fact number {n}") == 1 for n in range(8))
    *changes, _ = nodes[0].get("/api/history")["revisions"]
    assert {change["label"]["cause"] for change in changes} == {"turn"}  # none was left over as someone's own edit
    for node in nodes:
        assert node.get("/api/history")["revisions"][:-1] == changes
        wait_for(lambda node=node: "Fact number 7" in json.dumps(node.get("/api/memory/search", q="fact number 7")))
    assert nodes[0].get("/api/status")["spend"] == nodes[1].get("/api/status")["spend"]


def test_every_node_takes_webhooks_and_follows_a_setting_changed_on_one(cluster):
    with Bridge() as im:
        cluster.config |= {"channels": {"bridge": im.table()}, "people": {"owner": ["bridge:1001"]}}
        nodes = cluster.start(2)
        for number, im.gateway in enumerate(nodes, 1):
            im.deliver(f"hello {number}")
            wait_for(lambda number=number: len(im.sent) == number)
        assert [message.text for message in im.sent] == ["Echo: hello 1", "Echo: hello 2"]
    nodes[0].request("PATCH", "/api/settings", json={"changes": {"lanes.main": 5}}).raise_for_status()
    wait_for(lambda: nodes[1].get("/api/status")["lanes"]["main"]["limit"] == 5)
    assert "differs from the cluster's" in cluster.node().cli("serve", ok=False).stderr
    nodes[1].stop()
    cluster.volume.rename(cluster.volume.with_name("unmounted"))
    assert "is not the volume" in nodes[1].cli("serve", ok=False).stderr


def test_what_is_forgotten_or_deleted_through_one_node_leaves_the_search_of_all(cluster):
    one, other = cluster.start(2)

    def found(word):
        return word in json.dumps(other.get("/api/memory/search", q=word))

    one.ask("The safe opens with pelican", "first")
    one.ask("The shed opens with walrus", "second")
    wait_for(lambda: found("pelican") and found("walrus"))
    one.cli("memory", "forget", "pelican", "--yes")
    wait_for(lambda: not found("pelican"))
    other.stop()
    one.request("DELETE", "/api/sessions/second").raise_for_status()
    other.start()
    assert not found("walrus")


def test_a_frozen_node_is_replaced_and_does_no_harm_when_it_wakes(cluster, model):
    with PigeonPlatform() as platform:
        cluster.config |= {"channels": {"pigeon": {"api_base": platform.url}}, "people": {"owner": ["pigeon:1001"]}}
        (frozen,) = cluster.start(1)
        model.script(stale := held(calls=[("slow_write", {"label": "stale"})]), call("slow_write", label="fresh"), "OK")
        platform.deliver("go")
        wait_for(lambda: model.requests)
        (heir,) = cluster.start(1)
        frozen.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: platform.sent)
        wait_for(
            lambda: {"scheduler", "channel:pigeon"} <= set(heir.get("/api/status")["cluster"]["nodes"][0]["duties"])
        )
        stale.hold.set()
        frozen.process.send_signal(signal.SIGCONT)
        wait_for(lambda: len(heir.get("/api/status")["cluster"]["nodes"]) == 2)
        platform.deliver("still there?")
        wait_for(lambda: "Echo: still there?" in platform.sent)
    assert (len(platform.sent), (heir.workspace / "trace.txt").read_text()) == (2, "fresh\n")


def test_a_postgres_crash_refuses_new_messages_and_loses_none(cluster, model, postgres):
    (node,) = cluster.start(1)
    model.script(step := held("Paid for"))
    node.send("before")
    queued = node.send("queued")
    wait_for(lambda: model.requests)
    postgres.stop()
    try:
        step.hold.set()
        assert node.request("POST", "/api/chat", json={"message": "during"}).status_code == 503
        assert node.request("GET", "/healthz").status_code == 503
    finally:
        postgres.start()
    node.ended(queued)
    assert (node.replies(), len(model.requests)) == (["Paid for", "Echo: queued"], 2)


def test_running_tools_wait_for_postgres_instead_of_failing(cluster, model, postgres):
    (node,) = cluster.start(1)
    uses, trace = ("read", "write", "files"), node.workspace / "trace.txt"
    model.script(Say(calls=[("slow_read", {"label": use, "until": "down", "then": use}) for use in uses]), "Done.")
    turn = node.send("go")
    wait_for(lambda: trace.exists() and len(trace.read_text().split()) == len(uses))
    postgres.stop()
    try:
        trace.write_text("down\n")
        wait_for(lambda: node.log.read_text().count("heartbeat failed") >= 2)
    finally:
        postgres.start()
    assert [line["status"] for line in node.ended(turn)["receipt"]] == ["ok"] * len(uses)


def test_a_home_moves_in_and_a_node_without_the_volume_says_so(cluster, model):
    node = cluster.node().configure(cluster=None)
    model.script(call("write", path="kept.txt", content="mine"), "Written.")
    node.cli("ask", "write it")
    node.cli("cron", "add", "--message", "Report", "--every", "1d")
    assert "mudbug cluster migrate" in node.configure(**cluster.config).cli("serve", ok=False).stderr
    assert "events" in node.cli("cluster", "migrate").stdout
    assert "already" in node.cli("cluster", "migrate", ok=False).stderr
    node.start().ask("and now?")
    assert "write it" in json.dumps(model.requests[-1])
    assert (len(node.get("/api/jobs")["jobs"]), (node.workspace / "kept.txt").read_text()) == (1, "mine")
    node.ask("/undo")
    assert not (node.workspace / "kept.txt").exists()
    stray = cluster.node().configure(cluster={"volume": "elsewhere"})
    assert "is not the volume that the other nodes share" in stray.cli("serve", ok=False).stderr


def test_a_single_machine_imports_none_of_it():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, mudbug.app; print(*sys.modules)"], text=True)
    assert not {"dbos", "psycopg", "redis", "mudbug.cluster"} & set(loaded.split())
