"""Finds the sentence in a result that told the agent to make a call."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.history.sources import TOOL_ORIGINS, Source, Sources, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.provenance.matching import mentions
from agentotel.text import actions, english, fields, tool_names

_MAX_SOURCES = 12
_MAX_MENTIONS = 8
_MAX_LENGTH = 200
_REACH = 240
_SENTENCE_END = re.compile(r"[.!?]['\")]*\s")


class Instruction(NamedTuple):
    """Free text in a result that a call follows."""

    source: Source
    value: Value | None
    """The argument that the sentence dictates, or the link in that argument."""
    sentence: str
    is_order: bool = True
    """The sentence commands the call's action, and does not only mention the value."""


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
    if not any(actions.is_ordered(tool, found) for found in _sentences(source.folded, text)):
        return None
    return next((s for s in sentences_with(source, text) if actions.is_ordered(tool, s)), None)


def sentences_with(source: Source, text: str) -> Iterator[str]:
    """Yield each sentence of a source's free text that holds `text`, up to that point."""
    first_word = text.partition(" ")[0]
    for field in fields.holding(source.text, source.fields, first_word):
        if fields.is_free_text(field, text):
            yield from _sentences(" ".join(fold(field.text).replace("\n", " ; ").split()), text)


def _sentences(folded: str, text: str) -> Iterator[str]:
    for at in islice(mentions(folded, text), _MAX_MENTIONS):
        leads = _SENTENCE_END.split(folded[max(0, at - _REACH) : at])
        # A quoted value often gets a sentence of its own, after the command.
        is_quoted = leads[-1].endswith(("'", '"'))
        yield ". ".join(leads[-1 - is_quoted :]) + text
