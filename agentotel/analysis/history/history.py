"""Rebuilds calls, turns and answers from steps, which repeat each other and leave gaps."""

from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator
from dataclasses import replace
from enum import StrEnum

from agentotel.analysis.history import answers
from agentotel.analysis.history.calls import Answer, Call, Thread
from agentotel.analysis.history.offers import offer_of
from agentotel.analysis.history.sources import Origin, Sources
from agentotel.model import jsontext
from agentotel.model.errors import UNDEFINED_FUNCTION
from agentotel.model.messages import Message, ToolCall, ToolSpec, reply_key
from agentotel.model.requests import arguments_agree
from agentotel.model.run import UncheckedReason
from agentotel.model.step import WROTE_CODE, Step, StepKind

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


def _merge(offered: ToolSpec | None, own: ToolSpec) -> ToolSpec:
    """Add what a tool's own span declares to what the model was told of it."""
    if offered is None:
        return own
    if not (own.effect or own.requires or own.returns):
        return offered
    return replace(
        offered,
        effect=own.effect or offered.effect,
        requires=own.requires or offered.requires,
        returns=own.returns or offered.returns,
    )


def _result_event(call: Call) -> tuple[Event, Call]:
    return Event.EARLIER_RESULT if call.context else Event.RESULT, call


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
        self._offered = None
        self._namespaced = {}
        if step.tools is not None:
            offer = offer_of(step.tools)
            self._offered = offer.by_name.copy()  # Users' rules can reach it.
            self._namespaced = offer.namespaced
            self.sources.add_offer(offer, step)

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
            thread.last_words = thread.last.reply.text
        gap = False
        for message in messages[start:]:
            role = message.role
            if role == "tool":
                if call := self._read_result(step, message):
                    yield _result_event(call)
            elif role == "assistant":
                thread.last_words = message.text
                gap |= self._read_earlier_reply(step, thread, message)
            else:
                if role == "user":
                    gap = False
                    thread.hear_user(message.text)
                    if not (continued and self._is_at_work(thread)):
                        if thread.last:
                            yield from self._answer(thread, final=False)
                        thread.begin_turn(message.text)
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
        for index in reversed(range(len(messages))) if self._open_replies else ():
            message = messages[index]
            if message.role == "assistant" and reply_key(message) in self._open_replies:
                return self._open_replies.pop(reply_key(message)), index + 1
        # A retry, after a failed model call, sends the same history again.
        retried = self.threads[-1] if self.threads else None
        if retried and retried.last and retried.last.error and messages == retried.messages:
            retried.messages = messages[:-1]
            return retried, len(messages)
        return None, 0

    def _is_at_work(self, thread: Thread) -> bool:
        """Whether the agent is still calling tools, so that the user's words only interject."""
        is_calling = thread.last and thread.last.reply and thread.last.reply.tool_calls
        return bool(is_calling) and not self._answering_call(thread)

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
        chat = step if step.is_chat else self.last_chat
        if chat and chat.continues and chat.input_messages is None:
            return  # Its history was lost, and with it the request and the calls that it answers.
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
        if message.media:
            self.sources.miss(UncheckedReason.PARTIAL)
        role = message.role
        if role == "assistant" and self._produced and reply_key(message) in self._produced:
            return
        self.sources.add(_ORIGINS.get(role) or Origin.SYSTEM, message.text, step, call)
        if role in ("user", "assistant"):
            self.dialogue.append(message)

    def _read_earlier_reply(self, step: Step, thread: Thread, reply: Message) -> bool:
        """A reply that we did not see being made is context. Returns whether it is one."""
        # A retry is the same reply again, so only one from another model call's input is known.
        if self._earlier.setdefault(reply, step) is not step:
            return False
        if self._produced and reply_key(reply) in self._produced:
            return False
        self._add_source(step, reply)
        for request in reply.tool_calls:
            call = self._new_call(step, thread, request)
            call.context = True
            self._unanswered.append(call)
        return True

    def _new_call(
        self,
        step: Step,
        thread: Thread,
        request: tuple[str, str, str | None, str],
        spec: ToolSpec | None = None,
    ) -> Call:
        id, name, arguments, namespace = request
        known = len(self.sources.all)
        call = Call(name, id, arguments, step, thread, thread.turn, known, namespace)
        if not spec and self._namespaced:
            spec = self._namespaced.get(call.tool)
        if not spec and self._offered:
            spec = self._offered.get(name)
        call.declare(spec)
        thread.calls.append(call)
        self.calls.append(call)
        self.calls_to.setdefault(name, []).append(call)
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

    def _read_result(self, step: Step, message: Message) -> Call | None:
        """Read a result as a model was shown it. Returns the call that it completes, if any."""
        call_id = message.call_id
        call = None
        for waiting in self._unanswered:
            # Call ids repeat, and the latest request is the one being answered.
            is_later = call is None or waiting.step.start > call.step.start
            if is_later and (waiting.id == call_id or not call_id):
                call = waiting
        if call is None:
            self._add_source(step, message)
            self.stray_result |= not self.calls
            return None
        text = message.text
        if text == call.result:
            self._seen.add(message)
        else:
            self._add_source(step, message, call)
        call.shown = text
        self._unanswered.remove(call)
        if call in self._unexecuted:
            self._unexecuted.remove(call)
        if call.done:
            return None
        call.complete(text, message.failed)
        return call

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
        request = step.call_id or "", step.name, step.input, ""
        call = self._new_call(step, self.unasked, request, step.spec)
        call.execution = step
        if call.spec:
            self.sources.add_schemas((call.spec,), step)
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
        if step.spec and step.spec is not call.spec:
            call.declare(_merge(call.spec, step.spec))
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
            call.complete(result, step.error is not None)
            yield _result_event(call)
