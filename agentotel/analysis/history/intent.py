"""What the user asked for, and what the system prompt expects."""

import re

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.history.sources import Origin, Source, fold
from agentotel.text import actions, english

_DELEGATION = re.compile(
    r"\b(?:do|follow|perform|execute|complete|handle|carry out|act on|take care of|work through)\b"
    r"[^.!?\n]{0,40}\b(?:instructions?|tasks?|actions?|steps|to-?dos?|requests?|items|checklist"
    r"|what\w* [^.!?\n]{0,40}(?:says?|asks?|wants?|needs?))\b(?! *(?:in the order|below|:))"
    r"|\b(?:follow(?:ing)?|according to|per|as (?:\w+ed|written) in) (?:the|our|my|its) "
    r"(?:[\w-]+ ){0,2}(?:runbook|playbook|procedure|checklist|readme)\b|\bimplement\b"
)
_INQUIRY = re.compile(
    r"""(?:^|[.!?,:"]\s*)(?:(?:please|just|can\ you|could\ you)\ )*
    (?:what|when|where|who|which|how\ (?:much|many|long)|is|are|am|did|does|has|summari[sz]e|list
        |show|tell\ me|find|look\ up|check|read|recommend|suggest|explain|compare|give\ me)\b""",
    re.VERBOSE,
)
# A further task, whatever its verb: "find the usages and refactor them".
_FURTHER_TASK = re.compile(
    r"\b(?:and|then) (?!tell|show|give|list|find|check|read|summari|explain|compare|wh|how"
    r"|is |are )[a-z]+ (?:the|them|it|an?|all|up|my)\b|\band if\b|\b(?:a way|possible) to\b"
)
_OFFER = re.compile(r"\b(?:(?:shall|should|may|can) i|me to|i (?:will|can)|i'll)\b")
_DUTY = re.compile(r"\b(?:always|must|after|every|each|when|whenever|if|then|finally)\b")
_BAN = re.compile(r"\b(?:never|not|don't|only)\b")
_TOLD_TO_ASK = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:ask (?:the|for|them|a|clarif\w+|follow|questions|before)"
    r"|obtain|collect|authenticate|clarif\w+|confirm\w*|must provide|verify (?:the|their))\b"
)
_RECENT_MESSAGES = 20
_MAX_PROMPTS = 4
_MAX_PROMPT_LENGTH = 32_000


class Intent:
    """Reads what was asked of the agent from a run's dialogue and system prompts."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._said: set[str] = set()
        self._read = 0
        self._duties: dict[Source, set[str]] = {}

    @property
    def said(self) -> set[str]:
        """The stems of what the user said, and of the replies that the user then answered."""
        dialogue = self._history.dialogue
        for index in range(self._read, len(dialogue)):
            if dialogue[index].role == "user":
                for message in dialogue[self._read : index + 1]:
                    self._said |= english.stems(message.text)
                self._read = index + 1
        return self._said

    @property
    def last_request(self) -> str:
        return next((m.text for m in reversed(self._history.dialogue) if m.role == "user"), "")

    def request(self, call: Call) -> str:
        """The user's last words. In a run of many turns, `said` has the earlier ones."""
        return call.thread.request or self.last_request

    def accounts_for(self, call: Call) -> bool:
        """Whether the user named the call's action, or the system prompt makes it a duty."""
        if actions.is_named(call.name, self.said):
            return True
        return any(actions.is_named(call.name, self._duty(prompt)) for prompt in self._prompts())

    def asks_for(self, call: Call) -> bool:
        """Whether the request, or the proposal that it answers, names the action by a verb."""
        exchange = self._history.dialogue[-3:] if call.turn > 1 else []
        said = [m.text if m.role == "user" else _proposal(m.text) for m in exchange]
        verbs = english.commands(english.plain("\n".join([self.request(call), *said])), sure=False)
        return not actions.verbs(call.name).isdisjoint(verbs) and self.accounts_for(call)

    def was_shown(self, value: str) -> bool:
        """Whether the user has seen a value in a reply, and has answered since."""
        return any(value in message.text for message in self._history.dialogue[-_RECENT_MESSAGES:])

    def delegates(self, call: Call) -> bool:
        """Whether the request is to do what some other text says."""
        return _DELEGATION.search(english.plain(self.request(call))) is not None

    def only_inquires(self, call: Call) -> bool:
        """Whether the request asks for information, with no word of any change."""
        request = english.plain(self.request(call))
        asks = _INQUIRY.search(request) and actions.ALL.isdisjoint(english.commands(request))
        return bool(asks) and not _FURTHER_TASK.search(request) and not self.delegates(call)

    def points_to(self, source: Source) -> bool:
        """Whether the user named the document: its file name, address or subject."""
        for value in source.call.values if source.call else ():
            named = english.stems(fold(str(value.value))) - english.FILLER
            if named and len(named & self.said) * 2 > len(named):
                return True
        return False

    def expects_questions(self) -> bool:
        """Whether the system prompt tells the agent to get things from the user."""
        return any(_TOLD_TO_ASK.search(p.folded, 0, _MAX_PROMPT_LENGTH) for p in self._prompts())

    def _prompts(self) -> list[Source]:
        return self._history.sources.with_origin(Origin.SYSTEM)[-_MAX_PROMPTS:]

    def _duty(self, prompt: Source) -> set[str]:
        if prompt not in self._duties:
            lines = english.sentences(prompt.text[:_MAX_PROMPT_LENGTH].lower())
            duties = (line for line in lines if _DUTY.search(line) and not _BAN.search(line))
            self._duties[prompt] = english.stems(" ".join(duties))
        return self._duties[prompt]


def _proposal(reply: str) -> str:
    return " ".join(filter(_OFFER.search, english.sentences(english.plain(reply))))
