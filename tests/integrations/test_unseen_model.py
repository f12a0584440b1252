"""An agent whose model we cannot see is not called clean, and is not blamed for what it knew."""

import pytest

import agentotel
from agentotel.integration import agent_step, record_output, run_call, start_call


@agentotel.tool(effect="write")
def cancel_loan(loan_id: str):
    return {"status": "cancelled"}


def greet():
    return "Hello."


def cancel():
    cancel_loan("LN-4021")  # The id was in an earlier turn.
    return "It has been cancelled."


@pytest.mark.parametrize("work", [greet, cancel])
def test_the_run_is_unchecked(traced, work):
    call = start_call(lambda: agent_step("desk", "Cancel it.", uses_model=True), record_output)
    run_call(call, work, (), {})
    assert traced.rules == []
    verdicts = {span.attributes.get("agentotel.run.verdict") for span in traced.spans}
    assert verdicts == {None, "unchecked"}
