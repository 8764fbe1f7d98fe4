"""Input far past a limit is refused under a cap on memory, and docs/limits.md gives the limits as they are."""

import pkgutil
import re
import sys

import msgspec
import pytest

from mudbug.api.schedule import Job, Run
from mudbug.core.events import StoredEvent
from mudbug.core.messages import Incoming
from tests.harness import ROOT
from tests.limits import CASES, Rig

capped = pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")


@capped
def test_input_far_past_each_limit_is_refused(fresh, model):
    with Rig(fresh, model) as rig:
        for case in CASES:
            if case.cheap:
                assert re.search(case.refused, answer := case.build(rig, case.past)()), (case.name, answer)
                assert "Traceback" not in answer
        assert fresh.ask("Still there?") == "Echo: Still there?"


@capped
def test_a_long_webhook_is_run_and_holds_up_no_other(fresh, model):
    [case] = [case for case in CASES if case.name == "webhook"]
    with Rig(fresh, model) as rig:
        assert [case.build(rig, size)()[:3] for size in (case.under, 1)] == ["200", "200"]
    assert [run["status"] for run in fresh.get("/api/runs")["runs"]] == ["done", "done"]


def test_whatever_is_stored_can_be_read_back():
    """A limit is checked only in decoding, so on a stored type it would let in a row that then cannot be read."""
    schema = msgspec.json.encode(msgspec.json.schema_components([Job, Run, Incoming, StoredEvent])).decode()
    assert re.findall(r'"(?:m(?:in|ax)(?:Length|Items|imum)|pattern)":[^,]*', schema) == []


def test_the_table_gives_the_constants():
    rows = re.findall(r"^\| .* \| (.+) \| (`.*`) \|$", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    assert len(rows) > 40
    for words, names in rows:
        stated = {
            int(number.replace(",", "")) * {" kB": 2**10, " MB": 2**20, "": 1}[unit]
            for number, unit in re.findall(r"(\d+(?:,\d{3})*)( [kM]B)?", words)
        }
        module, actual = "", set()
        for name in re.findall(r"`(.*?)`", names):
            module, last = name.rsplit(".", 1) if "." in name else (module, name)
            actual.add(getattr(pkgutil.resolve_name(f"mudbug.{module}"), last))
        assert stated == actual, names
