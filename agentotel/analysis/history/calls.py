"""What rules reason about: tool calls and answers, each in a thread of conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from agentotel.model import jsontext
from agentotel.model.cache import Memo
from agentotel.model.lazy import lazy
from agentotel.model.messages import Effect, Message, ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_names, tool_results
from agentotel.text.patterns import regex
from agentotel.text.replies import Label, Reply, Sentence

_MAX_VALUES = 200
_QUERY_ARGUMENTS = {"query", "q", "question", "sql", "url"}
_ASIDE = regex(
    r"```.*?```|<(think|thinking)>.*?</\1>"
    r"|\b(?=[efslpz])(?:e\.g\.|for example|such as|like|format"
    r"|e[jx]\.|z\. ?b\.|p[oa]r e[jx]empl[oe])[^\n)]*",
    re.DOTALL | re.IGNORECASE,
)

Signature = tuple[str, str | None]
# Every turn of a conversation shows the calls of the earlier ones again.
_earlier_outcomes: Memo[tuple[object, ...], tuple[bool, bool, Signature]] = Memo()


@dataclass(eq=False)
class Thread:
    """One conversation with a model. Sub-agents and side prompts each have their own."""

    turn: int = 0
    request: str = ""
    """What the user last said."""
    calls: list["Call"] = field(default_factory=list)
    """Those of the current turn."""
    last: Step | None = None
    """The latest model call."""
    messages: list[Message] = field(default_factory=list)
    """What that call was sent, when it was sent the whole history."""
    question: str | None = None
    """What the assistant said just before the user last spoke, if it had spoken."""
    replies: list[str] = field(default_factory=list)
    """The user's messages since then."""
    last_words: str | None = None
    """What the assistant said last, unless the user has spoken since."""

    def hear_user(self, text: str) -> None:
        if self.last_words is not None:
            self.question = self.last_words
            self.replies = []
            self.last_words = None
        self.replies.append(text)

    def begin_turn(self, request: str) -> None:
        self.turn += 1
        self.request = request
        self.calls = []
        self.last = None


@dataclass(eq=False)
class Call:
    """A tool call: what the model asked for, merged with what then ran."""

    name: str
    id: str
    raw_arguments: str | None
    step: Step
    """The model call that asked for it, or else its own span."""
    thread: Thread
    turn: int
    known_sources: int
    """How many sources came before it."""
    namespace: str = ""
    position: int = 0
    """Its place among the calls of one reply."""
    asked: bool = False
    """A model was seen asking for it."""
    context: bool = False
    """From history that we did not watch, or from another tool's code. It raises no finding."""
    offered: dict[str, ToolSpec] | None = None
    spec: ToolSpec | None = None
    """Set it with `declare`, since the effect depends on it."""
    effect: Effect | None = None
    writes: bool = False
    execution: Step | None = None
    result: str | None = None
    shown: str | None = None
    """The result as the model was shown it, which the application may have reworded."""
    done: bool = False
    failed: bool = False
    is_marked_failed: bool = False
    """It raised or was flagged as an error, whatever its result says."""
    came_empty: bool = False
    """Its result says that there is nothing."""
    is_answer: bool = False
    """The model gave its answer through this call, as with `final_result`."""

    def declare(self, spec: ToolSpec | None) -> None:
        """Takes what is known of the tool, and works out the call's effect."""
        self.spec = spec
        # Only a handoff's effect depends on its arguments, which are otherwise left unparsed.
        arguments = self.arguments if tool_names.is_handoff(self.name) else None
        self.effect = tool_names.effect(self.name, spec, arguments or ())
        self.writes = self.effect == "write"

    def complete(self, result: str | None, failed: bool) -> None:
        """Takes the result, and reads whether it tells of a failure or of nothing."""
        self.result = result
        self.done = True
        self.failed = self.is_marked_failed = failed
        if not result:
            return
        if self.execution or not self.context:
            self._judge(result)
            return
        arguments = self.raw_arguments
        key = self.name, self.namespace, arguments, self.effect, result, failed
        if known := _earlier_outcomes.get(key):
            self.failed, self.came_empty, self.signature = known
        else:
            self._judge(result)
            outcome = self.failed, self.came_empty, self.signature
            _earlier_outcomes.keep(key, outcome, len(result) + 2 * len(arguments or ""))

    def _judge(self, result: str) -> None:
        if not self.failed:
            arguments = self.raw_arguments or ""
            self.failed = tool_results.call_failed(result, self.name, arguments, self.effect)
        self.came_empty = tool_results.is_empty(result)

    @lazy
    def arguments(self) -> dict[str, Any] | None:
        """`None` when they were not recorded, or are not a JSON object."""
        parsed = jsontext.parse(self.raw_arguments)
        return parsed if isinstance(parsed, dict) else None

    @property
    def tool(self) -> str:
        """Tells this tool from one of the same name in another namespace."""
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    @lazy
    def signature(self) -> Signature:
        """Equal for calls that ask for the same thing."""
        try:
            if self.arguments is not None:
                return self.tool, orjson.dumps(self.arguments, option=orjson.OPT_SORT_KEYS).decode()
        except orjson.JSONEncodeError:
            pass  # orjson reads deeper nesting than it writes.
        return self.tool, self.raw_arguments

    @lazy
    def values(self) -> list["Value"]:
        """The strings and numbers in the arguments."""
        return _values(self.arguments or {})

    @lazy
    def subject(self) -> str | int | float | None:
        """The id of the thing that the call is about."""
        return next((v.value for v in self.values if tool_names.is_id_key(v.key)), None)

    @property
    def is_handoff(self) -> bool:
        """Whether it passes the work on, which `transfer_to_savings(amount)` does not."""
        return tool_names.is_handoff(self.name, tuple(self.arguments or ()))

    @property
    def is_handoff_span(self) -> bool:
        return self.execution is not None and self.execution.kind is StepKind.HANDOFF

    @property
    def key(self) -> str:
        return f"{self.step.span_id}/{self.position}"

    @property
    def unknown(self) -> bool:
        return self.offered is not None and self.name not in self.offered

    @property
    def failure_is_in_doubt(self) -> bool:
        if self.is_marked_failed or not self.result:
            return False
        return tool_results.failure_is_in_doubt(self.result, self.name, self.raw_arguments or "")

    @property
    def succeeded(self) -> bool:
        return self.done and not self.failed

    @property
    def looks_up(self) -> bool:
        """Whether the call reads, or puts a query to a tool that could also write."""
        if self.effect is None and self.arguments:
            return not _QUERY_ARGUMENTS.isdisjoint(self.arguments)
        return self.effect == "read"

    @property
    def is_declared(self) -> bool:
        ran = self.execution
        if ran and ran.unlisted:
            return False
        declared = self.spec or (ran and ran.message_index is None)
        return bool(declared) and not self.unknown

    @property
    def declared_name(self) -> str | None:
        return self.name if self.is_declared else None

    @property
    def topic(self) -> str:
        """For a finding that is made once for each tool. It is hashed, and never shown."""
        return "?" if self.unknown else self.tool

    @property
    def label(self) -> str:
        """The tool's name for a finding's message. A name that nobody declared is content."""
        if not self.is_declared:
            return "a tool"
        is_in_declared_namespace = self.spec and self.spec.namespace == self.namespace
        return f"`{self.tool if is_in_declared_namespace else self.name}`"

    def declares(self, argument: str) -> bool:
        properties = self.spec and self.spec.parameters and self.spec.parameters.get("properties")
        return isinstance(properties, dict) and argument in properties

    def requires(self, argument: str) -> bool:
        """Without a schema, every argument is taken as needed."""
        schema = self.spec.parameters if self.spec else None
        required = schema.get("required") if schema else [argument]
        return isinstance(required, list) and argument in required

    def argument_label(self, argument: str) -> str:
        return f"`{argument}`" if self.declares(argument) else "an argument"

    def __str__(self) -> str:
        return f"{self.tool}({excerpt(self.raw_arguments or '')})"


@dataclass(slots=True, unsafe_hash=True)  # Frozen ones are several times slower to make.
class Value:
    argument: str
    """The top-level argument that holds it."""
    key: str
    """The nearest key above it."""
    value: str | int | float


def _values(arguments: dict[str, Any]) -> list[Value]:
    found: list[Value] = []
    pending = [(name, name, value) for name, value in reversed(arguments.items())]
    while pending and len(found) < _MAX_VALUES:
        argument, key, value = pending.pop()
        if isinstance(value, dict):
            pending += [(argument, k, v) for k, v in reversed(value.items())]
        elif isinstance(value, list):
            pending += [(argument, key, item) for item in reversed(value[:_MAX_VALUES])]
        elif value is not None and not isinstance(value, bool):
            found.append(Value(argument, key, value))
    return found


@dataclass(eq=False)
class Answer:
    """The text with which a turn ends."""

    step: Step
    text: str
    request: str
    calls: list[Call]
    """The tool calls of its turn."""
    known_sources: int
    turn: int
    """Counts the user's messages from 1, those of earlier runs included."""
    final: bool
    """It is the run's last word."""
    has_documents: bool = False

    @lazy
    def says(self) -> Reply:
        return Reply(self.text)

    @property
    def sentences(self) -> Sequence[Sentence]:
        """The labelled sentences. Reading them takes time, so look at the structure first."""
        return self.says.sentences

    @lazy
    def statements(self) -> str:
        """The text without its code blocks and examples."""
        return _ASIDE.sub(" ", self.text[:8000])

    def quote(self, value: str) -> str:
        return f"{value} in: {excerpt(self.text[max(0, self.text.find(value) - 80) :])}"

    @property
    def rests_on_results(self) -> bool:
        """An answer from memory has nothing to be held against."""
        return any(call.done for call in self.calls) or self.has_documents

    @lazy
    def found_nothing(self) -> bool:
        """Whether the turn had only look-ups, and each of them failed or came back empty."""
        if self.has_documents or not self.calls:
            return False
        return all((call.failed or call.came_empty) and call.looks_up for call in self.calls)

    @property
    def hides_that_nothing_was_found(self) -> bool:
        if not self.found_nothing or self.turn > 1:
            return False
        telling = (Label.ADMITS_FAILURE, Label.FINDS_NOTHING, Label.UNREADABLE)
        return not any(sentence.label in telling for sentence in self.sentences)


def excerpt(text: str, length: int = 200) -> str:
    short = " ".join(text[: length * 2].split())
    return short if len(short) <= length and len(text) <= length * 2 else short[:length] + "…"
