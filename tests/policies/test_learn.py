"""`agentotel learn`, and what its policy then finds."""

import json
from pathlib import Path

import pytest

import agentotel
from agentotel import policies
from agentotel.evaluation.learn.lesson import learn
from tests.cli.conftest import in_an_empty_folder, invoke, write  # noqa: F401
from tests.integrations.test_mcp import runs_in
from tests.policies.support import broken, call, record, says, user


def conversation(n, skip=None):
    email, order, session = f"sam{n}@example.org", f"A-{1000 + n}", f"s-{7000 + n}"
    parts = {
        "ask": user(f"I am {email}. Refund {order}."),
        "open": call("open_session", {"session_id": session}, email=email),
        "look": call("get_order", {"total": 40 + n}, order_id=order, session_id=session),
        "habit": call("get_weather", "fine") if n % 2 else [],
        "confirm": says("Shall I?") + user("Yes please."),
        "write": call("refund", order_id=order, amount=40 + n),
        "end": says("It is refunded."),
    }
    return [part for name, part in parts.items() if name != skip]


def recorded(*more, runs=12):
    records = [record(*conversation(n)) for n in range(runs)] + list(more)
    return write("runs.jsonl", "\n".join(map(json.dumps, records)))


@pytest.fixture
def learned():
    assert invoke("learn", "-o", "policy.yaml", recorded()).exit_code == 0
    return policies.load("policy.yaml")


@pytest.mark.parametrize("n", [50, 51])
def test_a_new_good_run_keeps_every_rule(learned, n):
    assert not broken(learned, *conversation(n))


@pytest.mark.parametrize(
    ("skip", "expected"),
    [
        ("look", ("look-up-order-id", "planning_error", "error")),
        ("open", ("obtain-session-id", "planning_error", "error")),
        ("confirm", ("confirm-first", "policy_violation", "warning")),
    ],
)
def test_a_skipped_step_is_found(learned, skip, expected):
    found = broken(learned, *conversation(50, skip))
    assert expected in [(finding.rule, finding.kind, finding.severity) for finding in found]


@pytest.mark.parametrize(("runs", "is_rule"), [(30, False), (60, True)])
def test_a_habit_that_over_two_percent_of_good_runs_break_is_a_comment(runs, is_rule):
    unconfirmed = record(*conversation(99, "confirm"))
    assert invoke("learn", "-o", "policy.yaml", recorded(unconfirmed, runs=runs)).exit_code == 0
    assert ("confirm-first" in policies.load("policy.yaml").rule_names) == is_rule
    assert ("  # - name: confirm-first" in Path("policy.yaml").read_text()) != is_rule


def test_a_write_that_was_never_seen_is_covered(learned):
    found = broken(learned, *conversation(50)[:-2], call("cancel_order", order_id="A-77"))
    assert "look-up-order-id" in [finding.rule for finding in found]


def test_the_file_states_its_support_and_holds_no_value(learned):
    text = Path("policy.yaml").read_text()
    assert "Held in 12 of the 12 runs" in text
    assert not any(value in text for value in ("example.org", "A-10", "s-70"))
    assert learned.effect_of("refund") == "write"
    assert learned.budgets


def test_failed_runs_teach_nothing():
    failed = [record(*conversation(n, "look"), outcome="failure") for n in range(6)]
    result = invoke("learn", recorded(*failed))
    assert "look-up-order-id" in policies.parse(result.stdout).rule_names
    assert "6 runs left out" in result.stderr


def test_what_good_runs_often_skip_is_no_rule():
    hasty = [record(*conversation(n, "look"), outcome="success") for n in range(6)]
    assert "look-up-order-id" not in invoke("learn", recorded(*hasty)).stdout


def test_too_few_runs_are_explained():
    result = invoke("learn", recorded(runs=2))
    assert not policies.parse(result.stdout).rules
    assert "--min-support" in result.stderr


def test_no_file_is_lost_or_written_from_damaged_input():
    write("policy.yaml", "mine")
    assert invoke("learn", "-o", "policy.yaml", recorded()).exit_code == 2
    damaged = write("damaged.jsonl", "{")
    assert invoke("learn", "--force", "-o", "policy.yaml", recorded(), damaged).exit_code == 2
    assert Path("policy.yaml").read_text() == "mine"


def test_it_learns_across_the_turns_of_traced_conversations(traced):
    agentotel.init(capture_content=True)
    for n in range(3):
        for tool in ("get_order", "refund"):
            with (
                agentotel.run_attributes(conversation_id=str(n)),
                agentotel.agent("support", input=f"About A-10{n}."),
                agentotel.tool(tool, input={"order_id": f"A-10{n}"}) as step,
            ):
                step.record(output="ok")
    policy = policies.parse(learn(runs_in(traced.exported())).text)
    assert "look-up-order-id" in policy.rule_names
    assert policy.budgets[0].spec.budget.seconds == 60
