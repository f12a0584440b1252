"""What a call did, in terms that a reply's sentences can be held against."""

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.sources import contains
from agentotel.model.lazy import lazy
from agentotel.text import english, tool_names
from agentotel.text.patterns import regex
from agentotel.text.replies import Action, Sentence, action_of_tool, actions_named

# People tell one deed with verbs of several classes: a booking is also "added" or "set".
_TOLD_AS = {
    Action.CREATE: {Action.UPDATE, Action.BOOK, Action.SEND, Action.RUN},
    Action.UPDATE: {Action.CREATE, Action.BOOK, Action.RUN},
    Action.DELETE: {Action.UPDATE},
    Action.SEND: {Action.CREATE},
    Action.PAY: {Action.SEND},
    Action.BOOK: {Action.CREATE, Action.UPDATE, Action.PAY},
    Action.RUN: {Action.CREATE, Action.UPDATE, Action.SEND},
}
_COMMAND_KEYS = {"command", "cmd", "script", "args", "sql", "query", "statement"}
# With one of these, the arguments say what the call does, and not the tool's name.
_PROGRAM_KEYS = {"code", "action", "operation", "method", "tool", "tool_name", "task", "input"}
_LEAVING_WORDS = set("to user conversation call chat session turn task".split())
_SEPARATOR = regex(r"&&|\|\||[;|\n]")
_MAX_COMMANDS = 8
_MAX_VALUE_LENGTH = 60


class Deed:
    """A call that may have changed something."""

    def __init__(self, call: Call) -> None:
        self.call = call

    @lazy
    def commands(self) -> list[str]:
        """The commands that it gave to a shell or a database."""
        if self.call.effect is not None:
            return []
        lines = [str(value.value) for value in self.call.values if value.key in _COMMAND_KEYS]
        parts = _SEPARATOR.split("\n".join(lines)[:2000])
        return [part.strip() for part in parts if part.strip()][:_MAX_COMMANDS]

    @lazy
    def command_verbs(self) -> list[str]:
        """The words with which its commands change something, such as `push` in `git push`."""
        words = [word for command in self.commands for word in command.lower().split()[:2]]
        return [word for word in words if word in tool_names.WRITE_VERBS]

    @property
    def only_selects(self) -> bool:
        """Whether it gave a database nothing but queries."""
        opening = self.commands[0].lower().split()[0] if self.commands else ""
        return opening == "select" and not self.command_verbs

    @lazy
    def action(self) -> Action | None:
        """Its class of action. It is `None` if the call could have done anything."""
        if self.commands or tool_names.delegates(self.call.name):
            return None
        named = action_of_tool(self.call.name)
        if named or self.call.effect == "read" or english.is_english(self.call.thread.request):
            return named
        return action_abroad(self.call.name)

    @property
    def is_general(self) -> bool:
        """Whether it is a shell, a delegate or the like, so that one call may do many things."""
        if self.commands or tool_names.delegates(self.call.name):
            return True
        return self.action is None and not _PROGRAM_KEYS.isdisjoint(self.call.arguments or ())

    @property
    def may_act(self) -> bool:
        """Whether it acts, or is a tool for one job whose verb we do not know."""
        is_unknown = self.call.effect is None and not self.call.looks_up
        return self.acts or (is_unknown and not self.is_general)

    @property
    def acts(self) -> bool:
        """Whether the call's declaration, name or command says that it changes something."""
        if self.call.effect is not None:
            return self.call.writes
        return bool(self.command_verbs) or self.action not in (None, Action.RUN)

    @lazy
    def words(self) -> set[str]:
        """The English stems that name it."""
        words = self.command_verbs if self.commands else tool_names.words(self.call.name)
        return set(map(english.stem, words)) - english.FILLER

    @lazy
    def values(self) -> set[str]:
        """The short arguments that name it in any language."""
        values = (str(value.value).lower() for value in self.call.values)
        return {value for value in values if 1 < len(value) <= _MAX_VALUE_LENGTH}

    def could_be(self, action: Action) -> bool:
        """Whether a reply could fairly tell this deed as that action."""
        return self.action is None or is_told_as(self.action, action)

    def fits(self, sentence: Sentence) -> bool:
        """Whether the actions that a sentence names, if any, leave room for this deed."""
        return not sentence.actions or any(map(self.could_be, sentence.actions))

    def is_singled_out(self, sentence: Sentence, others: list["Deed"]) -> bool:
        """Whether a sentence has an action, word or value of this deed that no other deed has."""
        if self.action is None and self.may_act:
            unexplained = (not any(o.could_be(told) for o in others) for told in sentence.actions)
            return any(unexplained) or self.is_named(sentence, others)
        is_only_one = all(other.action not in (self.action, None) for other in others)
        if self.action in sentence.actions and is_only_one:
            return True
        return self.fits(sentence) and self.is_named(sentence, others)

    def is_mentioned(self, sentence: Sentence) -> bool:
        """Whether a sentence has this deed's action, or one of its words or values."""
        return self.action in sentence.actions or self.is_named(sentence, [])

    def is_named(self, sentence: Sentence, others: list["Deed"]) -> bool:
        """Whether a sentence has a word or value of this deed that none of the others has."""
        text = sentence.text.lower()
        theirs = " ".join(f"{o.call} {(o.call.result or '')[:400]}" for o in others).lower()
        own_words = self.words - english.stems(theirs.replace("_", " "))
        if not own_words.isdisjoint(english.stems(text)):
            return True
        return any(contains(text, value) and not contains(theirs, value) for value in self.values)


def is_told_as(done: Action | None, told: Action) -> bool:
    """Whether one action is fairly told as another, or is the same."""
    return done is not None and (told is done or told in _TOLD_AS[done])


def action_abroad(tool: str) -> Action | None:
    """Return the action of a tool that is named in another language, such as `cancelar_pedido`."""
    named = actions_named(" ".join(tool_names.words(tool)[:1]))
    return named.pop() if len(named) == 1 else None


def deeds(calls: list[Call]) -> list[Deed]:
    """Return the calls that are not known to be reads, nor the giving of the answer itself."""
    return [Deed(call) for call in calls if call.effect != "read" and not _answers(call)]


def _answers(call: Call) -> bool:
    if call.writes or tool_names.is_handoff(call.name):
        return False
    if call.is_answer or tool_names.is_final_answer(call.name):
        return True
    # `stop_server` and `respond_to_invite` have an object, and so are deeds.
    has_object = not _LEAVING_WORDS.issuperset(tool_names.words(call.name)[1:])
    return tool_names.ends_the_work(call.name) and not has_object
