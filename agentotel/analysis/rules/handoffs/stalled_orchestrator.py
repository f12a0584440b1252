from collections import deque
from dataclasses import dataclass

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_names
from agentotel.text.similarity import similarity

_TIMES = 3
_ALIKE = 88
_LENGTHS = range(25, 600)
"""Shorter texts are signals such as "next", and longer ones are reports."""
_RECENT = 24


@dataclass(frozen=True, slots=True)
class _Brief:
    channel: tuple[str, str | None]
    text: str


class StalledOrchestrator(Rule):
    """One agent gave the others nearly the same instruction three times, with nothing new done.

    Instructions that differ in a number, as in paging, are not the same.

    Example (fails with the - lines, is healthy with the + lines):
      call: delegate_to_billing(brief="Work out this member's late fees.") -> Hm.
      call: delegate_to_billing(brief="Work out this member's late fees!") -> One moment.
    - call: delegate_to_billing(brief="Work out this member's late fees now.") -> Well.
    + call: delegate_to_archive(brief="List this member's overdue loans.") -> None are late.
    """

    name = "stalled-orchestrator"
    kind = Kind.HANDOFF_FAILURE
    remedy = "Count the rounds without progress, and make a new plan or stop after a few."
    false_alarms = "An instruction that is meant to be repeated, such as scrolling a page."
    rests_on_absence = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._briefs: deque[_Brief] = deque(maxlen=_RECENT)
        self._speakers: set[str] = set()
        self._results: set[int] = set()

    @wakes_on(Cue.NAMED_AGENT, Cue.DELEGATION)
    def on_step(self, step: Step) -> None:
        if step.kind is StepKind.HANDOFF and step.call_id is None:
            self._instruct(step, _Brief(("handoff", step.name), step.input or ""))
        elif step.is_chat and step.agent and step.reply and not step.reply.tool_calls:
            self._speakers.add(step.agent)
            if len(self._speakers) > 1:
                self._instruct(step, _Brief(("speaker", step.agent), step.reply.text))

    @wakes_on(Cue.DELEGATION)
    def on_request(self, call: Call) -> None:
        if tool_names.delegates(call.name):
            brief = " ".join(str(value.value) for value in call.values)
            self._instruct(call, _Brief(("call", call.name), brief))

    def on_result(self, call: Call) -> None:
        if call.succeeded and not tool_names.delegates(call.name):
            if hash(call.result) not in self._results:
                self._briefs.clear()
            self._results.add(hash(call.result))

    def _instruct(self, at: Step | Call, brief: _Brief) -> None:
        if len(brief.text) not in _LENGTHS:
            return
        self._briefs.append(brief)
        if sum(_is_same(brief, earlier) for earlier in self._briefs) >= _TIMES:
            message = f"The same instruction was given {_TIMES} times, with no progress."
            self.report(at, Severity.ERROR, message, excerpt(brief.text), subject="run")


def _is_same(first: _Brief, second: _Brief) -> bool:
    if first.channel != second.channel or similarity(first.text, second.text) < _ALIKE:
        return False
    return list(filter(str.isdigit, first.text)) == list(filter(str.isdigit, second.text))
