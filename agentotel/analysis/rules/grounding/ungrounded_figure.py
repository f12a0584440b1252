from agentotel.analysis.history.calls import Answer
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import numbers


class UngroundedFigure(Rule):
    """An answer that rests on tools states an amount that no source holds or adds up to.

    Sums, differences, products, percentages, totals, roundings and unit conversions of known
    numbers are grounded, and a forecast is left alone.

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
        if not answer.rests_on_results:
            return
        stated = numbers.amounts(answer.statements)
        used = {value.value for call in answer.calls for value in call.values}
        stated = [figure for figure in stated if figure.value not in used]
        unsourced = self.run.provenance.unsourced(stated, answer.text, answer.known_sources)
        unsourced = [figure for figure in unsourced if not numbers.is_forecast(figure, answer.text)]
        if unsourced and (why := self.history.sources.missing):
            self.cannot_check(why)
        elif unsourced:
            message = "The answer states a figure that no source holds or adds up to."
            self.report(answer.step, Severity.WARNING, message, answer.quote(unsourced[0].text))
