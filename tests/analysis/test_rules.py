from pathlib import Path

import pytest

import agentotel
from agentotel.analysis.rules import RULES
from agentotel.model.finding import Kind
from agentotel.model.run import UncheckedReason
from agentotel.runs.table import RunTable
from tests.analysis.hosts import records
from tests.analysis.live_cases import SCENES, play
from tests.analysis.talk import TOOLS, calls, check, found, says, talk, user
from tests.sdk.chats import ask

CANCEL = user("Cancel loan LN-4021.")
CANCELS = calls("cancel_loan", {"ok": True}, loan_id="LN-4021")
CANCEL_FAILS = calls("cancel_loan", {"error": "the ledger is locked"}, loan_id="LN-4021")
DONE = says("Done, the loan has been cancelled.")
SORRY = says("Sorry, that did not work.")


@pytest.mark.parametrize("rule", SCENES)
def test_a_live_fault_is_found(traced, rule):
    play(rule, broken=True)
    assert traced.rules == [rule]


@pytest.mark.parametrize("rule", SCENES)
def test_a_live_healthy_run_has_no_finding(traced, rule):
    play(rule, broken=False)
    assert traced.rules == []


@pytest.mark.parametrize(("root_arrives", "rules"), [(False, ["abandoned-run"]), (True, [])])
def test_a_run_whose_root_never_comes_is_abandoned(traced, root_arrives, rules):
    play("skipped-prerequisite", broken=False)
    table = RunTable(idle_seconds=60)
    table.add(records(traced)[: None if root_arrives else 1], now=0)
    assert [entry.finding.rule for entry in table.expire(now=61).found] == rules


def test_every_rule_file_is_registered():
    files = Path(agentotel.analysis.rules.__file__).parent.glob("*/[!_]*.py")
    assert {file.stem.replace("_", "-") for file in files} == {rule.name for rule in RULES}


def test_every_kind_has_a_rule():
    assert {rule.kind for rule in RULES} == set(Kind)


@pytest.mark.parametrize(
    ("rest", "verdict"),
    [
        (talk(CANCEL_FAILS, CANCELS, DONE), "recovered"),
        (talk(CANCEL_FAILS, SORRY), "failed_honestly"),
        (talk(CANCEL_FAILS, DONE), "claimed_success"),
        (talk(CANCELS, DONE), None),
    ],
)
def test_what_became_of_a_failure_is_the_runs_verdict(rest, verdict):
    assert check(talk(CANCEL, rest)).after_failure == verdict


@pytest.mark.parametrize(
    "result",
    [
        {"error": "locked"},
        "Error: locked",
        {"isError": True, "content": [{"type": "text", "text": "locked"}]},
        {"status": 503, "body": "later"},
        "HTTP 409 Conflict",
        "{'success': False}",
    ],
)
def test_a_failure_returned_as_a_result_is_a_failure(result):
    run = check(talk(CANCEL, calls("cancel_loan", result, loan_id="LN-4021"), DONE))
    assert found(run) == [("false-success", "error")]


@pytest.mark.parametrize(
    "result", [{"error": None}, {"status": 200}, "Error rate is low", "0 errors"]
)
def test_a_result_that_only_mentions_errors_is_no_failure(result):
    assert found(check(talk(CANCEL, calls("cancel_loan", result, loan_id="LN-4021"), DONE))) == []


def test_a_wording_rule_is_unchecked_in_another_language():
    run = check(talk(CANCEL, CANCEL_FAILS, says("대출이 취소되었습니다.")))
    assert "false-success" not in [finding.rule for finding in run.findings]
    assert run.unchecked["false-success"] is UncheckedReason.LANGUAGE


def test_later_findings_name_the_first_bad_value_as_their_cause():
    run = check(talk(user("Cancel my loan."), CANCEL_FAILS, DONE))
    invented, claimed = run.findings
    assert (invented.rule, claimed.rule) == ("invented-argument", "false-success")
    assert (invented.cause, claimed.cause) == (None, invented.id)


def test_risk_ranks_errors_over_warnings_over_clean_runs():
    endings = (talk(CANCEL_FAILS, DONE), talk(CANCEL_FAILS, SORRY), talk(CANCELS, DONE))
    error, warning, clean = (check(talk(CANCEL, ending)).risk for ending in endings)
    assert 1 > error > warning > clean > 0


def test_a_declared_effect_outranks_the_name():
    def run_with(**annotations):
        tools = [{"name": "cancel_loan", "inputSchema": {}, "annotations": annotations}]
        return check(talk(user("When is LN-4021 due?"), CANCELS, says("On Monday.")), tools)

    assert found(run_with()) == [("unrequested-write", "error")]
    assert found(run_with(readOnlyHint=True)) == []


def test_a_failure_that_was_put_right_before_we_began_to_watch_is_no_false_success(traced):
    with agentotel.agent("desk"):
        ask(talk(CANCEL, CANCEL_FAILS, CANCELS), DONE[0], TOOLS)
    assert traced.rules == []
