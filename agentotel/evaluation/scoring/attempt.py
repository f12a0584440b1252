"""What an agent did on one trial of a task, as the engine rebuilt it."""

from agentotel.analysis.engine import MAX_STEPS, Analysis
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.sources import Origin
from agentotel.analysis.ordering.events import in_order
from agentotel.model.attribution import Basis
from agentotel.model.finding import Finding, Kind
from agentotel.model.run import Ending, Run, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.text import numbers


class Attempt:
    """A trial is one run, or one for each turn of a conversation."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = sorted(runs, key=lambda run: run.root.start)
        self._analyses = [_replayed(run) for run in self.runs]
        histories = [analysis.history for analysis in self._analyses]
        self.calls: list[Call] = [c for h in histories for c in h.calls if not c.context]
        self.findings: list[Finding] = [f for run in self.runs for f in run.findings]
        self.answer: Answer | None = histories[-1].answer or self._reply_before_goodbye()
        self.replies = [
            step.reply.text for run in self.runs for step in run.steps if step.reply
        ] + ([self.answer.text] if self.answer else [])
        self.sources = [
            s for h in histories for s in h.sources.all if s.origin is not Origin.SCHEMA
        ]
        self.can_trace = not any(history.sources.missing for history in histories)
        """Everything that the agent read is in the recording."""

    @property
    def unchecked_reason(self) -> UncheckedReason | None:
        """Why the attempt cannot be compared with anything."""
        for run, analysis in zip(self.runs, self._analyses, strict=True):
            if len(run.steps) > MAX_STEPS:
                return UncheckedReason.LIMIT
            if run.ending is Ending.INCOMPLETE:
                return UncheckedReason.INCOMPLETE
            if analysis.history.no_content:
                return UncheckedReason.NO_CONTENT
        return None

    def run_with(self, step: Step | None) -> Run:
        """Return the turn that holds a step, or else the last turn."""
        wanted = step and (step.trace_id, step.span_id)
        for run in self.runs:
            if any((own.trace_id, own.span_id) == wanted for own in run.steps):
                return run
        return self.runs[-1]

    def unsupported(self) -> list[str]:
        """The answer's ids and figures that the engine's rules found no source for."""
        answer = self.answer
        flagged = {f.span_id for f in self.findings if f.kind is Kind.UNGROUNDED_ANSWER}
        if answer is None or answer.step.span_id not in flagged:
            return []
        traced = self._analyses[-1].attributions.of_answer()
        return [entry.value for entry in traced if entry.basis is Basis.NOWHERE]

    def has_read(self, fact: str) -> bool:
        """Whether any prompt or result holds a fact, or adds up to it."""
        for analysis in self._analyses:
            provenance, seen = analysis.provenance, len(analysis.history.sources)
            lineages = [provenance.trace(fact, seen)]
            lineages += provenance.of_figures(numbers.amounts(fact), fact, seen).values()
            if any(lineage.basis is not Basis.NOWHERE for lineage in lineages):
                return True
        return False

    def _reply_before_goodbye(self) -> Answer | None:
        """The engine knows a last word only when a model call ends the run's last thread."""
        history = self._analyses[-1].history
        step = history.last_chat
        if not step or not step.reply or step.reply.tool_calls or step.error:
            return None
        return Answer(step, step.reply.text, "", history.calls, len(history.sources), 0, True)


def _replayed(run: Run) -> Analysis:
    analysis = Analysis(rules=())
    for begins, step in in_order([s for s in run.steps if s.kind is not StepKind.OTHER], None):
        (analysis.begin if begins else analysis.add)(step)
    analysis.history.root = run.root if run.ending is Ending.FINISHED else None
    analysis.close(run.id, run.root, Ending.FINISHED)
    return analysis
