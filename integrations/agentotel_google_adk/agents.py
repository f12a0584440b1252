"""Runs, and the agents that take part in them."""

from hashlib import blake2b
from typing import Any

from agentotel.integration import (
    Call,
    agent_step,
    enclosing,
    gemini_messages,
    guard,
    record_output,
    set_conversation,
    start_call,
)
from agentotel_google_adk.models import plain_content

_UUID_LENGTH = 32


def begin_run(
    runner: Any, /, *, user_id: str, session_id: str, new_message: Any = None, **_: Any
) -> Call | None:
    """The step of the runner's own agent spans the run, whichever agents then take over."""
    conversation_id = _conversation_id(runner.app_name, user_id, session_id)
    call = start_call(lambda: agent_step(runner.agent.name, _text(new_message)))
    if call is None:
        return None
    set_conversation(call.live, conversation_id)
    return _Invocation(call.live)


def begin_agent(agent: Any, /, parent_context: Any) -> Call | None:
    with guard:
        _resume(parent_context)
    call = start_call(lambda: agent_step(agent.name, None))
    return _Invocation(call.live) if call else None


def _resume(context: Any) -> None:
    """An approved call runs before any model call could show the policy what led to it."""
    outer = enclosing()
    if not (outer and outer.run.policy and context.session.events):
        return
    *earlier, latest = context.session.events
    if latest.author != "user" or not latest.get_function_responses():
        return
    contents = [
        plain_content(event.content)
        for event in earlier
        if event.content
        and not _is_about_approval(event)
        and event.branch in (None, context.branch)
    ]
    outer.run.resume(outer.step, gemini_messages.read_history(contents))


def _is_about_approval(event: Any) -> bool:
    """ADK keeps its questions to the user, and their answers, as calls that no model sees."""
    parts = [*event.get_function_calls(), *event.get_function_responses()]
    asks = any(part.name == "adk_request_confirmation" for part in parts)
    return asks or bool(event.actions.requested_tool_confirmations)


def _conversation_id(app: str, user: str, session: str) -> str:
    """Two users may both have a session called `main`, and must not share a policy's memory."""
    if len(session) >= _UUID_LENGTH:
        return session
    return f"{session}-{blake2b(ascii((app, user)).encode(), digest_size=8).hexdigest()}"


def _text(content: Any) -> str:
    parts = getattr(content, "parts", None) or ()
    return "".join(part.text for part in parts if part.text and not part.thought)


class _Invocation(Call):
    """An invocation, whose last event says how it ended."""

    _last: Any = None

    def yielded(self, event: Any) -> None:
        if event.content or event.error_code:
            self._last = event

    def ending(self, error: BaseException | None) -> BaseException | None:
        last = self._last
        if last is None or not last.is_final_response() or isinstance(error, Exception):
            return error
        # Applications commonly stop reading at the final response, which cancels nothing.
        if last.long_running_tool_ids or last.actions.requested_tool_confirmations:
            self.step.interruption = "paused"
        elif answer := _text(last.content):
            record_output(self.step, answer)
        return None
