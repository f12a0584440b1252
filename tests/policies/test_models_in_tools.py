"""A call that a model chose is the agent's, even when that model runs inside a tool."""

import pytest
from langchain_core.tools import tool

import agentotel
from agentotel import PolicyViolation
from tests.integrations.langchain_parts import calling, chat
from tests.policies.support import one_rule

pytestmark = pytest.mark.usefixtures("traced")
EFFECTS = "effects: {write: [erase, log], read: [delegate, plan]}"


@pytest.fixture(params=[["allow_only: [delegate, plan]"], ["effect: write", "deny: true"]])
def ran(request, traced):
    agentotel.init(policy=one_rule(*request.param, "enforce: true", head=EFFECTS))
    return []


@pytest.mark.parametrize("reply", [calling("erase", path="a"), "Action: erase[a]"])
@pytest.mark.parametrize("around", [agentotel.reasoning, agentotel.tool, agentotel.agent])
@pytest.mark.parametrize("wrap", [agentotel.tool, lambda function: tool(function).invoke])
def test_the_inner_models_call_is_held_to_every_rule(ran, reply, around, wrap):
    def erase(path: str) -> None:
        """Erase a file."""
        ran.append(path)

    @around
    def plan():
        chat(reply).invoke("Tidy up.")

    @agentotel.tool
    def delegate():
        plan()
        wrap(erase)("a")

    with pytest.raises(PolicyViolation), agentotel.agent("main"):
        delegate()
    assert ran == []


def test_what_the_tools_own_code_calls_is_not(ran):
    @agentotel.tool
    def log(text):
        ran.append(text)

    @agentotel.tool
    def delegate():
        log(chat("The catalog is tidy.").invoke("Is it tidy?").content)

    with agentotel.agent("main"):
        delegate()
    assert ran == ["The catalog is tidy."]
