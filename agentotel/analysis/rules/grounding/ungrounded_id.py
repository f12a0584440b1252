from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity


class UngroundedId(Rule):
    """An answer that rests on tools states an id or address that none of its sources holds.

    Examples and the code in an answer are left alone, and so are answers given from memory.

    Example (fails with the - lines, is healthy with the + lines):
      user: Cancel loan LN-4021.
      call: cancel_loan(loan_id="LN-4021") -> {"reference": "CX-10577"}
    - agent: Done. Your reference is CX-99120.
    + agent: Done. Your reference is CX-10577.
    """

    name = "ungrounded-id"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Check the ids in an answer against the results, or fill them in from code."
    false_alarms = "Public names that the model knows by heart, such as a part number."

    @wakes_on(Cue.GROUNDS)
    def on_answer(self, answer: Answer) -> None:
        if not answer.rests_on_results:
            return
        for text in identifiers.in_text(answer.statements):
            if self.run.provenance.is_known(text, answer.known_sources):
                continue
            if why := self.history.sources.missing:
                self.cannot_check(why)
            elif not any(text in (call.raw_arguments or "") for call in answer.calls):
                self.report(
                    answer.step,
                    Severity.error_if(identifiers.is_presented_as_id(text, answer.text)),
                    "The answer states an id or address that no source holds.",
                    answer.quote(text),
                )
                return
