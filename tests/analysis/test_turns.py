"""What spans several turns is also found when each turn arrives as a trace of its own."""

import pytest

from benchmarks.turns import findings_by_turn
from tests.analysis.cases import CASES

RULES = ("misquoted-amount", "self-blocked-write", "failing-retries")
CONVERSATIONS = [case for case in CASES if case.rule in RULES and case.text.count("user:") > 1]


@pytest.mark.parametrize("case", CONVERSATIONS, ids=str)
def test_a_conversation_has_the_same_findings_turn_by_turn(case):
    messages, tools = case.transcript()
    findings = findings_by_turn({"messages": messages, "tools": tools})
    assert [finding.rule for finding in findings].count(case.rule) == int(case.fails)
