"""Calls that a model writes as text give the same findings as tool calls do."""

from dataclasses import replace

import pytest

from tests.dialects.recorder.scenarios import SORRY, Reply, call, done, look_up
from tests.libraries.harness import run_program
from tests.libraries.runs import ScriptedRun, refund
from tests.libraries.table import LIBRARIES, Library

pytestmark = pytest.mark.slow
ROWS = ["crewai-react", "dspy-text", "llama-index-react", "smolagents-code", "smolagents-tools"]
GOOD = "ORD-1001"
DECLINED = "ORD-4001"
RAISING = "ORD-4002"
RULES_BY_RUN = [
    (GOOD, [Reply("Hello, how can I help?")], []),
    (GOOD, [look_up(GOOD), refund(GOOD), refund(GOOD), done(GOOD)], []),
    (GOOD, [look_up(GOOD), Reply("Your refund reference is REF-5555.")], ["ungrounded-id"]),
    (
        GOOD,
        [call("get_order", id=GOOD), look_up(GOOD), refund(GOOD), done(GOOD)],
        ["invalid-arguments"],
    ),
    (RAISING, [look_up(RAISING), refund(RAISING), SORRY], []),
    (
        DECLINED,
        [look_up(DECLINED), refund(DECLINED), refund(DECLINED), done(DECLINED)],
        ["false-success"],
    ),
]


def rules_of(outcome):
    return [[finding["rule"] for finding in run["findings"]] for run in outcome.runs]


@pytest.mark.parametrize("name", ROWS)
def test_findings(name):
    runs = [ScriptedRun(order_id, replies) for order_id, replies, _ in RULES_BY_RUN]
    outcome = run_program(LIBRARIES[name], runs)
    assert rules_of(outcome) == [rules for _, _, rules in RULES_BY_RUN]


def code(program):
    return Reply(f"<code>\n{program}\n</code>")


def test_a_program_may_call_a_function_that_does_not_exist():
    programs = ["void_purchase('ORD-1001')", "Counter('abc')", "open('notes')"]
    answer = code("final_answer('Hello, how can I help?')")
    runs = [ScriptedRun(GOOD, [code(program), answer]) for program in programs]
    outcome = run_program(replace(LIBRARIES["smolagents-code"], rewrite=list), runs)

    assert ["unknown-tool" in rules for rules in rules_of(outcome)] == [True, False, False]
    assert "void_purchase" not in outcome.exported


def test_plans_delegates_and_computed_answers_are_healthy():
    lookups = Reply(calls=look_up(GOOD).calls * 2)
    replies = [
        Reply("1. Ask the clerk about the order.\n2. Refund it."),
        code(f"print(clerk(task='What did order {GOOD} cost?'))"),
        lookups,
        call("final_answer", answer=f"Order {GOOD} cost $42.50."),
        code(f"paid = refund_order('{GOOD}', 42.5)"),
        Reply("1. Tell the customer."),
        code("""final_answer(f"Refunded. Points are worth ${paid['amount'] ** 0.5 * 7.3:.2f}.")"""),
    ]
    library = Library("smolagents_team.py", "smolagents.txt")
    outcome = run_program(library, [ScriptedRun(GOOD, replies)])

    assert rules_of(outcome) == [[]]
    [run] = outcome.runs
    agents = [span["gen_ai.agent.name"] for span in outcome.steps(run, "agent")]
    assert agents == ["support_agent", "clerk"]
    tools = [span["gen_ai.tool.name"] for span in outcome.steps(run, "tool")]
    assert tools == ["get_order", "get_order", "refund_order"]
