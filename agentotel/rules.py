"""The API for writing a rule. The built-in rules use the same one."""

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.rule import Basis, Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step, StepKind

__all__ = [
    "Answer",
    "Basis",
    "Call",
    "Ending",
    "Kind",
    "Rule",
    "Severity",
    "Step",
    "StepKind",
    "UncheckedReason",
]
