"""Tests of the single machine, run again on a node. Between them they use the SQL of every part of the store."""

import httpx
import pytest

from tests.cli import test_cli
from tests.console import test_api
from tests.context import test_compaction
from tests.core import test_loop
from tests.runtime import test_budget, test_durability, test_queue
from tests.schedule import test_cron, test_heartbeat, test_subagents
from tests.schedule.conftest import clock as clock
from tests.server import test_streams

SUITE = (
    test_loop.test_a_blog_post_ends_up_in_output,
    test_queue.test_collect_merges_those_that_waited,
    test_queue.test_steer_joins_the_running_turn_after_its_tools,
    test_queue.test_interrupt_drops_the_rest_and_runs_the_newest,
    test_durability.test_a_kill_during_a_tool_is_outcome_unknown,
    test_streams.test_joining_in_mid_reply_gets_all_of_it_once,
    test_compaction.test_summaries_have_a_model_of_their_own,
    test_budget.test_usage_is_reported_by_model_and_person_and_counts_what_was_stopped,
    test_cron.test_a_job_that_needs_an_approval_asks_the_owner_and_waits,
    test_heartbeat.test_a_beat_has_a_small_context_and_says_nothing_twice,
    test_subagents.test_stop_ends_them_and_their_own,
    test_api.test_sessions_are_searched_renamed_and_pinned,
    test_cli.test_a_deleted_session_is_gone_from_the_list_search_and_the_model,
    test_api.test_queued_messages_are_edited_removed_and_sent_first,
    test_api.test_pages_of_a_transcript_join_up,
)
globals().update({test.__name__: test for test in SUITE})


@pytest.fixture
def fresh(cluster):
    node = cluster.node()
    yield node
    assert "Traceback" not in node.log.read_text(), node.log.read_text()


@pytest.fixture
def gateway(fresh, request):
    if "clock" in request.fixturenames:
        request.getfixturevalue("clock")
    return fresh.start()


def test_a_sign_in_link_from_one_node_works_once_on_any(cluster):
    one, other = cluster.node().start(), cluster.node().start()
    link = one.post("/api/signin")["path"]
    with httpx.Client(verify=False) as browser:
        browser.get(other.url + link)
        assert browser.get(f"{one.url}/api/status").status_code == 200
        assert "Set-Cookie" not in browser.get(one.url + link).headers
