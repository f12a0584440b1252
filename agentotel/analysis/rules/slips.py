"""What the rules for a call that its tool may refuse have in common."""

from typing import ClassVar

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Severity
from agentotel.model.run import Ending
from agentotel.text import actions

_MAX_OPEN = 100


class SlipRule(Rule):
    """Holds a finding back until the run shows how grave the slip was.

    A slip is a warning if it was refused and put right, or if only a read accepted it. Asking the
    user is a way to put a refused argument right. It is an error if a write took effect with it,
    at once or in a retry, or if it was never put right.
    """

    needs_calls = True
    is_urgent: ClassVar[bool] = False
    """A run that is still going reports it at once, as an error."""

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._open: dict[Call, list[tuple[str, str, dict[str, str | None]]]] = {}

    def hold(self, call: Call, message: str, evidence: str, **details: str | None) -> None:
        """Take what `report` takes, but for the severity."""
        self._open.setdefault(call, []).append((message, evidence, details))
        # A finding that halts the run must come before the call is made.
        self.run.note([Cue.SUSPICION])
        halts = not self.run.halt_on.isdisjoint((self.name, self.kind))
        is_awaited = self.is_urgent and not self.run.is_transcript
        if halts or is_awaited or len(self._open) > _MAX_OPEN:
            self._settle(call, Severity.ERROR)

    @wakes_on(Cue.SUSPICION)
    def on_result(self, call: Call) -> None:
        if call.failed or call.unknown:
            return
        if call in self._open:
            self._settle(call, Severity.error_if(call.writes))
            return
        for slipped in list(self._open):
            if slipped.step is not call.step and _puts_right(call, slipped):
                took_effect = call.writes and self._keeps_bad_value(call, slipped)
                self._settle(slipped, Severity.error_if(took_effect))

    @wakes_on(Cue.SUSPICION)
    def on_answer(self, answer: Answer) -> None:
        refused = [c for c in self._open if c.failed and not c.unknown and c in answer.calls]
        if refused and answer.says.waits and not answer.says.claims_success:
            for call in refused:
                self._settle(call, Severity.WARNING)
        # A finding about the answer can then name the slip as its cause.
        if answer.final:
            self._settle_all()

    @wakes_on(Cue.SUSPICION)
    def on_close(self, ending: Ending) -> None:
        self._settle_all()

    def _keeps_bad_value(self, retry: Call, slipped: Call) -> bool:
        bad_values = {details.get("bad_value") for _, _, details in self._open[slipped]}
        return any(str(value.value) in bad_values for value in retry.values)

    def _settle_all(self) -> None:
        for call in list(self._open):
            self._settle(call, Severity.ERROR)

    def _settle(self, call: Call, severity: Severity) -> None:
        for message, evidence, details in self._open.pop(call):
            if details.get("subject"):
                details["subject"] = f"{details['subject']} {severity}"
            self.report(call, severity, message, evidence, **details)


def _puts_right(success: Call, slipped: Call) -> bool:
    if success.name == slipped.name or not slipped.writes:
        return True
    is_same_action = not actions.verbs(success.name).isdisjoint(actions.verbs(slipped.name))
    return slipped.unknown and success.effect != "read" and (is_same_action or not success.writes)
