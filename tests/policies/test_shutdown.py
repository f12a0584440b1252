"""A policy that the application holds on to keeps no content after `shutdown()`."""

import gc
from types import FunctionType, ModuleType

import pytest
from opentelemetry.trace import NoOpTracerProvider

import agentotel
from tests.policies.support import one_rule

pytestmark = pytest.mark.usefixtures("traced")
ACCOUNT = "account-of-ann"


@agentotel.tool
def pay(account: str) -> str:
    return f"paid into {account}"


def pay_in(conversation):
    with agentotel.agent("desk", input=f"Pay {ACCOUNT}"):
        agentotel.run_attributes(conversation_id=conversation)
        return pay(ACCOUNT)


def holds_account(policy):
    seen = set()
    pending = [policy]
    while pending:
        value = pending.pop()
        if isinstance(value, str) and ACCOUNT in value:
            return True
        if id(value) not in seen and not isinstance(value, type | ModuleType | FunctionType):
            seen.add(id(value))
            pending += gc.get_referents(value)
    return False


@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize("demand", ["at_most: 1", "require: \"!called('pay', args)\""])
def test_content_is_forgotten_and_the_rule_still_holds(demand, replaced):
    policy = one_rule("tools: pay", demand, "enforce: tool_error")
    agentotel.init(policy=policy)
    assert pay_in("first").startswith("paid")
    assert holds_account(policy)
    if replaced:
        agentotel.init(policy=one_rule("tools: pay", "deny: true"))
    agentotel.shutdown()
    assert not holds_account(policy)

    gc.collect()
    agentotel.init(policy=policy, tracer_provider=NoOpTracerProvider())
    assert pay_in("first").startswith("Error")
    assert pay_in("second").startswith("paid")
