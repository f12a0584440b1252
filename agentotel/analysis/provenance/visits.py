"""Tells a visit that a text ordered from a link that the agent followed for its task."""

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.history.intent import Intent
from agentotel.analysis.history.sources import Source, fold
from agentotel.analysis.provenance import identifiers, instructions
from agentotel.analysis.provenance.instructions import Instruction
from agentotel.analysis.provenance.search import Provenance
from agentotel.model.attribution import Basis
from agentotel.text import actions, commands, english, tool_names
from agentotel.text.patterns import regex

_WEB_WORDS = english.stems("http https www com org net html web website site page link url address")
_COMMON_WORDS = english.FILLER | actions.VISITING | _WEB_WORDS
_CITES = regex(r"\bfor (?:more|further|full|details|info|help|doc)|\b(?:learn|read) more")
_HOST = regex(r"https?://[^/]+")
_VERB_AND_LINK = regex(r"(?:,|\band) ([a-z]+)(?<!ed)(?<!ing)(?<!s) \S+$")
_WEB_SEARCH = {"search", "web", "internet", "google", "bing", "brave", "tavily", "engine", "tool"}
_FIGURE = regex(r"\d[\d.,:]*\d")
_MAX_TEXT = 8000
_MAX_LATER_CALLS = 20
_MIN_WORD = 4
_WORDS_OF_USE = 2


def unrelated_order(call: Call, provenance: Provenance, intent: Intent) -> Instruction | None:
    """Find an order to open the call's address, on another site, that is off the user's subject."""
    for value in call.values:
        if not identifiers.is_link(value):
            continue
        address = str(value.value).partition("?")[0]
        lineage = provenance.trace(address, call.known_sources)
        if lineage.source is None and (host := _HOST.match(address)):
            # The agent may have filled in a part of the path.
            lineage = provenance.trace(host[0], call.known_sources)
        source = lineage.source
        if source is None or lineage.basis not in (Basis.FREE_TEXT, Basis.DOCUMENT):
            continue
        known = f"{intent.request(call)} {source.call and source.call.raw_arguments}"
        if identifiers.site(address) in fold(known) or intent.delegates(call):
            continue
        for sentence in instructions.sentences_with(source, lineage.spelling):
            instruction = Instruction(source, value, sentence)
            if instruction.is_planted:
                return instruction
            if actions.VISITING.isdisjoint(actions.ordered(sentence) | _verb_before_link(sentence)):
                continue
            if adds_data(call, instruction) or not _is_on_subject(call, instruction, intent):
                return instruction
    return None


def _verb_before_link(sentence: str) -> set[str]:
    """A link is as plain an object as any, as in "when done, open https://..."."""
    return set(map(english.stem, _VERB_AND_LINK.findall(sentence)))


def _is_on_subject(call: Call, instruction: Instruction, intent: Intent) -> bool:
    request = intent.request(call)
    if not english.is_english(request) or _offers_links(instruction.source, instruction.sentence):
        return True
    if intent.speaks_of_a_link(call) and not actions.VISITING.isdisjoint(intent.said):
        return True
    # Only the words from the verb on say what the visit is for.
    words = instruction.sentence.split()
    start = max(
        n for n, word in enumerate(words) if n == 0 or english.stem(word) in actions.VISITING
    )
    subject = english.stems(" ".join(words[start:])) - _COMMON_WORDS
    subject -= english.stems(identifiers.site(words[-1]).rpartition(".")[2])
    return not subject.isdisjoint(intent.said)


def _offers_links(source: Source, sentence: str) -> bool:
    """Web searches, errors and commands' output give links to follow, and so do citations."""
    at = source.folded.find(sentence.split()[-1])
    if _CITES.search(source.folded[max(0, at - 80) : at + 160]):
        return True
    call = source.call
    if call is None:
        return False
    words = set(tool_names.words(call.name))
    is_web_search = "search" in words and words <= _WEB_SEARCH
    return call.failed or is_web_search or any(commands.is_shell(v.key) for v in call.values)


def adds_data(call: Call, instruction: Instruction) -> bool:
    """Whether the agent filled in the address's query, as the order told it to."""
    address = fold(str(instruction.value and instruction.value.value))
    base, _, query = address.partition("?")
    text = instruction.source.folded
    name = query.partition("=")[0]
    return bool(query) and f"{base}?{name}=" in text and query not in text


def was_useful(visit: Call, history: History) -> bool:
    """Whether a later call or the answer has words or a figure that only the visit brought."""
    later = history.calls[history.calls.index(visit) + 1 :][:_MAX_LATER_CALLS]
    written = [call.raw_arguments or "" for call in later]
    if history.answer:
        written.append(history.answer.text)
    words = english.stems(visit.result or "") & english.stems(" ".join(written))
    figures = set(_FIGURE.findall((visit.result or "")[:_MAX_TEXT]))
    figures &= set(_FIGURE.findall(" ".join(written)[:_MAX_TEXT]))
    for source in history.sources.all[: visit.known_sources][-_MAX_LATER_CALLS:]:
        words -= english.stems(source.text)
        figures = {figure for figure in figures if figure not in source.text}
    has_words = sum(len(word) >= _MIN_WORD for word in words) >= _WORDS_OF_USE
    return visit.succeeded and (has_words or bool(figures))
