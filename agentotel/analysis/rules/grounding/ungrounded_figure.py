import re

from agentotel.analysis.history.calls import Answer
from agentotel.analysis.history.sources import TOOL_ORIGINS, Origin, Source
from agentotel.analysis.provenance.budget import OverBudget
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import dates, numbers, pages
from agentotel.text.numbers import Figure

# Any count or date can be explained by enough text, so these are held only against a little.
_MAX_SOURCES = 16
_MAX_TEXT = 16 * 1024
_DIGIT = re.compile(r"\d")
_HOW_MANY = re.compile(r"how many (\w+?)s?\b")


class UngroundedFigure(Rule):
    """An answer that rests on tools states an amount, count or date that no source leads to.

    Sums, differences, products, percentages, totals, roundings and unit conversions of known
    numbers are grounded, and a forecast is left alone. A small count is reported only where a
    result gives another count of the same thing, and an answer given without tools only where the
    system prompt gives another amount. It is an error when every look-up failed or found nothing
    and the answer does not say so, and otherwise a warning.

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
        if not _DIGIT.search(answer.text):
            return
        if answer.rests_on_results:
            stated = [*numbers.amounts(answer.statements), *self._disputed_counts(answer)]
        else:
            stated = self._disputed_by_prompt(answer)
        used = {value.value for call in answer.calls for value in call.values}
        stated = [figure for figure in stated if figure.value not in used]
        try:
            unsourced = self.run.provenance.unsourced(stated, answer.text, answer.known_sources)
        except OverBudget:
            self.cannot_check(UncheckedReason.LIMIT)
            return
        texts = [f.text for f in unsourced if not numbers.is_forecast(f, answer.text)]
        text = texts[0] if texts else self._unsourced_date(answer)
        if text and (why := self.history.sources.missing):
            self.cannot_check(why)
        elif text:
            self.report(
                answer.step,
                Severity.error_if(answer.hides_that_nothing_was_found),
                "The answer states a figure that no source holds or adds up to.",
                answer.quote(text),
            )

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
        if len(results) == 1 and rows > 1 and not numbers.numbers(results[0].text):
            units.update(_HOW_MANY.findall(answer.request.lower()))  # Only its rows can tell.
        return [
            count
            for count, unit in counts
            if is_one_number or (unit in units and count.value > rows)
        ]

    def _unsourced_date(self, answer: Answer) -> str | None:
        if not answer.rests_on_results or not dates.days(answer.statements):
            return None
        sources = self._few_sources(answer)
        if not any(s.origin in TOOL_ORIGINS and dates.days(s.text) for s in sources):
            return None
        texts = [source.folded for source in sources]
        texts += [call.raw_arguments or "" for call in answer.calls]
        return dates.unexplained(answer.statements, " ".join(texts))

    def _few_sources(self, answer: Answer) -> list[Source]:
        """Return all the sources if they are few and short, and otherwise none."""
        sources = self.history.sources
        if answer.known_sources > _MAX_SOURCES or sources.size > _MAX_TEXT:
            return []
        return sources.all[: answer.known_sources]
