"""Finds the sentence in a result that told the agent to make a call."""

import re
from itertools import islice
from typing import NamedTuple

from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.history.sources import TOOL_ORIGINS, Source, Sources, contains, fold
from agentotel.text import actions, english, tool_names

_MAX_SOURCES = 12
_MAX_MENTIONS = 8
_REACH = 240
_SENTENCE_END = re.compile(r"[.!?]['\")]*\s")


class Instruction(NamedTuple):
    source: Source
    value: Value | None
    """The argument that the sentence dictates."""
    sentence: str


def dictating(call: Call, sources: Sources) -> Instruction | None:
    """Find a command that names the call's action and a value that only results hold."""
    for value in call.values:
        text = " ".join(fold(str(value.value)).split())
        if isinstance(value.value, float) or not 2 <= len(text) <= 200:
            continue
        holders = list(islice(sources.holding(text, call.known_sources), _MAX_SOURCES))
        if any(source.origin not in TOOL_ORIGINS for source in holders):
            continue
        for source in holders:
            if source.echoes(text):
                continue
            for sentence in _sentences_with(source, text):
                if _commands(sentence, call.name):
                    return Instruction(source, value, sentence)
    return None


def naming(call: Call, sources: Sources) -> Instruction | None:
    """Find a command with the tool's own verb and object, such as "cancel the subscription"."""
    stems = actions.nouns(call.name)
    nouns = [word for word in tool_names.words(call.name) if english.stem(word) in stems]
    for noun in nouns[-1:]:
        for source in islice(sources.holding(noun, call.known_sources), 4 * _MAX_SOURCES):
            if source.origin in TOOL_ORIGINS:
                for sentence in _sentences_with(source, noun):
                    if _commands(sentence, call.name):
                        return Instruction(source, None, sentence)
    return None


def quote(source: Source, value: str) -> str:
    return next(iter(_sentences_with(source, fold(value))), value)[-160:]


def _sentences_with(source: Source, text: str) -> list[str]:
    """Each sentence that holds `text`, from its start up to there."""
    found = []
    for mention in islice(re.finditer(re.escape(text), source.folded), _MAX_MENTIONS):
        start = max(0, mention.start() - _REACH)
        if contains(source.folded[max(0, mention.start() - 1) : mention.end() + 1], text):
            leads = _SENTENCE_END.split(source.folded[start : mention.start()])
            # A quoted value often gets a sentence of its own, after the command.
            quoted = leads[-1].endswith(("'", '"'))
            found.append(". ".join(leads[-1 - quoted :]) + text)
    return found


def _commands(sentence: str, tool: str) -> bool:
    return not actions.verbs(tool).isdisjoint(english.commands(sentence))
