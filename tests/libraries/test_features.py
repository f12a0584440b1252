"""Conversations, teams, approvals and halts in Pydantic AI, Google ADK and Strands."""

from types import SimpleNamespace

import pytest

from tests.dialects.recorder.scenarios import Reply, call, done, look_up
from tests.libraries.harness import run_program
from tests.libraries.runs import CONTENT, RETURNING_ERRORS, ScriptedRun
from tests.libraries.table import Library

pytestmark = pytest.mark.slow
POLICY = """
version: 1
rules:
  - name: look-up-first
    tools: refund_order
    after: get_order
    enforce: true
"""
HEALTHY = RETURNING_ERRORS[0]
ORDER = HEALTHY.order_id
FOLLOW_UP = SimpleNamespace(question="What was the total?", replies=[Reply("It was $42.50.")])
DELEGATED = ScriptedRun(
    ORDER, [call("support_agent", request=HEALTHY.question), *HEALTHY.replies, done(ORDER)]
)
TRANSFERRED = ScriptedRun(
    ORDER, [call("transfer_to_agent", agent_name="support_agent"), *HEALTHY.replies]
)
LOOPING = ScriptedRun("ORD-3001", [look_up("ORD-3001")] * 5)
# Each program, and the runs in which its agent works as a member of a team.
PROGRAMS = {
    "pydantic-ai": (Library("pydantic_ai_features.py", "pydantic-ai.txt"), []),
    "google-adk": (Library("adk_features.py", "google-adk.txt"), [TRANSFERRED]),
    "strands": (Library("strands_features.py", "strands.txt"), [HEALTHY]),
}


@pytest.fixture(scope="module", params=PROGRAMS)
def outcome(request, tmp_path_factory):
    policy = tmp_path_factory.mktemp("policy") / "policy.yaml"
    policy.write_text(POLICY)
    library, in_teams = PROGRAMS[request.param]
    runs = [HEALTHY, FOLLOW_UP, DELEGATED, HEALTHY, *in_teams, LOOPING]
    outcome = run_program(library, runs, "--policy", policy)
    assert len(outcome.runs) == len(runs) + 1, outcome.printed  # An approval splits one in two.
    assert [piece for piece in CONTENT if piece in outcome.exported] == []
    return outcome


def names(outcome, run, kind):
    return [span[f"gen_ai.{kind}.name"] for span in outcome.steps(run, kind)]


def conversation(outcome, run):
    return outcome.steps(run, "agent")[0].get("gen_ai.conversation.id")


def test_a_decorated_tool_has_one_span(outcome):
    assert names(outcome, outcome.runs[0], "tool") == ["get_order", "refund_order"]


def test_a_later_turn_may_quote_an_earlier_one(outcome):
    first, second, other = outcome.runs[:3]
    assert second["verdict"] == "clean"
    assert conversation(outcome, first) == conversation(outcome, second)
    if conversation(outcome, first):
        assert conversation(outcome, first) != conversation(outcome, other)


def test_an_agent_that_is_a_tool_joins_its_callers_run(outcome):
    run = outcome.runs[2]
    assert names(outcome, run, "agent") == ["manager", "support_agent"]
    assert run["verdict"] == "clean"


def test_an_approved_call_is_judged_on_what_came_before_the_pause(outcome):
    paused, resumed = outcome.runs[3:5]
    assert paused["findings"] == []
    assert resumed["verdict"] == "clean"
    assert names(outcome, resumed, "tool") == ["refund_order"]


def test_a_team_is_one_run(outcome):
    if len(outcome.runs) == 6:
        pytest.skip("The framework has no teams of its own.")
    run = outcome.runs[5]
    assert names(outcome, run, "agent") == ["front_desk", "support_agent"]
    assert run["verdict"] == "clean"


def test_a_halt_reaches_the_application(outcome):
    assert "halted" in outcome.printed.splitlines()
    assert [finding["kind"] for finding in outcome.runs[-1]["findings"]] == ["recovery_loop"]
