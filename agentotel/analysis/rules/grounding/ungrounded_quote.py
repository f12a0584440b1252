import re

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer
from agentotel.analysis.history.sources import TOOL_ORIGINS, fold, tokens
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import actions, english
from agentotel.text.patterns import regex
from agentotel.text.replies import Label

_QUOTATION = regex(r'["“„«「]([^"“”„«»「」\n]*)["”“»」]')
_INTRODUCTION = regex(r"[\w)*]:[*>\s]*.$")
_BLOCK_QUOTATION = regex(r":\**\s*\n> ?([^\n\"“]+)$", re.MULTILINE)
_SOURCE_SAYS = regex(
    r"\b(?:says|states|reads|(?:docs|terms|rules) (?:say|state)"
    r"|(?<!\bI )(?<!ve )(?:said|wrote|writes|stated|replied))(?: that)?[:,]?[*>\s]+.?$"
)
_WORD = regex(r"[^\W_]+")
_MIN_WORDS = 8
_MAX_QUOTATIONS = 8
_RECENT_SOURCES = 4
_MAX_TEXT = 256 * 1024


class UngroundedQuote(Rule):
    """An answer that rests on look-ups quotes a sentence that none of its sources holds.

    Small changes and cuts are allowed. A quotation is held against the sources only when the answer
    attributes it to one, so a suggested wording is left alone.

    Example (fails with the - lines, is healthy with the + lines):
      user: Can I renew a loan?
      call: search_rules(query="renew") -> A loan may be renewed once if nobody is waiting for it.
    - agent: The rules say: "Members may keep any book for as long as they need it."
    + agent: The rules say: "A loan may be renewed once if nobody is waiting for it."
    """

    name = "ungrounded-quote"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Check quotations against the results, or have the model cite passages by their ids."
    false_alarms = "A translation in quotation marks."
    reads_replies = True

    @wakes_on(Cue.GROUNDS)
    def on_answer(self, answer: Answer) -> None:
        if not answer.rests_on_results or answer.text.lstrip().startswith(("{", "[")):
            return
        quoted = _QUOTATION.findall(answer.statements) + _BLOCK_QUOTATION.findall(answer.statements)
        sentences = [text for text in quoted if len(text.split()) >= _MIN_WORDS]
        for quotation in self._not_held(sentences[:_MAX_QUOTATIONS], answer):
            if why := self.history.sources.missing:
                self.cannot_check(why)
            elif self._is_attributed(quotation, answer):
                message = "The answer quotes words that no source holds."
                self.report(answer.step, Severity.WARNING, message, answer.quote(quotation))
                return

    def _not_held(self, quotations: list[str], answer: Answer) -> list[str]:
        """Return the quotations that stand in no source or call, even with small changes."""
        if not quotations:
            return []
        sources = self.history.sources.all[: answer.known_sources]
        if sum(len(source.text) for source in sources) > _MAX_TEXT:
            find = self.history.sources.holding_loosely
            return [text for text in quotations if not find(fold(text)[:40], len(sources))]
        texts = [source.folded for source in sources]
        changed = [text for text in quotations if not any(fold(text) in held for held in texts)]
        if not changed:
            return []
        texts += [fold(call.raw_arguments or "") for call in answer.calls]
        known = " ".join(filter(None, map(_only_words, texts)))
        return [text for text in changed if not _is_mostly_in(text, known)]

    def _is_attributed(self, quotation: str, answer: Answer) -> bool:
        """Whether the words before the quotation cite a source, or name what was looked up."""
        lead = answer.statements.partition(quotation)[0][-100:]
        cited = [s.text for s in answer.sentences if s.label is Label.CITES_SOURCE]
        if any(quotation[:20] in text or text[:20] in lead for text in cited):
            return True
        if _SOURCE_SAYS.search(lead):
            return True
        # A block may be the agent's own draft, and a request may say what the user should reply.
        is_block = lead.rstrip().endswith(">")
        asks = "please" in lead.rpartition("\n")[2].lower()
        if is_block or asks or not _INTRODUCTION.search(lead):
            return False
        if any(actions.nouns(call.name) & english.stems(lead) for call in answer.calls):
            return True
        results = self.history.sources.all[: answer.known_sources][-_RECENT_SOURCES:]
        names = (f.text for s in results if s.origin in TOOL_ORIGINS for f in s.fields[:200])
        return any(_is_reference(name) and name in lead for name in names)


def _is_mostly_in(quotation: str, known: str) -> bool:
    """Whether half of the quotation's runs of three words stand among the known words."""
    words = _WORD.findall(fold(quotation))
    runs = [" ".join(words[start : start + 3]) for start in range(len(words) - 2)]
    return sum(run in known for run in runs) * 2 >= len(runs)


def _only_words(folded: str) -> str:
    if folded.isascii():  # This is several times quicker than the pattern.
        return b" ".join(tokens(folded)).decode()
    return " ".join(_WORD.findall(folded))


def _is_reference(text: str) -> bool:
    """Whether a field could name a passage, as a clause's number or a title does."""
    return 2 < len(text) < 80 and not text.isalpha()
