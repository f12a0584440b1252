"""Decides which hand-written tool loop a step belongs to.

A wrong answer would lend one user's yes to another, so a step that could belong to several loops
belongs to none.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from agentotel.model.messages import Message, ToolCall
from agentotel.model.requests import arguments_agree, names_of
from agentotel.model.step import Step
from agentotel.sdk.tracing import callers
from agentotel.sdk.tracing.run_facts import RunFacts
from agentotel.sdk.tracing.step import LiveStep


@dataclass(eq=False)
class Request:
    """A call that a loop's model has asked for."""

    loop: "Loop"
    call: ToolCall
    execution: Step | None = None

    def fits(self, step: Step) -> bool:
        if step.call_id and self.call.id and step.call_id != self.call.id:
            return False
        named = (step.approves or step.name) in names_of(self.call.name)
        return named and arguments_agree(self.call.arguments, step.input)


@dataclass(eq=False)
class Loop:
    root: LiveStep
    outer_trace: int
    request: str | None
    caller: callers.Caller
    """Who made its latest model call."""
    open_chat: LiveStep | None = None
    """That call, while it is in progress."""
    requests: list[Request] = field(default_factory=list)
    """The calls of its latest reply."""
    history: int = 0
    """A hash of the messages that led to its latest reply."""
    keys: list[Hashable] = field(default_factory=list)
    """What the next step of this loop will be recognised by."""
    steps: int = 0
    last_end: int = 0
    unfinished: bool = False
    _replying: Step | None = None

    def expect(self, chat: Step) -> None:
        """Notes the calls of a reply. Some may have run while it was being streamed."""
        made = [request.execution for request in self.requests] if chat is self._replying else []
        self._replying = chat
        calls = chat.reply.tool_calls if chat.reply else ()
        self.requests = [Request(self, call) for call in calls]
        for request, execution in zip(self.requests, made, strict=False):
            request.execution = execution


def place_call(
    step: Step, facts: RunFacts, asking: list[Loop], enforcing: bool
) -> tuple[Loop | None, bool]:
    """Returns the loop that asked for a tool call, or else whether one may have."""
    caller = callers.inherited()
    asking = [loop for loop in asking if not facts.contradicts(loop.root.run.facts)]
    own = [loop for loop in asking if loop.caller is caller]
    fitting = _requests_for(step, own)
    if fitting:
        available = _available(fitting)
    else:
        fitting = _requests_for(step, asking)
        available = _available(fitting)
    found = {request.loop for request in available}
    if len(found) == 1 and (not enforcing or _is_vouched_for(available[0], step, facts)):
        available[0].execution = step
        return available[0].loop, False
    if own and not enforcing:
        # The application changed or repeated the call, and no permission rests on its place.
        return max(found.intersection(own) or own, key=lambda loop: loop.last_end), False
    return None, bool(own or fitting)


def _requests_for(step: Step, loops: list[Loop]) -> list[Request]:
    return [request for loop in loops for request in loop.requests if request.fits(step)]


def _available(requests: list[Request]) -> list[Request]:
    """A request is good for one call, and for another only if that one failed."""
    unmade = [request for request in requests if request.execution is None]
    return unmade or [
        request for request in requests if request.execution and request.execution.error
    ]


def _is_vouched_for(request: Request, step: Step, facts: RunFacts) -> bool:
    """Equal arguments are not enough, since another user may make the same call."""
    loop = request.loop
    if loop.caller is callers.inherited() or (step.call_id and step.call_id == request.call.id):
        return True
    if facts.conversation_id and facts.conversation_id == loop.root.run.facts.conversation_id:
        return True
    has_arguments = request.call.arguments != "{}" and step.input not in (None, "{}")
    return loop.caller.has_returned and has_arguments


def place_check(step: Step, facts: RunFacts, enforcing: bool) -> Loop | None:
    """The loop that a policy check, an approval or a change of phase is about."""
    caller = callers.inherited()
    if caller is None:
        return None
    own: list[Loop] = [loop for loop in caller.loops if not facts.contradicts(loop.root.run.facts)]
    if not own or not enforcing:
        return own[-1] if own else None
    unmade = [request for loop in own for request in loop.requests if request.execution is None]
    if step.approves:
        found = {request.loop for request in unmade if request.fits(step)}
    else:
        found = {r.loop for r in unmade if arguments_agree(r.call.arguments, step.input)}
    found = found or {own[-1], *(request.loop for request in unmade)}
    return found.pop() if len(found) == 1 else None


def place_chat(
    waiting: list[Loop], facts: RunFacts, earlier: list[Message], request: str | None
) -> Loop | None:
    """The loop that a model call continues, of those whose reply it answers. Call ids repeat."""
    caller = callers.inherited()
    waiting = [loop for loop in waiting if not facts.contradicts(loop.root.run.facts)]
    if len(waiting) == 1 and (request is None or waiting[0].request == request):
        return waiting[0]
    history = hash(tuple(earlier))
    if same := [loop for loop in waiting if loop.history == history]:
        # These conversations are alike, word for word.
        return max(same, key=lambda loop: (loop.caller is caller, loop.last_end))
    asked_alike = [loop for loop in waiting if loop.request == request]
    own = [loop for loop in asked_alike or waiting if loop.caller is caller]
    found = own or asked_alike
    return found[0] if len(found) == 1 else None
