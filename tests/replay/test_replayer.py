"""What is run, what counts as a change, and what depended on it."""

import json

import pytest

from agentotel.analysis.recorded import check_transcript
from agentotel.evaluation.replay.differences import between
from agentotel.evaluation.replay.replayer import Today, replay
from agentotel.evaluation.replay.result import Dependent, Difference, Outcome, Tool
from agentotel.formats import transcript as transcripts
from agentotel.model.messages import ToolSpec
from agentotel.policies import parse
from tests.analysis.talk import TOOLS, calls, tool
from tests.replay.support import LOAN, LOOK_UP, REFUND, policy_text, transcript

LIMIT = {"tools": "refund_fee", "require": "args.amount <= 10"}
WHILE_OPEN = {"tools": "refund_fee", "require": "result('get_loan').status == 'open'"}


class Library:
    def __init__(self, loan=LOAN, effect="read", parameters=None):
        self.ran = []
        self.tools = {
            "get_loan": self.tool(ToolSpec("get_loan", effect=effect, parameters=parameters), loan),
            "refund_fee": self.tool(ToolSpec("refund_fee", effect="write"), {"refunded": 12.5}),
        }

    def tool(self, spec, result):
        return Tool(spec, lambda _: self.ran.append(spec.name) or Outcome(json.dumps(result)))

    def replay(self, *steps, offered=TOOLS, **today):
        record = transcripts.read(transcript(*steps or (LOOK_UP, REFUND), tools=offered), "run")
        return replay(check_transcript(record.id, record.steps), Today(self.tools, **today))


def policy(*rules, **sections):
    return parse(policy_text(*rules, **sections))


def test_unchanged_tools_change_nothing_and_the_write_is_not_run():
    library = Library()
    result = library.replay(policy=policy(WHILE_OPEN))
    assert (result.changes, library.ran) == ([], ["get_loan"])
    assert [step.not_run for step in result.steps] == [None, "write"]


def test_no_name_recording_or_policy_vouches_for_a_tool():
    library = Library(effect=None)
    offered = [{"name": "get_loan", "effect": "read"}, {"name": "refund_fee", "effect": "read"}]
    reads = policy(effects={"read": ["get_loan", "refund_fee"]})
    result = library.replay(offered=offered, policy=reads)
    assert [step.not_run for step in result.steps] == ["undeclared", "write"]
    assert library.ran == []


def test_the_recording_or_the_policy_can_call_a_declared_read_a_write():
    library = Library()
    library.replay(offered=[{"name": "get_loan", "effect": "write"}])
    library.replay(policy=policy(effects={"write": "get_*"}))
    assert library.ran == []


def test_a_named_write_runs_only_where_it_ran_then_and_is_allowed_now():
    def ran(*steps, loan=LOAN, **today):
        library = Library(loan)
        library.replay(*steps, named=["refund_fee"], **today)
        return "refund_fee" in library.ran

    assert ran(policy=policy(WHILE_OPEN))
    assert not ran(policy=policy(LIMIT))
    assert not ran(policy=policy(WHILE_OPEN), loan=LOAN | {"status": "closed"})
    assert not ran(calls("refund_fee", None, loan_id="L-1001", amount=1))
    assert not ran(calls("refund_fee", "ok", loan_id="[masked]", amount=1))
    assert not ran(calls("refund_fee", "Error: rejected", loan_id="L-1001", amount=1))
    assert not ran(skipped=["refund_fee"])


def test_a_read_that_an_enforced_rule_denies_is_not_run():
    library = Library()
    library.replay(policy=policy({"tools": "get_loan", "deny": True, "enforce": "raise"}))
    assert library.ran == []


def test_a_changed_field_is_followed_to_later_arguments_and_the_answer():
    reserve = calls("reserve_book", "ok", book_id="B-7001")
    result = Library(LOAN | {"fee": 9}).replay(LOOK_UP, reserve, REFUND, skipped=["reserve_book"])
    assert result.changes == ["result"]
    assert result.steps[0].differences == [Difference("fee", "12.5", "9")]
    assert result.steps[0].dependents == [
        Dependent(2, "reserve_book", "book_id", "B-7001", None),
        Dependent(3, "refund_fee", "amount", "12.5", "fee"),
        Dependent(None, None, None, "12.50", "fee"),
    ]


def test_a_read_after_a_write_that_was_not_run_is_only_unsure():
    after = calls("get_loan", LOAN | {"fee": 0}, loan_id="L-1001")
    result = Library().replay(LOOK_UP, REFUND, after)
    assert result.changes == ["unsure"]
    assert "step 2" in result.steps[2].doubt
    refused = calls("refund_fee", "Error: closed", loan_id="L-1001", amount=12.5)
    assert Library().replay(LOOK_UP, refused, after).changes == ["result"]


def test_a_result_that_was_recorded_cut_off_is_only_unsure():
    capped = calls("get_loan", json.dumps(LOAN)[:30], loan_id="L-1001")
    assert Library().replay(capped).changes == ["unsure"]


def test_only_a_misfit_that_is_new_is_a_change():
    numbered = tool("get_loan", loan_id="integer")["function"]["parameters"]
    library = Library(parameters=numbered)
    step = library.replay().steps[0]
    assert (step.changes, library.ran) == (["schema"], [])
    assert "`loan_id`" in step.misfits[0]
    assert library.replay(offered=[tool("get_loan", loan_id="integer")]).changes == []


def test_a_tool_that_is_gone_is_a_change_unless_it_never_was_ours():
    steps = [calls(name, "ok") for name in ("list_books", "invented", "transfer_to_billing")]
    assert [step.changes for step in Library().replay(*steps).steps] == [["schema"], [], []]


def test_policies_are_compared_both_ways():
    strict, lax = policy(LIMIT), policy(WHILE_OPEN)
    assert Library().replay(policy=strict, old_policy=lax).changes == ["denied"]
    assert Library().replay(policy=lax, old_policy=strict).changes == ["allowed"]
    assert Library().replay(policy=strict, old_policy=strict).changes == []


def test_a_rule_about_the_whole_run_is_compared_too():
    result = Library().replay(policy=policy({"before_finish": "called('send_email')"}))
    assert (result.changes, result.other_decisions[0][0]) == (["denied"], "The run")


@pytest.mark.parametrize("loan", [LOAN | {"status": "closed"}, {"state": "open"}])
def test_the_policy_is_held_against_todays_results(loan):
    rules = policy(WHILE_OPEN | {"enforce": "raise"})
    assert Library(loan).replay(policy=rules, old_policy=rules).changes == ["result", "denied"]


@pytest.mark.parametrize(
    ("was", "now", "paths"),
    [
        ('{"a": 1, "b": [2.0]}', '{"b":[2],"a":1}', []),
        ("{'a': None, 'b': (True,)}", '{"a":null,"b":[true]}', []),
        ('"done"', "done\n", []),
        ('{"result": "done"}', "done", []),
        ('{"token":"[masked]","n":1}', '{"token":"hunter2","n":2}', ["n"]),
        ('{"a":1,"b":null}', '{"a":true}', ["a", "b"]),
        ('{"rows":[{"at":1,"n":1}]}', '{"rows":[{"at":2,"n":2},3]}', ["rows[0].n", "rows[1]"]),
        ("open", "closed", [""]),
    ],
)
def test_results_are_compared_as_data(was, now, paths):
    assert [d.path for d in between(Outcome(was), Outcome(now), False, ["at"])] == paths


def test_an_error_is_the_same_in_a_frameworks_words():
    was = Outcome("Error: ValueError('no such loan'). Fix your mistakes.")
    assert not between(was, Outcome("no such loan", True), True, ())
    assert between(was, Outcome("connection refused", True), True, ())
    assert between(Outcome("no such loan"), Outcome("no such loan", True), False, ())
