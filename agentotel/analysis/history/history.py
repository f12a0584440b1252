"""Rebuilds calls, turns and answers from steps, which repeat each other and leave gaps."""

from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator
from dataclasses import replace
from enum import StrEnum

from agentotel.analysis.history import answers
from agentotel.analysis.history.calls import Answer, Call, Thread
from agentotel.analysis.history.sources import Origin, Sources
from agentotel.model import jsontext
from agentotel.model.errors import UNDEFINED_FUNCTION
from agentotel.model.messages import Message, ToolCall, ToolSpec, reply_key
from agentotel.model.requests import arguments_agree
from agentotel.model.run import UncheckedReason
from agentotel.model.step import WROTE_CODE, Step, StepKind
from agentotel.text import tool_results

_MAX_OPEN_CALLS = 512
_MAX_COMPUTED_WORDS = 2000
_RECENT_THREADS = 8
_ORIGINS = {"user": Origin.USER, "tool": Origin.RESULT, "assistant": Origin.EARLIER_REPLY}


class Event(StrEnum):
    """What has happened in a run. Each value names the method of a rule that hears of it."""

    STEP = "on_step"
    REQUEST = "on_request"
    EXECUTION = "on_execution"
    RESULT = "on_result"
    EARLIER_RESULT = "on_earlier_result"
    ANSWER = "on_answer"
    CLOSE = "on_close"


Events = Iterator[tuple[Event, Call | Answer]]


def _by_plain_name(tools: list[ToolSpec]) -> dict[str, ToolSpec]:
    """A name that only namespaces have, and several of them, stands for no one schema."""
    named = {spec.name: spec for spec in tools if not spec.namespace}
    grouped: dict[str, ToolSpec] = {}
    for spec in tools:
        if spec.namespace:
            grouped[spec.name] = ToolSpec(spec.name) if spec.name in grouped else spec
    return grouped | named


class History:
    """Takes steps in order, and yields each request, result and answer that they show.

    A step is read only as its events are taken, so each event finds the history as it was then.
    """

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.is_withheld: Callable[[str], bool] | None = None
        """Whether the application keeps a text from being exported."""
        self.calls: list[Call] = []
        self.calls_to: dict[str, list[Call]] = {}
        self.threads: list[Thread] = []
        self.dialogue: list[Message] = []
        """What the user said and was answered, in all turns and threads."""
        self.answer: Answer | None = None
        """The run's last word."""
        self.unasked = Thread()
        """Holds the calls that no model was seen asking for."""
        self.root: Step | None = None
        self.last: Step | None = None
        """The latest model or tool call."""
        self.last_chat: Step | None = None
        self.chats = 0
        self.no_content = False
        self.gap = False
        """A model call's history shows replies in this turn that we did not see being made."""
        self.has_seen_model: dict[str | None, bool] = {}
        """For each agent that is known to use a model, whether we saw a call of it."""
        self.chose_unseen = False
        """Such an agent ran a tool before we saw any call of its model."""
        self.stray_result = False
        """A result came before any call."""
        self._seen: set[Message] = set()
        self._earlier: dict[Message, Step] = {}
        self._produced: set[Hashable] = set()
        self._open_replies: dict[Hashable, Thread] = {}
        self._responses: dict[str, Thread] = {}
        self._unanswered: deque[Call] = deque(maxlen=_MAX_OPEN_CALLS)
        self._unexecuted: deque[Call] = deque(maxlen=_MAX_OPEN_CALLS)
        self._paused: list[Call] = []
        self._tools: list[ToolSpec] | None = None
        self._offered: dict[str, ToolSpec] | None = None
        self._namespaced: dict[str, ToolSpec] = {}

    def begin(self, agent: Step) -> Events:
        """An agent's request is known before any of its steps."""
        self._add_trusted(agent)
        if agent.uses_model:
            self.has_seen_model.setdefault(agent.name, False)
        if agent.input is not None and agent.input != "{}":
            self.sources.add(Origin.USER, agent.input, agent)
            self.dialogue.append(Message("user", agent.input))
            self.unasked.request = self.unasked.request or agent.input
        self.sources.miss(UncheckedReason.PARTIAL, when=agent.partial)
        yield from ()  # No rule listens for a start, but it is read under the same guard.

    def resume(self, agent: Step, messages: list[Message]) -> Events:
        """Reads the conversation that a framework saved when it paused the agent.

        The calls that were waiting run before any model call could show what led to them.
        """
        replies = [index for index, message in enumerate(messages) if message.role == "assistant"]
        last_reply = reply_key(messages[replies[-1]]) if replies else None
        if not messages or last_reply in self._open_replies:
            return
        thread = yield from self._read_input(agent, messages, is_saved=True)
        if replies:
            thread.messages = messages[: replies[-1]]
            self._open_replies[last_reply] = thread
        self._paused += [call for call in self._unanswered if call.thread is thread]

    def add(self, step: Step) -> Events:
        self._add_trusted(step)
        if step.is_root:
            self.root = step
        if step.is_chat:
            yield from self._add_chat(step)
        elif step.kind is StepKind.TOOL or step.call_id is not None:
            yield from self._add_execution(step)
        elif step.kind is StepKind.RETRIEVAL:
            unrecorded = step.output is None and not step.error
            self.sources.miss(UncheckedReason.NO_CONTENT, when=unrecorded)
            self.sources.miss(UncheckedReason.PARTIAL, when=step.partial)
            self.sources.add(Origin.DOCUMENT, step.output or "", step)

    def finish(self) -> Events:
        """Whatever each thread said last is its answer."""
        for thread in self.threads:
            yield from self._answer(thread, final=thread.last is self.last_chat)
        root = self.root
        if self.answer or not root or root.error or root.interruption:
            return
        if root.kind is StepKind.AGENT and root.output:
            self._add_computed(root, root.output)
            calls = [call for thread in (*self.threads[-1:], self.unasked) for call in thread.calls]
            yield from self._give(root, root.output, self.unasked, calls, final=True)

    def _add_computed(self, root: Step, answer: str) -> None:
        """What a model's program put into the answer was computed, unless the model typed it."""
        chat = self.last_chat
        if chat and chat.finish_reason == WROTE_CODE:
            words = answer.split()[:_MAX_COMPUTED_WORDS]
            computed = [word for word in words if not self.model_wrote(word)]
            self.sources.add(Origin.RESULT, " ".join(computed), root)

    def release(self) -> None:
        """Break the cycles between threads and their calls, once no more steps will come."""
        for thread in (self.unasked, *self.threads):
            thread.calls = []

    @property
    def may_have_written(self) -> bool:
        return any(calls[-1].effect != "read" for calls in self.calls_to.values())

    def model_wrote(self, value: str) -> bool:
        return any(isinstance(text, str) and value in text for text in self._produced)

    def _add_trusted(self, step: Step) -> None:
        if step.trusted and (trusted := Message("trusted", step.trusted)) not in self._seen:
            self._seen.add(trusted)
            self.sources.add(Origin.TRUSTED, step.trusted, step)

    def _add_chat(self, step: Step) -> Events:
        self.last = self.last_chat = step
        self.chats += 1
        self.has_seen_model[step.agent] = True
        ended_early = step.error or step.interruption
        if step.input_messages is None or (step.reply is None and not ended_early):
            self.no_content = True
            self.sources.miss(UncheckedReason.NO_CONTENT)
        self.sources.miss(UncheckedReason.PARTIAL, when=step.partial)
        self.sources.miss(UncheckedReason.REMOTE_HISTORY, when=step.remote_history)
        self._note_offered_tools(step)
        thread = yield from self._read_input(step, step.input_messages or [])
        thread.last = step
        if step.response_id:
            self._responses[step.response_id] = thread
        if step.reply is not None and not step.error:
            self._produced.add(reply_key(step.reply))
            self._open_replies[reply_key(step.reply)] = thread
            for position, request in enumerate(step.reply.tool_calls):
                yield from self._add_request(step, thread, position, request)

    def _note_offered_tools(self, step: Step) -> None:
        if step.tools == self._tools:
            return
        self._tools = step.tools
        self._offered = None if step.tools is None else _by_plain_name(step.tools)
        self._namespaced = {f"{s.namespace}.{s.name}": s for s in step.tools or () if s.namespace}
        self.sources.add_schemas(step.tools or (), step)

    def _read_input(
        self, step: Step, messages: list[Message], is_saved: bool = False
    ) -> Generator[tuple[Event, Call | Answer], None, Thread]:
        """Read what is new in a model call's input, and return the thread that it continues."""
        thread = self._responses.get(step.previous_response_id or "")
        start = 0
        if thread is None:
            self.sources.miss(UncheckedReason.REMOTE_HISTORY, when=step.previous_response_id)
            thread, start = self._find_last_reply(messages)
        holder = self._find_stored_thread(messages) if step.remote_history else None
        thread = thread or holder
        continued = thread is not None
        if thread is None:
            thread = Thread()
            self.threads.append(thread)
        if start and messages[: start - 1] != thread.messages:
            # The earlier part was rewritten: trimmed, summarised or given a new system prompt.
            for message in messages[: start - 1]:
                if message not in self._seen:
                    self._earlier[message] = step
                    self._add_source(step, message)
        if thread.last and thread.last.reply:
            thread.hear(thread.last.reply)
        gap = False
        for message in messages[start:]:
            thread.hear(message)
            if message.role == "tool":
                yield from self._read_result(step, message)
            elif message.role == "assistant":
                gap |= self._read_earlier_reply(step, thread, message)
            else:
                if message.role == "user":
                    gap = False
                    yield from self._begin_turn(thread, message, continued)
                self._add_source(step, message)
        self.gap |= gap and not is_saved
        thread.messages = [] if step.previous_response_id or holder else messages
        return thread

    def _find_stored_thread(self, messages: list[Message]) -> Thread | None:
        """When the provider stores a conversation, a request has results without their calls."""
        if any(message.role == "assistant" for message in messages):
            return None
        answered = {message.call_id for message in messages if message.role == "tool"}
        asking = (call for call in reversed(self._unanswered) if call.id in answered)
        return next((call.thread for call in asking), None)

    def _find_last_reply(self, messages: list[Message]) -> tuple[Thread | None, int]:
        # Some frameworks send a result without the reply that led to it.
        for thread in self.threads[-_RECENT_THREADS:][::-1]:
            known = len(thread.messages)
            adds_result = 0 < known < len(messages) and messages[known].role == "tool"
            if adds_result and messages[:known] == thread.messages:
                thread.messages = thread.messages[:-1]
                return thread, known
        for index in reversed(range(len(messages))):
            message = messages[index]
            if message.role == "assistant" and reply_key(message) in self._open_replies:
                return self._open_replies.pop(reply_key(message)), index + 1
        # A retry, after a failed model call, sends the same history again.
        retried = self.threads[-1] if self.threads else None
        if retried and retried.last and retried.last.error and messages == retried.messages:
            retried.messages = messages[:-1]
            return retried, len(messages)
        return None, 0

    def _begin_turn(self, thread: Thread, message: Message, continued: bool) -> Events:
        is_calling = thread.last and thread.last.reply and thread.last.reply.tool_calls
        if continued and is_calling and not self._answering_call(thread):
            return  # An interjection: the agent is still at work.
        yield from self._answer(thread, final=False)
        thread.turn += 1
        thread.request = message.text
        thread.calls = []
        thread.last = None

    def _answer(self, thread: Thread, final: bool) -> Events:
        step = thread.last
        if not step or not step.reply or step.error or step.interruption:
            return
        if step.finish_reason == WROTE_CODE:
            return
        said = step.reply
        calls = thread.calls
        if said.tool_calls:
            carrier = self._answering_call(thread)
            if carrier is None:
                return
            carrier.is_answer = True
            calls = [call for call in calls if call.name != carrier.name]
            text = carrier.raw_arguments if carrier.arguments else said.text
            if not text:
                return  # A bare `finish()` ends the work and says nothing.
            said = Message("assistant", text)
        if final and self.unasked.calls:
            calls = sorted([*calls, *self.unasked.calls], key=lambda call: call.known_sources)
        yield from self._give(step, said.text, thread, calls, final)
        self.dialogue.append(said)

    def _answering_call(self, thread: Thread) -> Call | None:
        """The call of the thread's last reply through which the model gave its answer."""
        returned = self.root.output if self.root else None
        last_calls = (call for call in thread.calls if call.step is thread.last)
        return next((call for call in last_calls if answers.carries_answer(call, returned)), None)

    def _give(
        self, step: Step, text: str, thread: Thread, calls: list[Call], final: bool
    ) -> Events:
        known = len(self.sources)
        documents = bool(self.sources.with_origin(Origin.DOCUMENT))
        text = answers.in_words(text)
        answer = Answer(step, text, thread.request, calls, known, thread.turn, final, documents)
        if final:
            self.answer = answer
        yield Event.ANSWER, answer

    def _add_source(self, step: Step, message: Message, call: Call | None = None) -> None:
        if message in self._seen:
            return
        self._seen.add(message)
        self.sources.miss(UncheckedReason.PARTIAL, when=message.media)
        if message.role != "assistant" or reply_key(message) not in self._produced:
            self.sources.add(_ORIGINS.get(message.role, Origin.SYSTEM), message.text, step, call)
            if message.role in ("user", "assistant"):
                self.dialogue.append(message)

    def _read_earlier_reply(self, step: Step, thread: Thread, reply: Message) -> bool:
        """A reply that we did not see being made is context. Returns whether it is one."""
        # A retry is the same reply again, so only one from another model call's input is known.
        if self._earlier.setdefault(reply, step) is not step or reply_key(reply) in self._produced:
            return False
        self._add_source(step, reply)
        for request in reply.tool_calls:
            call = self._new_call(step, thread, request)
            call.context = True
            self._unanswered.append(call)
        return True

    def _new_call(self, step: Step, thread: Thread, request: ToolCall) -> Call:
        known = len(self.sources)
        call = Call(request.name, request.id, request.arguments, step, thread, thread.turn, known)
        call.namespace = request.namespace
        call.spec = self._namespaced.get(call.tool) or (self._offered or {}).get(request.name)
        thread.calls.append(call)
        self.calls.append(call)
        self.calls_to.setdefault(call.name, []).append(call)
        return call

    def _add_request(self, step: Step, thread: Thread, position: int, request: ToolCall) -> Events:
        call = self._new_call(step, thread, request)
        call.position = position
        call.asked = True
        call.offered = self._offered
        self._unanswered.append(call)
        # An application may run a tool as soon as the stream has spelled out its call.
        assert step.reply
        for early in self.unasked.calls[-len(step.reply.tool_calls) :]:
            if early.name == call.name and step.start < early.step.start < step.end:
                self.unasked.calls.remove(early)
                early.context = True
                # Its result came before the model's input was read, and must not vouch for it.
                for source in self.sources.all[early.known_sources :]:
                    if source.call is early:
                        source.call = call
                yield Event.REQUEST, call
                yield from self._execute(call, early.step)
                return
        yield Event.REQUEST, call
        self._unexecuted.append(call)

    def _read_result(self, step: Step, message: Message) -> Events:
        matching = [c for c in self._unanswered if c.id == message.call_id or not message.call_id]
        # Call ids repeat, and the latest request is the one being answered.
        call = max(matching, key=lambda call: call.step.start, default=None)
        if call is None or message.text != call.result:
            self._add_source(step, message, call)
        if call is None:
            self.stray_result |= not self.calls
            return
        self._seen.add(message)
        call.shown = message.text
        self._unanswered.remove(call)
        if call in self._unexecuted:
            self._unexecuted.remove(call)
        if not call.done:
            yield from self._complete(call, message.text, message.failed)

    def _add_execution(self, step: Step) -> Events:
        if step.internal:
            call = self._unasked_call(step)
            call.context = True
            self.unasked.calls.pop()
        else:
            self.last = step
            if known := self._take_request(step) or self._take_paused(step):
                call = known
            else:
                call = self._unasked_call(step)
                self.gap |= step.call_id is not None
                if self.has_seen_model.get(step.agent) is False:
                    # The model may have read values in its instructions, or in earlier turns.
                    self.chose_unseen = True
                    self.sources.miss(UncheckedReason.NO_MODEL_CALLS)
                if step.error == UNDEFINED_FUNCTION:
                    call.offered = self._offered or {}
                self.no_content |= step.input is None
                yield Event.REQUEST, call
        yield from self._execute(call, step)

    def _unasked_call(self, step: Step) -> Call:
        call = self._new_call(step, self.unasked, ToolCall(step.call_id or "", step.name, ""))
        call.raw_arguments = step.input
        call.execution = step
        call.spec = step.spec or call.spec
        if call.spec:
            self.sources.add_schemas([call.spec], step)
        call.known_sources = len(self.sources)
        return call

    def _take_paused(self, step: Step) -> Call | None:
        """The call that an earlier run asked for, and left for this step to make."""
        if not self._paused:
            return None
        fitting = [
            call
            for call in self._paused
            if not call.done
            and (call.id == step.call_id if step.call_id else call.name == step.name)
        ]
        unchanged = [call for call in fitting if arguments_agree(call.raw_arguments, step.input)]
        if not fitting:
            return None
        call = (unchanged or fitting)[-1]
        self._paused.remove(call)
        call.context = False
        call.asked = True
        call.step = step
        call.known_sources = len(self.sources)
        return call

    def _take_request(self, step: Step) -> Call | None:
        if len(waiting := self._unexecuted) == 1 and waiting[0].id == step.call_id:
            return waiting.pop()
        arguments = jsontext.parse(step.input)

        def fit(call: Call) -> tuple[bool, ...]:
            same_arguments = bool(arguments) and call.arguments == arguments
            return call.id == step.call_id, call.name == step.name, same_arguments

        fitting = (call for call in self._unexecuted if any(fit(call)))
        best = max(fitting, key=lambda call: (fit(call), call.step.start), default=None)
        if best:
            waiting.remove(best)
        return best

    def _execute(self, call: Call, step: Step) -> Events:
        call.execution = step
        if step.spec and call.spec and step.spec is not call.spec:
            call.spec = replace(
                call.spec,
                effect=step.spec.effect or call.spec.effect,
                requires=step.spec.requires or call.spec.requires,
                returns=step.spec.returns or call.spec.returns,
            )
        call.spec = call.spec or step.spec
        if not call.context:
            yield Event.EXECUTION, call
        result = step.error_text if step.error and step.output is None else step.output
        # Where a model asked, its next call shows the result as the model saw it.
        unreadable = step.partial and call.asked and step.message_index is None
        if (result is None or unreadable) and call.asked and not step.error:
            return
        ended_early = step.error or step.interruption
        self.sources.miss(UncheckedReason.NO_CONTENT, when=result is None and not ended_early)
        self.sources.miss(UncheckedReason.PARTIAL, when=step.partial and not unreadable)
        self.sources.add(Origin.RESULT, result or "", step, call)
        if not step.interruption:
            yield from self._complete(call, result, step.error is not None)

    def _complete(self, call: Call, result: str | None, failed: bool) -> Events:
        call.result = result
        call.done = True
        call.failed = failed
        if result and not failed:
            arguments = call.raw_arguments or ""
            call.failed = tool_results.call_failed(result, call.name, arguments, call.effect)
        call.came_empty = tool_results.is_empty(result or "-")
        event = Event.EARLIER_RESULT if call.context else Event.RESULT
        yield event, call
