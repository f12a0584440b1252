"""A moment of a run, as rules and their conditions see it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import cel

from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import RunContext
from agentotel.model import jsontext
from agentotel.model.lazy import lazy
from agentotel.model.run import UncheckedReason
from agentotel.model.step import MAX_RUN_ATTRIBUTES, Step
from agentotel.policies import gaps
from agentotel.policies.coercion import arguments_of
from agentotel.policies.compiled import CompiledPolicy, PolicyRule
from agentotel.policies.file.conditions import Condition, Unknown
from agentotel.policies.file.tools import ToolSet, is_among, spelled
from agentotel.policies.memory import Memory, PastCall
from agentotel.text import tool_names
from agentotel.text.consent import reading

_UNSEEN = (
    UncheckedReason.REMOTE_HISTORY,
    UncheckedReason.EARLIER_TURNS,
    UncheckedReason.INCOMPLETE,
)
_MAX_LISTED = 1000
_MAX_SAID = 50
_MAX_COMBINED = 6


@dataclass(eq=False)
class RuleContext:
    """What a rule can read while one step is judged."""

    policy: CompiledPolicy
    run: RunContext
    memory: Memory
    step: Step
    call: Call | None = None
    answer: str | None = ""
    """`None` when the run may have given one that we did not see."""
    is_wrapped: bool = False
    """The call is the inner record of one that is in progress already."""
    looked_back: bool = False
    """The rule at hand has read something that an unseen step could change."""
    _values: dict[str, tuple[Any, bool]] = field(default_factory=dict)
    _missing: UncheckedReason | None = None
    _plain: cel.Context | None = None
    _answers: dict[str, tuple[Any, bool]] = field(default_factory=dict)
    """What the history functions gave, and if it has gaps. Rules often ask the same."""
    _condition: str = ""
    _left_out: bool = False
    """A value was given without its gaps, which suits only the condition at hand."""
    _succeeding: tuple[PastCall, ...] = ()
    """The calls in progress that are taken to succeed."""
    _undecided: dict[PastCall, None] = field(default_factory=dict)
    """The calls in progress that the rule at hand has asked about."""

    def outcomes(self) -> Iterator[None]:
        """Yields once for each way in which the calls in progress that a rule reads may end."""
        if self._undecided:
            self._undecided = {}
            self._suppose(())
        yield
        covered = 0
        while covered < len(self._undecided):  # An outcome may lead a rule to read more of them.
            covered = len(self._undecided)
            for succeeding in _selections(list(self._undecided)):
                self._suppose(succeeding)
                yield

    def _suppose(self, succeeding: tuple[PastCall, ...]) -> None:
        self._succeeding = succeeding
        self._values.clear()
        self._answers.clear()

    def in_progress(self, tools: ToolSet, wanted: Mapping[str, Any]) -> list[PastCall]:
        """The other calls in progress that may have these arguments, oldest first."""
        return [p for p in self._running if p.name in tools and p.may_match(wanted)]

    @lazy
    def _running(self) -> list[PastCall]:
        running = self.memory.running
        if not running or self.call is None:
            return []
        calls = dict.fromkeys(running.values())  # A wrapper and its tool share one.
        wrapper = running.get(self.step.parent_id or "")
        if wrapper and wrapper.name == self.call.name and self.is_wrapped:
            del calls[wrapper]
        return list(calls)

    @lazy
    def arguments(self) -> dict[str, Any]:
        """The call's arguments, which may have gaps."""
        call = self.call
        if call is None:
            return {}
        if call.raw_arguments is None:
            raise Unknown(UncheckedReason.NO_CONTENT)
        arguments = arguments_of(call)
        unmarked = self.step.partial and not self.step.marks_gaps
        if arguments is None or (unmarked and not call.asked):
            raise Unknown(UncheckedReason.PARTIAL)
        return arguments

    def require_whole_values(self, keys: Collection[str]) -> None:
        """Raises `Unknown` if a value under one of these keys, at any depth, may have a gap."""
        if not self.step.marks_gaps:
            return
        lowered = {key.lower() for key in keys}
        for name, value in self.arguments.items():
            matters = "*" in lowered or name.lower() in lowered or not isinstance(value, str)
            if gaps.has_gap(name) or (matters and gaps.has_gap(value)):
                raise Unknown(UncheckedReason.PARTIAL)

    def argument(self, name: str) -> Any:
        name = spelled(name, self.arguments)
        if self.step.marks_gaps and gaps.lacks(self.arguments, name):
            raise Unknown(UncheckedReason.PARTIAL)
        try:
            return self.arguments[name]
        except KeyError:
            raise Unknown(UncheckedReason.CONDITION) from None

    @lazy
    def said(self) -> list[str]:
        """The user's latest messages, oldest first."""
        history = self.run.history
        said = [_words(m.text) for m in history.dialogue[-2 * _MAX_SAID :] if m.role == "user"]
        # The dialogue lists a repeated "yes" only once.
        thread = self.call.thread if self.call and self.call.thread.turn else None
        thread = thread or (history.threads[-1] if history.threads else None)
        if thread and thread.request and said[-1:] != [thread.request]:
            said.append(thread.request)
        if not said:
            if history.no_content:
                raise Unknown(UncheckedReason.NO_CONTENT)
            raise Unknown(UncheckedReason.NO_REQUEST)
        return said

    @lazy
    def topics(self) -> set[str]:
        """The topics of the latest request. A mere yes has those of the request that it follows."""
        if declared := (self.step.attributes or {}).get("topic"):
            return {str(declared)}
        for request in reversed(self.said):
            found = self.policy.topics_of(self._whole(request))
            if found or not reading.mentions_yes(request):
                return found
        self.require_dialogue()
        return set()

    def _whole(self, message: str) -> str:
        if self.run.history.sources.missing and gaps.has_gap(message.split("\n")):
            raise Unknown(UncheckedReason.PARTIAL)
        return message

    def require_dialogue(self) -> None:
        """Raises `Unknown` if some of what the user said in this run is no longer known."""
        if self.run.history.sources.missing is UncheckedReason.INCOMPLETE:
            raise Unknown(UncheckedReason.INCOMPLETE)

    @property
    def phase(self) -> str:
        self.looked_back = True
        if self.memory.phase_is_forgotten:
            raise Unknown(UncheckedReason.LIMIT)
        phase = self.memory.phase or self.policy.first_phase
        for past in self._running:
            following = self.policy.phase_after(phase, past.name)
            if following != phase:
                self._undecided[past] = None
                if past in self._succeeding:
                    phase = following
        return phase

    @property
    def unseen(self) -> UncheckedReason | None:
        """Why something may have happened that is not in the memory."""
        history = self.run.history
        if history.sources.missing in _UNSEEN:
            return history.sources.missing
        if self.step.conversation_id and not (history.chats or history.threads):
            return UncheckedReason.EARLIER_TURNS
        if self.call and self.step.is_root:
            return UncheckedReason.NO_REQUEST
        return UncheckedReason.NO_CONTENT if history.no_content and history.chats else None

    def is_in_scope(self, rule: PolicyRule) -> bool:
        """Raises `Unknown` only when nothing else rules it out."""
        spec = rule.spec
        if spec.agent and self.step.agent is not None and not is_among(self.step.agent, spec.agent):
            return False
        if spec.phase and not is_among(self.phase, spec.phase):
            return False
        effect = spec.effect
        if effect and self.call:
            effect = self.policy.effect_of(self.call.name) or self.call.effect
            if effect != spec.effect and (effect or tool_names.is_handoff(self.call.name)):
                return False
        if spec.topic and not any(is_among(topic, spec.topic) for topic in self.topics):
            return False
        if rule.when and not self.holds(rule.when):
            return False
        if (spec.agent and self.step.agent is None) or effect != spec.effect:
            raise Unknown(UncheckedReason.CONDITION)
        return True

    def holds(self, condition: Condition) -> bool:
        self._missing = None
        self._condition = condition.text
        if self._left_out:
            self._left_out = False
            self._values.clear()
        try:
            if condition.is_plain and not self.step.marks_gaps:
                self._plain = self._plain or cel.Context({"args": self.arguments})
                value = condition.program.execute(self._plain)
            else:
                value = self.policy.evaluator.value(condition, self)
        except Unknown as unknown:
            raise Unknown(self._missing or unknown.why) from None
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
            raise Unknown(UncheckedReason.CONDITION) from None
        if not isinstance(value, bool):
            raise Unknown(UncheckedReason.CONDITION)
        return value

    def variable(self, name: str) -> Any:
        """Returns a CEL variable. `None` leaves the name undefined, which is an error in CEL."""
        try:
            if name == "args" and self.step.marks_gaps:
                return self._known_part(self.arguments, name)
            if name == "args":
                return self.arguments
            if name not in self._values:
                before = self.looked_back
                self.looked_back = False
                self._values[name] = self._compute(name), self.looked_back
                self.looked_back = before
        except Unknown as unknown:
            self._missing = self._missing or unknown.why
            return None
        value, looked_back = self._values[name]
        self.looked_back |= looked_back
        return value

    def _compute(self, name: str) -> Any:
        match name:
            case "tool":
                return self.call.name if self.call else ""
            case "agent":
                return self.step.agent
            case "phase":
                return self.phase
            case "request":
                return jsontext.well_formed(self._whole(self.said[-1]))
            case "said":
                self.looked_back = True
                self.require_dialogue()
                return jsontext.well_formed(self._whole("\n".join(self.said)))
            case "attributes":
                attributes = self.step.attributes or {}
                if len(attributes) >= MAX_RUN_ATTRIBUTES:
                    attributes = attributes | {gaps.CUT: gaps.CUT}
                return self._known_part(attributes, name)
            case "trusted":
                return self._known_part(jsontext.parse(self.step.trusted) or {}, name)
            case "answer":
                if self.answer is None:
                    raise Unknown(UncheckedReason.NO_ANSWER)
                return jsontext.well_formed(self.answer)
        defined = self.policy.definitions.get(name)
        return defined and self.policy.evaluator.value(defined, self)

    def _known_part(self, value: Any, name: str) -> Any:
        if not gaps.has_gap(value):
            return value
        self._left_out = True
        self._missing = self._missing or UncheckedReason.PARTIAL
        return self.policy.needs_of(self._condition).known_part(value, name)

    def function(self, name: str, *arguments: Any) -> Any:
        self.looked_back = True
        question = f"{name}{arguments}"
        try:
            if question not in self._answers:
                self._answers[question] = self._look_back(name, arguments)
            answer, has_gaps = self._answers[question]
            return self._known_part(answer, name) if has_gaps else answer
        except Unknown as unknown:
            self._missing = self._missing or unknown.why
            raise

    def _look_back(self, name: str, arguments: tuple[Any, ...]) -> tuple[Any, bool]:
        """A history function's answer, and whether it may have gaps."""
        tools = self.policy.tool_set(arguments[0])
        wanted = dict(*arguments[1:])
        earlier = self.memory.find(tools, wanted)
        if name == "called" and earlier:
            return True, False
        unsure = self.memory.why_unsure(tools, wanted)
        # What was forgotten of a tool is older than what is known of it.
        knows_latest = (
            name == "result" and earlier and tools.sole and unsure is UncheckedReason.LIMIT
        )
        if unsure and not knows_latest:
            raise Unknown(unsure)
        running = self.in_progress(tools, wanted)
        if name in ("result", "results"):
            # A read changes nothing, so the results before it stand until it ends.
            running = [past for past in running if not past.only_reads]
        if running:
            self._undecided |= dict.fromkeys(running)
            succeeding = [past for past in self._succeeding if past in running]
            if not all(past.matches(wanted) for past in succeeding):
                raise Unknown(UncheckedReason.PARTIAL)
            earlier = [*earlier, *succeeding]
        if name == "called":
            return bool(earlier), False
        earlier = earlier[-1:] if name == "result" else earlier
        if len(earlier) > _MAX_LISTED:
            raise Unknown(UncheckedReason.LIMIT)
        unrecorded = any(past.text is None or past.arguments is None for past in earlier)
        if unrecorded:
            self._missing = self._missing or UncheckedReason.NO_CONTENT
        has_gaps = unrecorded or any(past.has_gaps for past in earlier)
        if name == "calls":
            return [_as_record(past) for past in earlier], has_gaps
        results = [_as_record(past)["result"] for past in earlier]
        return results[0] if name == "result" else results, has_gaps


def _as_record(past: PastCall) -> dict[str, Any]:
    arguments = gaps.CUT if past.arguments is None else past.arguments
    result = gaps.CUT if past.text is None else past.result
    return {"tool": past.name, "args": arguments, "result": result}


def _selections(calls: list[PastCall]) -> Iterator[tuple[PastCall, ...]]:
    """Which of the calls succeed: every choice of a few, and of many, all or those of one tool."""
    yield tuple(calls)
    if len(calls) <= _MAX_COMBINED:
        for size in range(1, len(calls)):
            yield from combinations(calls, size)
    elif len(names := {past.name for past in calls}) > 1:
        for name in sorted(names):
            yield tuple(past for past in calls if past.name == name)


def _words(request: str) -> str:
    """A decorated agent's request is its arguments. Those that are not text are not the user's."""
    arguments = jsontext.parse(request) if request.startswith("{") else None
    texts = [v for v in arguments.values() if type(v) is str] if type(arguments) is dict else []
    return "\n".join(texts) or request
