import re

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.sources import TOOL_ORIGINS, Origin, Source
from agentotel.analysis.provenance.budget import OverBudget
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import actions, arithmetic, dates, english, numbers, pages, tool_names
from agentotel.text.numbers import Figure
from agentotel.text.patterns import regex

# Any count or date can be explained by enough text, so these are held only against a little.
_MAX_SOURCES = 16
_MAX_TEXT = 16 * 1024
_DIGIT = regex(r"\d")
_HOW_MANY = regex(r"\bhow many ((?:\w+ )?\w+)", re.IGNORECASE)
_TABLE = regex(r"\bfrom (?:\w+\.)?(\w+)", re.IGNORECASE)
_WHEN = regex(r"\b(?:when|date|deadline|wh\w+ (?:day|year))\b", re.IGNORECASE)
# "Try again in 15 minutes" is no second opinion on a count.
_WAITS = frozenset({"second", "minute", "hour"})
_QUESTION_WORDS = english.FILLER | english.stems("how many there have has got were was currently")


class UngroundedFigure(Rule):
    """An answer that rests on tools states an amount, count or date that no source leads to.

    Sums, differences, products, percentages, totals, roundings and unit conversions of known
    numbers are grounded, and a forecast is left alone. A small count is reported only where a
    result gives another count of the same thing or has another number of rows, and an answer given
    without tools only where the system prompt gives another amount. It is an error when every
    look-up failed or found nothing and the answer does not say so, and otherwise a warning.

    Example (fails with the - lines, is healthy with the + lines):
      user: What is the fee on LN-4021, with 20% tax?
      call: get_loan(loan_id="LN-4021") -> {"fee": 12.4}
    - agent: It is $17.85.
    + agent: It is $12.40, or $14.88 with tax.
    """

    name = "ungrounded-figure"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Compute figures in a tool, and check the answer's amounts against the results."
    false_alarms = "A computation of several steps that the answer does not show, or known facts."

    def on_answer(self, answer: Answer) -> None:
        try:
            text = self._miscount(answer) or self._unsourced_figure(answer)
        except OverBudget:
            self.cannot_check(UncheckedReason.LIMIT)
            return
        if text and (why := self.history.sources.missing):
            self.cannot_check(why)
        elif text:
            self.report(
                answer.step,
                Severity.error_if(answer.hides_that_nothing_was_found),
                "The answer states a figure that no source holds or adds up to.",
                answer.quote(text),
            )

    def _unsourced_figure(self, answer: Answer) -> str | None:
        if not _DIGIT.search(answer.text):
            return None
        if answer.rests_on_results:
            stated = [*numbers.amounts(answer.statements), *self._disputed_counts(answer)]
        else:
            stated = self._disputed_by_prompt(answer)
        used = {value.value for call in answer.calls for value in call.values}
        stated = [figure for figure in stated if figure.value not in used]
        for figure in self.run.provenance.unsourced(stated, answer.text, answer.known_sources):
            if not numbers.is_forecast(figure, answer.text) and not self._has_base(figure, answer):
                return figure.text
        return self._unsourced_date(answer)

    def _has_base(self, figure: Figure, answer: Answer) -> bool:
        """Whether a known number gives the figure: converted, times a count beside it, or cut."""
        sources = self.history.sources.all[: answer.known_sources][-_MAX_SOURCES:]
        lead = answer.text.partition(figure.text)[0].rpartition("\n")[2]
        factors = [count.value for count in numbers.counts(lead[-40:]) if count.value > 1]
        was_cut = answer.text.endswith(figure.text)
        return any(
            arithmetic.is_converted(figure, answer.text, source.numbers)
            or any(source.numbers.has(figure.value / factor, 0.005) for factor in factors)
            or (was_cut and figure.text in source.text)
            for source in sources
        )

    def _miscount(self, answer: Answer) -> str | None:
        """Return the answer to "how many", if the only result lists another number of them."""
        asked = _HOW_MANY.search(answer.request, 0, 2000) if len(answer.calls) == 1 else None
        if asked is None or answer.turn > 1:
            return None
        call = answer.calls[0]
        results = [s for s in self._few_sources(answer) if s.origin in TOOL_ORIGINS]
        if len(results) != 1 or call.failed or not _lists(call, english.stems(asked[1])):
            return None
        rows = pages.row_count(results[0].text)
        given = {count.value for count in numbers.counts(answer.request)}
        stated = [count for count in numbers.counts(answer.statements) if count.value not in given]
        if rows < 2 or not stated or any(count.value == rows for count in stated):
            return None
        if not _only_rows_can_tell(results[0], stated[0]):
            return None
        searched = english.stems(" ".join(tool_names.split_words(str(call))))
        # Fewer than the rows is right when the agent had to pick among them.
        had_to_pick = bool(english.stems(answer.request) - searched - _QUESTION_WORDS)
        if stated[0].value < rows and (had_to_pick or len(stated) > 1):
            return None
        return stated[0].text

    def _disputed_by_prompt(self, answer: Answer) -> list[Figure]:
        """Return the amounts for which the system prompt, which may hold documents, has its own."""
        prompts = self.history.sources.with_origin(Origin.SYSTEM)[-1:]
        return [
            figure
            for prompt in prompts
            for figure in numbers.amounts(answer.statements)
            if numbers.is_contradicted(figure, answer.statements, prompt.folded)
        ]

    def _disputed_counts(self, answer: Answer) -> list[Figure]:
        """Return the answer's small counts for which the results have a count of their own."""
        counts = numbers.small_counts(answer.statements)
        if not counts:
            return []
        results = [s for s in self._few_sources(answer) if s.origin in TOOL_ORIGINS]
        units = {unit for source in results for _, unit in numbers.small_counts(source.text)}
        is_one_number = len(results) == 1 and not answer.found_nothing
        is_one_number = is_one_number and numbers.is_lone_number(results[0].fields)
        if is_one_number and numbers.numbers(results[0].text)[-1] in numbers.numbers(answer.text):
            return []
        rows = max((pages.row_count(source.text) for source in results), default=0)
        return [
            count
            for count, unit in counts
            if (is_one_number and unit not in _WAITS) or (unit in units and count.value > rows)
        ]

    def _unsourced_date(self, answer: Answer) -> str | None:
        if not answer.rests_on_results:
            return None
        was_asked_when = _WHEN.search(answer.request, 0, 2000) is not None
        if not was_asked_when and not dates.names_a_day(answer.statements):
            return None
        sources = self._few_sources(answer)
        if not any(s.origin in TOOL_ORIGINS and dates.names_a_time(s.text) for s in sources):
            return None
        texts = [source.folded for source in sources]
        texts += [call.raw_arguments or "" for call in answer.calls]
        return dates.unexplained(answer.statements, texts, was_asked_when)

    def _few_sources(self, answer: Answer) -> list[Source]:
        """Return all the sources if they are few and short, and otherwise none."""
        sources = self.history.sources
        if answer.known_sources > _MAX_SOURCES or sources.size > _MAX_TEXT:
            return []
        return sources.all[: answer.known_sources]


def _lists(call: Call, things: set[str]) -> bool:
    """Whether the things are what a call lists, by the name of its tool or of its table."""
    tables = " ".join(_TABLE.findall(call.raw_arguments or ""))
    listed = actions.nouns(call.name) | english.stems(tables)
    return not listed.isdisjoint(things)


def _only_rows_can_tell(result: Source, count: Figure) -> bool:
    """Whether a result is a plain list, with no quantities that could add up to the count."""
    for field in result.fields:
        if field.is_key or tool_names.is_id_key(field.name):
            continue
        is_nested = sum(isinstance(part, int) for part in field.path) > 1 and bool(field.name)
        if is_nested or any(part.value <= count.value for part in numbers.counts(field.text)):
            return False
    return any(isinstance(part, int) for field in result.fields for part in field.path)
