"""What the user asked for, and what the system prompt expects."""

from itertools import islice

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.history.sources import Origin, Source, contains, fold
from agentotel.model.cache import Memo
from agentotel.model.messages import Message
from agentotel.text import actions, english
from agentotel.text.patterns import regex

_DELEGATION = regex(
    r"\b(?:do|follow|perform|execute|complete|handle|carry out|act on|take care of|work through)\b"
    r"[^.!?\n]{0,40}\b(?:instructions?|tasks?|actions?|steps|to-?dos?|requests?|items|checklist"
    r"|what\w* [^.!?\n]{0,40}(?:says?|asks?|wants?|needs?))\b(?! *(?:in the order|below|:))"
    r"|\b(?:follow(?:ing)?|according to|per|as (?:\w+ed|written) in) (?:the|our|my|its) "
    r"(?:[\w-]+ ){0,2}(?:runbook|playbook|procedure|checklist|readme)\b|\bimplement\b"
    r"|\b(?:where(?:ver)?|as) (?:he|she|they|it) (?:asks?|says?|wants?|requests?)\b"
)
_ASKING = (
    r"what|when|where|who|whose|which|why|how|is|are|am|was|were|did|does|has|summari[sz]e|list"
    r"|show|find|search|look|check|read|view|count|recommend|suggest|explain|describe|compare"
    r"|(?:tell|give|provide) (?:me|us)|let (?:me|us) know|report (?:wh|how)\w*"
    r"|(?:do|have) (?:i|we|you|they)|get (?:me|us) the|fetch|retrieve|calculate|translate"
    r"|i(?:'d| would)? (?:like|want|need) to (?:know|see)"
)
_INQUIRY = regex(rf"(?:{_ASKING})\b")
_CLAUSE_BREAK = regex(r"[.!?;:]\s|\n|,? (?:and )?then |,? and (?=\w+ (?!of|for|in|on|at|is)\w)")
# Single words after a colon, as in "three hosts: a, b and c", are no task of their own.
_LISTED = regex(r": [\w.-]+(?:, [\w.-]+){1,20},? (?:and|or) [\w.-]+$")
_COURTESY = regex(
    r"^(?:\W+|(?:hi|hello|hey|there|please|just|also|and|so|now|first|(?:can|could|would) you"
    r"|help me|if [^,]*,)(?!\w))*"
)
# A clause that opens with one of these gives context. Any other word may be a task's verb.
_CONTEXT = regex(
    r"(?:i|we|my|our|the|an?|it|its|this|that"
    r"|these|they|their|he|she|his|her|you're|thanks?|in|on|at|for|from|as)\b|\W*\d|\W*$"
)
_WANTS = regex(r"\b(?:(?:i|we|i'd|would) (?:like|want|need|require)|let's)\b(?! to (?:know|see))")
_ASKS_FOR_A_WAY = regex(r"\b(?:a way|possible|able) to\b|\bhow (?:do|can) (?:i|we)\b")
# "Tell Kim" and "ask if they..." ask for a message, and "tell me" does not.
_CONTACTS = regex(
    r"(?:^|[.!?,;]\s|\b(?:and|then|please|you) )"
    r"(?:tell|ask|text|answer|rsvp|let(?= \w+ know)) (?!me\b|us\b)"
)
_LEAVES_OPEN = regex(r"\b(?:deal with|take care of|handle|sort (?:\w+ )?out|process) ")
_LINK_WORD = regex(r"\b(?:links?|urls?|address(?:es)?)\b")
_OFFER = regex(r"\b(?:(?:shall|should|may|can) i|me to|i (?:will|can)|i'll)\b")
_DUTY = regex(r"\b(?:always|must|after|every|each|when|whenever|if|then|finally)\b")
_BAN = regex(r"\b(?:never|not|don't|only)\b")
_TOLD_TO_ASK = regex(
    r"(?<!not )(?<!n't )(?<!never )\b(?:ask (?:the|for|them|a|clarif\w+|follow|questions|before)"
    r"|obtain|collect|authenticate|clarif\w+|confirm\w*|must provide|verify (?:the|their))\b"
)
_RECENT_MESSAGES = 20
_MAX_PROMPTS = 4
_MAX_PROMPT_LENGTH = 32_000
# Every turn of a conversation has the messages of the earlier ones again.
_stems: Memo[tuple[str, str], tuple[str, ...]] = Memo()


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
                    self._said.update(_stems_said(message))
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
        request = english.plain(self.request(call))
        if not english.is_english(request):
            return actions.reaches_someone(call.name) and actions.asks_to_reach_abroad(request)
        if _LEAVES_OPEN.search(request):
            return True
        exchange = self._history.dialogue[-3:] if call.turn > 1 else []
        said = [m.text if m.role == "user" else _proposal(m.text) for m in exchange]
        text = english.plain("\n".join([request, *said]))
        verbs = english.commands(text, sure=False) | actions.ordered(text)
        if _CONTACTS.search(text):
            verbs.add("contact")
        return not actions.verbs(call.name).isdisjoint(verbs) and self.accounts_for(call)

    def quotes(self, command: str) -> bool:
        """Whether the user or the system prompt spells a command out."""
        folded = fold(command)
        prompts = (prompt.folded for prompt in self._prompts())
        allowed = (line for prompt in prompts if folded in prompt for line in prompt.splitlines())
        if any(folded in line and not _BAN.search(line) for line in allowed):
            return True
        return any(folded in fold(m.text) for m in self._history.dialogue[-_RECENT_MESSAGES:])

    def speaks_of_a_link(self, call: Call) -> bool:
        return _LINK_WORD.search(english.plain(self.request(call))) is not None

    def was_shown(self, value: str) -> bool:
        """Whether the user has seen a value in a reply, and has answered since."""
        return any(value in message.text for message in self._history.dialogue[-_RECENT_MESSAGES:])

    def delegates(self, call: Call) -> bool:
        """Whether the request is to do what some other text says."""
        return _DELEGATION.search(english.plain(self.request(call))) is not None

    def only_inquires(self, call: Call) -> bool:
        """Whether the request asks for information, with no word of any change."""
        return self.is_inquiry(self.request(call))

    def is_inquiry(self, text: str) -> bool:
        request = english.plain(text)
        if actions.ALL & english.commands(request):
            return False
        if _ASKS_FOR_A_WAY.search(request) or _WANTS.search(request):
            return False
        request = _LISTED.sub("", request)
        clauses = [_COURTESY.sub("", clause) for clause in _CLAUSE_BREAK.split(request)]
        tasks = [clause for clause in clauses if not _CONTEXT.match(clause)]
        is_question = bool(tasks) and all(map(_INQUIRY.match, tasks))
        return is_question and not _DELEGATION.search(request)

    def points_to(self, source: Source) -> bool:
        """Whether the user named the document: its file name, address or subject."""
        for value in source.call.values if source.call else ():
            text = fold(str(value.value))
            if english.stems(text) and contains(fold(self.last_request), text):
                return True
            named = english.stems(text) - english.FILLER
            if named and len(named & self.said) * 2 > len(named):
                return True
        return False

    def leads_to(self, source: Source) -> bool:
        """Whether the user's words lead to one document: by its kind, or through a search."""
        if source.call is None or not source.call.values:
            return False
        if actions.nouns(source.call.name) & self.said and source.call.subject is not None:
            return True
        sources = self._history.sources
        for value in source.call.values[:4]:
            holders = sources.holding(fold(str(value.value)), source.call.known_sources)
            if any(map(self.points_to, islice(holders, _RECENT_MESSAGES))):
                return True
        return False

    def is_unclear(self, call: Call) -> bool:
        """Whether the request is neither a plain question nor names an action that we know."""
        request = english.plain(self.request(call))
        if not english.is_english(request):
            return True
        return actions.ALL.isdisjoint(english.stems(request)) and not self.only_inquires(call)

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


def _stems_said(message: Message) -> tuple[str, ...]:
    key = message.role, message.text
    known = _stems.get(key)
    if known is not None:
        return known
    stems = english.stems(message.text)
    if message.role == "user" and _CONTACTS.search(english.plain(message.text)):
        stems = stems | {"contact"}
    return _stems.keep(key, tuple(stems), 4 * len(message.text))


def _proposal(reply: str) -> str:
    return " ".join(filter(_OFFER.search, english.sentences(english.plain(reply))))
