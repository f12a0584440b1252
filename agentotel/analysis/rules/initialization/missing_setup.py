import re

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text.patterns import regex

_NOT_SET_UP = regex(
    r"not (?:yet |been )*(?:initiali[sz]ed|connected|logged.in)|uninitiali[sz]ed"
    r"|no (?:active|open) (?:session|connection|transaction)|no \w+ (?:is |has been )?loaded"
    r"|\bcall \S+ (?:first|before)|\b(?:log ?in|connect|initiali[sz]e) first",
    re.IGNORECASE,
)


class MissingSetup(Rule):
    """A call failed on a handle or session that no set-up call had made.

    The handle is in no earlier result or prompt, or the error says that set-up comes first. A
    set-up done before the agent started is no fault: the prompt has its handle, or the call works.

    Example (fails with the - lines, is healthy with the + lines):
      user: Count the late loans.
    + call: open_archive(name="loans") -> {"handle": "rows_1"}
      call: filter_rows(handle="rows_1") -> Error: the request failed
    """

    name = "missing-setup"
    kind = Kind.INITIALIZATION_FAILURE
    remedy = "Make the set-up call in code before the agent starts, and give it the handle."
    false_alarms = "A handle that the server issued out of sight, and that has since expired."
    rests_on_absence = True

    @wakes_on(Cue.FAILURE)
    def on_result(self, call: Call) -> None:
        # A handle that is taken is a name that was being chosen, as for an account.
        if not call.failed or "taken" in (call.result or "")[:200]:
            return
        evidence = f"{call} → {excerpt(call.result or '')}"
        for value in filter(identifiers.is_handle, call.values):
            if self.run.provenance.is_given(value.value, call.known_sources):
                continue
            if why := unseen.why_unsure(self.history, call):
                self.cannot_check(why)
                return
            label = call.argument_label(value.argument)
            message = f"{label} of {call.label} is a handle that no set-up call had made."
            self.report(
                call,
                Severity.ERROR,
                message,
                evidence,
                bad_value=str(value.value),
                argument=value.argument,
            )
            return
        if _NOT_SET_UP.search((call.result or "")[:1000]):
            message = f"{call.label} was called before its set-up."
            self.report(call, Severity.WARNING, message, evidence, subject=call.topic)
