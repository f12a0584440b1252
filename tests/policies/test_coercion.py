"""A rule sees an argument as the tool will, whatever type the model wrote it in."""

from contextlib import suppress

import pytest
from langchain_core.tools import tool
from pydantic import BaseModel

import agentotel
from tests.policies.support import broken, call, one_rule, user


class Options(BaseModel):
    force: bool = False


@pytest.mark.parametrize(
    ("when", "given"),
    [
        ("args.force == true", {"force": "true"}),
        ("args.force == true", {"force": "Yes"}),
        ("args.force == true", {"force": 1}),
        ("args.account == 13", {"account": "13"}),
        ("args.account == 13", {"account": " 13.0 "}),
        ("13 in args.accounts", {"accounts": [7, "13"]}),
        ("args.options.force == true", {"options": {"force": "on"}}),
    ],
)
def test_a_value_that_the_framework_converts_cannot_slip_past(traced, when, given):
    @tool
    def close(
        force: bool = False,
        account: int | None = None,
        accounts: list[int] | None = None,
        options: Options | None = None,
    ):
        """Close accounts."""
        return "closed"

    assert close.invoke(given) == "closed"
    agentotel.init(policy=one_rule(f"when: {when}", "deny: true", "enforce: true"))
    with pytest.raises(agentotel.PolicyViolation, match="is not allowed here"):
        close.invoke(given)


def test_text_stays_text_and_another_spelling_is_the_same_call(traced):
    @tool
    def close(account: int, code: str):
        """Close an account."""
        closed.append(account)

    closed = []
    rule = "tools: close", "when: args.code == '007'", "at_most: 1", "per: account", "enforce: true"
    agentotel.init(policy=one_rule(*rule))
    with agentotel.agent("bank", input="Close 13 and 14, code 007."):
        for account in ("13.0", 13, " 13", "14"):
            with suppress(agentotel.PolicyViolation):
                close.invoke({"account": account, "code": "007"})
    assert closed == [13, 14]


def test_without_a_schema_nothing_is_converted():
    rule = one_rule("require: args.code == '13'")
    assert broken(rule, user("Use 13."), call("close", code="13")) == []


def test_an_argument_that_a_wrapper_adds_is_held_to_the_rules(traced):
    @agentotel.tool(name="refund")
    def pay(order_id, amount):
        return amount

    @agentotel.tool
    def refund(order_id):
        return pay(order_id, {"A-1": 5, "A-2": 500}[order_id])

    rule = "tools: refund", "when: has(args.amount) && args.amount > 100", "deny: true"
    agentotel.init(policy=one_rule(*rule, "enforce: true"))
    assert refund("A-1") == 5
    with pytest.raises(agentotel.PolicyViolation):
        refund("A-2")


def test_a_wrapped_call_uses_one_approval(traced):
    inner = agentotel.tool(name="refund")(lambda order_id: "paid")
    refund = agentotel.tool(name="refund")(lambda order_id: inner(order_id))
    agentotel.init(policy=one_rule("tools: refund", "approved: true", "enforce: true"))
    with agentotel.agent("support", input="Refund A-1 and A-2."):
        agentotel.approval("refund")
        agentotel.approval("refund")
        assert [refund("A-1"), refund("A-2")] == ["paid", "paid"]
        with pytest.raises(agentotel.PolicyViolation):
            refund("A-1")
