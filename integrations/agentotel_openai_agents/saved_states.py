"""The conversation in the state from which a run resumes after an approval."""

from typing import Any

from agentotel.integration import LiveStep, Message, ToolCall, responses_items

_MEMORY_KEY = "_agentotel_memory"


def pause(agent: LiveStep, result: Any) -> None:
    """Keeps what no message shows, such as checks and phases, for a resumption in this process."""
    # A state holds the result's own response objects, and the first is there after every pause.
    first = vars(result.raw_responses[0])
    agent.run.share_memory(first.setdefault(_MEMORY_KEY, f"paused {agent.step.span_id}"))


def resume(agent: LiveStep, state: Any) -> None:
    """Tells the run what came before the pause."""
    from agents import ItemHelpers

    for response in state._model_responses[:1]:
        if key := getattr(response, _MEMORY_KEY, None):
            agent.run.share_memory(key)
    # The session's items are those that no handoff has filtered.
    made = state._session_items or state._generated_items
    history = ItemHelpers.input_to_new_input_list(state._original_input)
    history += [item.to_input_item() for item in made if item.type != "tool_approval_item"]
    messages = responses_items.read_history([dict(item) for item in history])
    agent.run.resume(agent.step, _with_rejections(messages, state._context))


def _with_rejections(messages: list[Message], approvals: Any) -> list[Message]:
    """The SDK tells the model of a rejection in words that do not read as a failure."""
    from agents.run_internal.items import REJECTION_MESSAGE

    waiting: dict[str, ToolCall] = {}
    marked = []
    for message in messages:
        waiting |= {call.id: call for call in message.tool_calls}
        if call := waiting.pop(message.call_id, None):
            reasons = REJECTION_MESSAGE, approvals.get_rejection_message(call.name, call.id)
            message = message._replace(failed=message.failed or message.text in reasons)
        marked.append(message)
    for call in waiting.values():
        if approvals.is_tool_approved(call.name, call.id) is False:
            marked.append(Message("tool", REJECTION_MESSAGE, call_id=call.id, failed=True))
    return marked
