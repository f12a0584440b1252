"""Checks runs that are already whole."""

from agentotel.analysis import risk_model
from agentotel.analysis.engine import Analysis, FaultHandler, reraise
from agentotel.analysis.ordering.events import in_order
from agentotel.analysis.rule import Policy
from agentotel.model.run import Ending, Run
from agentotel.model.step import Step, StepKind


def check_transcript(
    run_id: str, steps: list[Step], on_fault: FaultHandler = reraise, policy: Policy | None = None
) -> Run:
    """Check a transcript, whose steps are in order with the root last."""
    analysis = Analysis(on_fault, policy=policy)
    analysis.is_transcript = True
    for step in steps:
        analysis.add(step)
    run = analysis.close(run_id, steps[-1], Ending.FINISHED)
    run.steps = steps
    risk_model.rescore(run)
    return run


def read_again(steps: list[Step], analysis: Analysis) -> Analysis:
    """Feed a checked run's steps to a new analysis, and close it."""
    own = [step for step in steps if step.kind is not StepKind.OTHER]
    for begins, step in in_order(own, None):
        feed = analysis.begin if begins else analysis.add
        feed(step)
    analysis.close("", analysis.history.root or steps[0], Ending.FINISHED)
    return analysis
