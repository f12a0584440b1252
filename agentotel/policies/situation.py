"""A moment of a run, as rules and their conditions see it."""

from typing import TYPE_CHECKING, Any

from agentotel.analysis import effects
from agentotel.analysis.calls import Call
from agentotel.analysis.rule import Watch
from agentotel.model import jsontext
from agentotel.model.lazy import lazy
from agentotel.model.run import Blind
from agentotel.model.step import Step
from agentotel.policies import consent
from agentotel.policies.coercion import arguments_of
from agentotel.policies.conditions import Condition, plain_context
from agentotel.policies.memory import Memory
from agentotel.policies.verdicts import Unknown

if TYPE_CHECKING:
    from agentotel.policies.policy import Clause, Policy

_UNSEEN = (Blind.REMOTE_HISTORY, Blind.EARLIER_TURNS, Blind.INCOMPLETE)
_MAX_LISTED = 1000
_MAX_SAID = 50


class Situation:
    def __init__(
        self,
        policy: "Policy",
        run: Watch,
        memory: Memory,
        step: Step,
        call: Call | None = None,
        answer: str = "",
    ) -> None:
        self.policy, self.run, self.memory = policy, run, memory
        self.step, self.call, self.answer = step, call, answer
        self.looked_back = False
        """The rule at hand has read something that an unseen step could change."""
        self._values: dict[str, tuple[Any, bool]] = {}
        self._missing: Blind | None = None
        self._plain: Any = None
        self._answers: dict[str, Any] = {}
        """What the history functions returned. Many rules ask about the same earlier call."""

    @lazy
    def arguments(self) -> dict[str, Any]:
        call = self.call
        if call is None:
            return {}
        if call.raw_arguments is None:
            raise Unknown(Blind.NO_CONTENT)
        arguments = arguments_of(call)
        if arguments is None or (self.step.partial and not call.asked):
            raise Unknown(Blind.PARTIAL)
        return arguments

    def argument(self, name: str) -> Any:
        try:
            return self.arguments[name]
        except KeyError:
            raise Unknown(Blind.CONDITION) from None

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
            raise Unknown(Blind.NO_CONTENT if history.no_content else Blind.NO_REQUEST)
        return said

    @lazy
    def topics(self) -> set[str]:
        """A yes stays on the topic of the request before it."""
        if declared := (self.step.attributes or {}).get("topic"):
            return {str(declared)}
        for request in reversed(self.said):
            found = self.policy.topics_of(request)
            if found or not consent.says_yes(request):
                return found
        return set()

    @property
    def phase(self) -> str:
        self.looked_back = True
        return self.memory.phase or self.policy.first_phase

    @property
    def unseen(self) -> Blind | None:
        """Why something may have happened that is not in the memory."""
        history = self.run.history
        if history.sources.missing in _UNSEEN:
            return history.sources.missing
        if self.step.conversation_id and not history.chats:
            return Blind.EARLIER_TURNS
        if self.call and self.step.is_root:
            return Blind.NO_REQUEST
        return Blind.NO_CONTENT if history.no_content and history.chats else None

    def is_in_scope(self, rule: "Clause") -> bool:
        """Raises `Unknown` only when nothing else rules it out."""
        spec = rule.spec
        if spec.agent and self.step.agent is not None and self.step.agent not in spec.agent:
            return False
        if spec.phase and self.phase not in spec.phase:
            return False
        effect = spec.effect
        if effect and self.call:
            effect = self.policy.effect_of(self.call.name) or self.call.effect
            if effect != spec.effect and (effect or effects.is_handoff(self.call.name)):
                return False
        if spec.topic and self.topics.isdisjoint(spec.topic):
            return False
        if rule.when and not self.holds(rule.when):
            return False
        if (spec.agent and self.step.agent is None) or effect != spec.effect:
            raise Unknown(Blind.CONDITION)
        return True

    def holds(self, condition: Condition) -> bool:
        self._missing = None
        try:
            if condition.is_plain:
                self._plain = self._plain or plain_context(self.arguments)
                value = condition.program.execute(self._plain)
            else:
                value = self.policy.evaluator.value(condition, self)
        except Unknown as unknown:
            raise Unknown(self._missing or unknown.why) from None
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
            raise Unknown(Blind.CONDITION) from None
        if not isinstance(value, bool):
            raise Unknown(Blind.CONDITION)
        return value

    def variable(self, name: str) -> Any:
        """`None` leaves the name undefined, which is an error in CEL."""
        try:
            if name == "args":
                return self.arguments
            if name not in self._values:
                before, self.looked_back = self.looked_back, False
                self._values[name] = self._work_out(name), self.looked_back
                self.looked_back = before
        except Unknown as unknown:
            self._missing = self._missing or unknown.why
            return None
        value, looked_back = self._values[name]
        self.looked_back |= looked_back
        return value

    def _work_out(self, name: str) -> Any:
        match name:
            case "tool":
                return self.call.name if self.call else ""
            case "agent":
                return self.step.agent
            case "phase":
                return self.phase
            case "request":
                return jsontext.well_formed(self.said[-1])
            case "said":
                self.looked_back = True
                return jsontext.well_formed("\n".join(self.said))
            case "attributes":
                return self.step.attributes or {}
            case "trusted":
                return jsontext.parse(self.step.trusted) or {}
            case "answer":
                return jsontext.well_formed(self.answer)
        defined = self.policy.definitions.get(name)
        return defined and self.policy.evaluator.value(defined, self)

    def function(self, name: str, *arguments: Any) -> Any:
        self.looked_back = True
        question = f"{name}{arguments}"
        if question not in self._answers:
            self._answers[question] = self._look_back(name, arguments)
        return self._answers[question]

    def _look_back(self, name: str, arguments: tuple[Any, ...]) -> Any:
        tools, wanted = self.policy.tool_set(arguments[0]), dict(*arguments[1:])
        if wanted and self.memory.lacks_arguments(tools):
            self._missing = Blind.NO_CONTENT
            raise Unknown(Blind.NO_CONTENT)
        pasts = self.memory.find(tools, wanted)
        if name == "called":
            return bool(pasts)
        pasts = pasts[-1:] if name == "result" else pasts
        if len(pasts) > _MAX_LISTED:
            self._missing = Blind.LIMIT
        elif None in [past.text for past in pasts]:
            self._missing = Blind.NO_CONTENT
        elif name == "calls":
            return [{"tool": p.name, "args": p.arguments or {}, "result": p.result} for p in pasts]
        else:
            return pasts[0].result if name == "result" else [past.result for past in pasts]
        raise Unknown(self._missing)


def _words(request: str) -> str:
    """A decorated agent's request is its arguments. Those that are not text are not the user's."""
    arguments = jsontext.parse(request) if request.startswith("{") else None
    texts = [v for v in arguments.values() if type(v) is str] if type(arguments) is dict else []
    return "\n".join(texts) or request
