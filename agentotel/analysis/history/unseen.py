"""Judges which parts of a run we did not see, so that rules are left unchecked and not wrong."""

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.model.run import UncheckedReason
from agentotel.text import tool_names


def why_unsure(history: History, call: Call) -> UncheckedReason | None:
    """Say why the agent, at this call, may have known something that is not in the sources."""
    if history.sources.missing:
        return history.sources.missing
    if call.step.conversation_id and not history.chats:
        return UncheckedReason.EARLIER_TURNS
    return None if history.sources.has_request else UncheckedReason.NO_REQUEST


def is_fragment(history: History) -> bool:
    """Whether the run shows traces of steps that we did not see."""
    return history.gap or history.stray_result


def lacks_model_calls(history: History) -> bool:
    """Whether an agent that uses a model acted without our seeing a call of that model."""
    return history.chose_unseen or bool(history.has_seen_model and not history.chats)


def lacks_results(history: History) -> bool:
    """Whether a call of this run should have a result, and has none."""
    return any(
        not (call.done or call.context or call.is_answer or tool_names.ends_the_work(call.name))
        for call in history.calls
    )


def why_no_answer(history: History) -> UncheckedReason | None:
    """Say why we cannot tell what the run answered. One that leaves or hands off needs none."""
    if answer := history.answer:
        reply = answer.step.reply
        is_unreadable = reply and reply.media and not answer.text.strip()
        return UncheckedReason.PARTIAL if is_unreadable else None
    if history.calls and tool_names.ends_the_work(history.calls[-1].name):
        return None
    return UncheckedReason.NO_ANSWER


def lacks_answer(history: History) -> bool:
    """Whether the run may have answered in content that we do not have."""
    return history.answer is None and history.no_content
