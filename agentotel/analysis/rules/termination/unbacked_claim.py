from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import actions, english, tool_names

_UNSEEN_CALLS = (UncheckedReason.REMOTE_HISTORY, UncheckedReason.INCOMPLETE, UncheckedReason.LIMIT)


class UnbackedClaim(Rule):
    """The answer says that it did what an offered tool does, and no write was ever called.

    Example (fails with the - lines, is healthy with the + lines):
      tools: cancel_loan(loan_id)
      user: Cancel loan LN-4021.
    + call: cancel_loan(loan_id="LN-4021") -> ok
      agent: I have cancelled the loan.
    """

    name = "unbacked-claim"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Build the confirmation from the tool's result, not from the model's own words."
    false_alarms = "The application acts on the answer itself, with no tool call."
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        if not answer.step.tools or self.history.may_have_written:
            return
        writes = [s.name for s in answer.step.tools if tool_names.effect(s.name, s) == "write"]
        if not writes or not self.can_read(answer):
            return
        # After a look-up, "has been cancelled" may report what the look-up found.
        for verb, sentence in answer.says.deeds(passive=not self.history.calls):
            said = english.stems(sentence)
            asked = english.stems(answer.request)
            for tool in writes:
                if _is_its_deed(english.stem(verb), tool, said, asked):
                    self._report(answer, tool, sentence)

    def _report(self, answer: Answer, tool: str, sentence: str) -> None:
        if (why := self.history.sources.missing) in _UNSEEN_CALLS:
            self.cannot_check(why)
        else:
            message = f"The answer reports an action, but `{tool}` was never called."
            self.report(answer.step, Severity.ERROR, message, excerpt(sentence), tool=tool)


def _is_its_deed(verb: str, tool: str, said: set[str], asked: set[str]) -> bool:
    own = english.stem(tool_names.verb(tool) or "")
    nouns = actions.nouns(tool)
    if not (actions.is_named(tool, said) and actions.is_named(tool, asked)):
        return False
    # In the user's own word, with the tool's whole object: "added a calendar event".
    is_synonym = verb in asked and verb in actions.verbs(tool) and bool(nouns) and nouns <= said
    is_done_as_a_noun = verb == "mak" and own in said and own in asked  # "made a reservation"
    return verb in (own, *nouns) or is_synonym or is_done_as_a_noun
