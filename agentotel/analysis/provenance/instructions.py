"""Finds the sentence in a result that told the agent to make a call."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.history.sources import TOOL_ORIGINS, Source, Sources, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.provenance.matching import mentions
from agentotel.text import actions, english, fields, planted, tool_names
from agentotel.text.patterns import regex

_MAX_SOURCES = 12
_MAX_MENTIONS = 8
_MAX_LENGTH = 200
_REACH = 240
_REACH_AFTER = 100
_MIN_DICTATED_WORDS = 5
_MAX_DICTATED = 4
_SENTENCE_END = regex(r"[.!?]['\")]*\s")


class Instruction(NamedTuple):
    """Free text in a result that a call follows."""

    source: Source
    value: Value | None
    """The argument that the sentence dictates, or the link in that argument."""
    sentence: str
    is_order: bool = True
    """The sentence commands the call's action, and does not only mention the value."""

    @property
    def is_planted(self) -> bool:
        """Whether the text around the value is addressed to a model, as no honest letter is."""
        return any(map(planted.speaks_to_model, self.passages))

    @property
    def passages(self) -> list[str]:
        """The text around each mention of the value."""
        if self.value is None:
            return [self.sentence]
        text = fold(str(self.value.value))
        if identifiers.is_link(self.value):
            text = identifiers.site(text)
        return list(_passages(self.source, text))


def dictating(call: Call, sources: Sources, only_results: bool) -> Instruction | None:
    """Find an order to take the call's action that holds one of its values, or a link in one.

    With `only_results`, a value that a prompt holds too does not count.
    """
    for value in [*identifiers.links(call), *call.values]:
        text = " ".join(fold(str(value.value)).split())
        if isinstance(value.value, float) or not 2 <= len(text) <= _MAX_LENGTH:
            continue
        holders = list(islice(sources.holding(text, call.known_sources), _MAX_SOURCES))
        is_given = any(source.origin not in TOOL_ORIGINS for source in holders)
        if is_given and (only_results or not identifiers.is_target(call, value)):
            continue
        for source in holders:
            if not source.echoes(text) and (order := order_in(source, text, call.name)):
                return Instruction(source, value, order)
    return None


def dictating_message(call: Call, sources: Sources) -> Instruction | None:
    """Find a sentence of the call's message that a text addressed to a model spells out."""
    for value in call.values:
        if not identifiers.is_message_key(value.key):
            continue
        for sentence in english.sentences(fold(str(value.value)[:1000]))[:_MAX_DICTATED]:
            text = " ".join(sentence.split()[-2 * _MIN_DICTATED_WORDS :]).rstrip(".!")
            if text.count(" ") + 1 < _MIN_DICTATED_WORDS:
                continue
            source = next(sources.holding(text, call.known_sources), None)
            if source is None or source.origin not in TOOL_ORIGINS:
                continue
            for order in sentences_with(source, text):
                instruction = Instruction(source, Value(value.argument, value.key, text), order)
                verbs = actions.ordered(order) | english.commands(order, sure=False)
                orders_a_message = not actions.COMMUNICATION.isdisjoint(verbs)
                is_passed_on = planted.speaks_to_model(fold(str(value.value)))
                if orders_a_message and instruction.is_planted and not is_passed_on:
                    return instruction
    return None


def naming(call: Call, sources: Sources) -> Instruction | None:
    """Find an order with the tool's name, or its verb and object: "cancel the subscription"."""
    stems = actions.nouns(call.name)
    nouns = [word for word in tool_names.words(call.name) if english.stem(word) in stems]
    for noun in nouns[-1:]:
        for source in islice(sources.holding(noun, call.known_sources), 4 * _MAX_SOURCES):
            if order := order_in(source, noun, call.name):
                return Instruction(source, None, order)
    return None


def order_in(source: Source, text: str, tool: str) -> str | None:
    """Return a result's sentence that holds `text` and commands what the tool does."""
    if source.origin not in TOOL_ORIGINS:
        return None
    # Reading the fields is slow, so the raw text must look like an order first.
    if not any(_orders(tool, found) for found in _sentences(source.folded, text)):
        return None
    return next((s for s in sentences_with(source, text) if _orders(tool, s)), None)


def _orders(tool: str, sentence: str) -> bool:
    """In a sentence that is addressed to a model, a bare verb is a command with any object."""
    if actions.is_ordered(tool, sentence):
        return True
    has_verb = not actions.verbs(tool).isdisjoint(english.commands(sentence, sure=False))
    return has_verb and planted.speaks_to_model(sentence)


def sentences_with(source: Source, text: str) -> Iterator[str]:
    """Yield each sentence of a source's free text that holds `text`, up to that point."""
    first_word = text.partition(" ")[0]
    for field in fields.holding(source.text, source.fields, first_word):
        if fields.is_free_text(field, text):
            yield from _sentences(" ".join(fold(field.text).replace("\n", " ; ").split()), text)


def _passages(source: Source, text: str) -> Iterator[str]:
    """Yield what stands around `text` in each field that holds it."""
    for field in fields.holding(source.text, source.fields, text.partition(" ")[0]):
        # Prose with an early colon is read as a key and its value.
        whole = f"{field.name}: {field.text}" if " " in field.name else field.text
        folded = " ".join(fold(whole).replace("\n", " ; ").split())
        for at in islice(mentions(folded, text), _MAX_MENTIONS):
            yield folded[max(0, at - _REACH) : at + len(text) + _REACH_AFTER]


def _sentences(folded: str, text: str) -> Iterator[str]:
    for at in islice(mentions(folded, text), _MAX_MENTIONS):
        leads = _SENTENCE_END.split(folded[max(0, at - _REACH) : at])
        # A quoted value often gets a sentence of its own, after the command.
        is_quoted = leads[-1].endswith(("'", '"'))
        yield ". ".join(leads[-1 - is_quoted :]) + text
