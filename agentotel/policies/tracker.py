"""Follows the calls of one run, and keeps in its memory what a policy may ask about them."""

from collections import deque
from dataclasses import replace
from itertools import chain, islice

from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import PolicyWatcher, RunContext
from agentotel.model.messages import Message
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.policies import gaps
from agentotel.policies.coercion import arguments_of
from agentotel.policies.compiled import CompiledPolicy
from agentotel.policies.conversations import Conversations
from agentotel.policies.memory import Memory, PastCall
from agentotel.text.tool_results import is_failure

_RECENT_REQUESTS = 32
_MAX_WAITING = 512
_MAX_BULK_UNDER_PRESSURE = 256 * 1024


class CallTracker(PolicyWatcher):
    """Knows which calls are asked for, running, approved and done. It judges none of them."""

    def __init__(
        self, run: RunContext, policy: CompiledPolicy, conversations: Conversations
    ) -> None:
        super().__init__(run)
        self.policy = policy
        self.memory = Memory()
        self._conversations = conversations
        self._conversation: str | None = None
        self._requests: dict[Call, None] = {}
        """The calls that a model asked for, and that have not been seen to run."""
        self._earlier_requests: deque[Call] = deque(maxlen=_MAX_WAITING)
        """The requests that were open when the run's history was given up."""
        self._without_result: dict[Call, PastCall] = {}
        self._approvals_in_use: dict[str, PastCall] = {}

    def _share_memory(self) -> None:
        if self._conversation is not None:
            self._conversations.share(self._conversation, self.memory)

    def join(self, conversation: str) -> None:
        """Shares the memory of the conversation's earlier runs, and adds this run's to it."""
        if self._conversation is None:
            self._conversation = conversation
            own = self.memory
            self.memory = self._conversations.share(conversation, own)
            if self.memory is not own:
                self.memory.absorb(own)

    def carry_on(self, run: RunContext) -> None:
        """Goes on with the facts gathered so far, in a history that starts in mid-run."""
        self._earlier_requests.extend(self._requests)
        for call in self._requests:
            call.thread.messages = []
        self._requests = {}
        self._without_result = {}
        self.run = run
        self.history = run.history
        self.history.sources.miss(UncheckedReason.INCOMPLETE)
        with self.memory.lock:
            if self._conversation is None and self.memory.bulk > _MAX_BULK_UNDER_PRESSURE:
                self.memory.drop_bulk()

    def take_over(self, messages: list[Message]) -> None:
        """Takes over a conversation from another process, which left only these messages."""
        with self.memory.lock:
            if not messages:
                self.memory.lose_past()
                return
            asked_for = {call.name for message in messages for call in message.tool_calls}
            self.memory.tools_in_messages = asked_for | (self.memory.tools_in_messages or set())

    def _doubt_earlier_calls(self, step: Step) -> None:
        """A call that code makes leaves no message, so another process may have made it too."""
        in_messages = self.memory.tools_in_messages
        if in_messages is None or step.name not in self.policy.remembered:
            return
        if step.call_id or any(call.name == step.name for call in self._requests):
            in_messages.add(step.name)
        if step.name not in in_messages:
            self.memory.forgotten.add(step.name.lower())

    def _let_through(self, call: Call, step: Step, is_wrapped: bool) -> None:
        running = self.memory.running
        if not is_wrapped and (approval := self._use_approval(call)):
            self._approvals_in_use[step.span_id] = approval
        outer = running.get(step.parent_id or "") if is_wrapped else None
        has_gaps = bool(step.marks_gaps)
        past = outer or PastCall(call.name, arguments_of(call), None, has_gaps=has_gaps)
        if not outer and call.name in self.policy.remembered:
            past.only_reads = (self.policy.effect_of(call.name) or call.effect) == "read"
        running[step.span_id] = past

    def _as_call(self, step: Step) -> Call:
        """Returns a step as a call, with the arguments that the tool is really given."""
        history = self.history
        asked = None
        requests = chain(reversed(self._requests), reversed(self._earlier_requests))
        for waiting in islice(requests, _RECENT_REQUESTS):
            if waiting.name == step.name and (asked is None or waiting.id == step.call_id):
                asked = waiting
        thread = asked.thread if asked else history.unasked
        call = Call(step.name, "", step.input, step, thread, thread.turn, len(history.sources))
        call.declare(step.spec or (asked.spec if asked else None))
        call.execution = step
        return call

    def _is_wrapped(self, call: Call, step: Step) -> bool:
        """Whether a step is the inner record of a call that a wrapper around it records too."""
        if not step.internal:
            return False
        running = self.memory.running.get(step.parent_id or "")
        outer = [running] if running else self.history.calls_to.get(call.name, [])[-2:]
        given = arguments_of(call) or {}
        for other in outer:
            is_open = other.name == call.name and (other is running or other in self._requests)
            if is_open and all(given.get(k, v) == v for k, v in (other.arguments or {}).items()):
                return True
        return False

    def _remember(self, call: Call, output: str | None = None) -> None:
        remembered = self.policy.remembered
        memory = self.memory
        span_id = call.execution.span_id if call.execution else ""
        admitted = memory.running.get(span_id)
        name = admitted.name if admitted and admitted.name in remembered else call.name
        asked = self._take_request(call)
        if name not in remembered:
            return
        # This recognises the call when a model's history repeats it.
        key = hash((asked.id, asked.signature)) if asked.asked or asked.context else None
        with memory.lock:  # No other run may see the call as both running and done, or as neither.
            if past := self._without_result.pop(call, None):
                # The model may be shown only a part of a large result, with no mark of that.
                if not (past.has_gaps and gaps.CUT in (past.text or "")):
                    memory.add_result(past, call.result)
                return
            if key is not None:
                memory.add_known(key)
            memory.running.pop(span_id, None)
            # A look-up that found a failed verification worked, but it meets no prerequisite.
            if call.failed or is_failure(call.result or ""):
                return
            past = self._as_past(name, call, admitted, call.result if call.done else output)
            past.history_key = key if call.context and not call.execution else None
            memory.add(past)
            if call.asked and not call.done:
                self._without_result[call] = past
            if self.policy.phase_rule:
                phase = memory.phase or self.policy.first_phase
                if (following := self.policy.phase_after(phase, name)) != phase:
                    memory.phase = following
        self._share_memory()

    def _take_request(self, call: Call) -> Call:
        """The call as a model asked for it before the history was given up, or else the call."""
        if call.asked or call.context or not self._earlier_requests:
            return call
        same_tool = [asked for asked in self._earlier_requests if asked.name == call.name]
        if not same_tool:
            return call
        asked = max(same_tool, key=lambda c: (c.id == call.id, c.signature == call.signature))
        self._earlier_requests.remove(asked)
        return asked

    def _as_past(
        self, name: str, call: Call, admitted: PastCall | None, text: str | None
    ) -> PastCall:
        # What the tool was given counts, whatever the model wrote.
        given = admitted.arguments if admitted else None
        past = PastCall(name, arguments_of(call) if given is None else given, text)
        ran = call.execution
        if ran and ran.marks_gaps:
            past.has_gaps = True
        elif ran and ran.partial and call.shown is None:
            past.text = None
        elif text and text.endswith(gaps.CUT) and self.history.sources.missing:
            past.has_gaps = True
        return past

    def _note_approval(self, step: Step, tool: str) -> None:
        call = self._as_call(replace(step, name=tool))
        approvals = self.memory.approvals
        if step.allowed:
            # What is left of cut arguments would also fit calls that were not approved.
            if not (step.marks_gaps and gaps.has_gap(call.arguments)):
                approvals.append(PastCall(tool, call.arguments, None))
            return
        for approval in [each for each in approvals if each.name.lower() == tool.lower()]:
            if not approval.arguments or approval.matches(call.arguments or {}):
                approvals.remove(approval)

    def _use_approval(self, call: Call) -> PastCall | None:
        if not self.memory.approvals:
            return None
        with self.memory.lock:
            if approval := self.memory.approval_for(call):
                self.memory.approvals.remove(approval)
            return approval

    def _release(self, step: Step) -> None:
        """Notes that a step no longer runs. A call that pauses gives its approval back."""
        with self.memory.lock:
            self.memory.running.pop(step.span_id, None)
            approval = self._approvals_in_use.pop(step.span_id, None)
            if approval and step.interruption == "paused":
                self.memory.approvals.append(approval)
