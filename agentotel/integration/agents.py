"""Helps an integration to trace a framework's agents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.api.records import run_attributes
from agentotel.sdk.content.capture import record_input
from agentotel.sdk.tracing.step import LiveStep, enclosing
from agentotel.sdk.tracing.wrappers import Inside


def agent_step(name: str, request: Any, uses_model: bool = False) -> Step | None:
    """Returns `None` inside the same agent's step, since one run passes through several methods.

    Set `uses_model` where a client that nobody traces could hide the agent's model calls.
    """
    outer = enclosing()
    if outer and not outer.ended and outer.step.kind is StepKind.AGENT and outer.step.name == name:
        outer.step.uses_model = outer.step.uses_model or uses_model or None
        return None
    step = Step(StepKind.AGENT, name, uses_model=uses_model or None)
    if request:
        record_input(step, request)
    return step


def framework_model_step(name: str, provider: str) -> Step | None:
    """Returns `None` inside another model call, so that a call counts once."""
    outer = enclosing()
    if outer and not outer.ended and outer.step.is_chat:
        return None
    step = Step(StepKind.MODEL, name, operation="chat", provider=provider)
    step.billed_apart = []  # A traced client inside the model adds the provider's own counts.
    return step


def set_conversation(agent: LiveStep, conversation_id: str | None) -> None:
    """Gives the agent's run this id, unless the application or an outer agent has a say."""
    if conversation_id and agent.step is agent.run.root and agent.step.conversation_id is None:
        with guard, Inside(agent):
            run_attributes(conversation_id=conversation_id)


@contextmanager
def rewriting_chats(rewrite: Callable[[Step], None]) -> Iterator[None]:
    """Passes each model call of the current step to `rewrite`, before the rules see it.

    Some frameworks have the model write its calls as text, and send the results as a user's
    messages. Read as they are, these would make the model's own words a source.
    """
    live = enclosing()
    if live:
        live.rewrite_chat = rewrite
    try:
        yield
    finally:
        if live:
            live.rewrite_chat = None


def reraise_denial(error: BaseException | None) -> None:
    """Raises the `PolicyViolation` or `RunHalted` that a framework has caught or wrapped."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, PolicyViolation | RunHalted):
            raise error from None
        seen.add(id(error))
        error = error.__context__
