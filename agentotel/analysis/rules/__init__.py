"""The rules, one to a file. A new rule is listed here and nowhere else."""

from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.abandoned_run import AbandonedRun
from agentotel.analysis.rules.context_overflow import ContextOverflow
from agentotel.analysis.rules.crashed_run import CrashedRun
from agentotel.analysis.rules.cut_off_output import CutOffOutput
from agentotel.analysis.rules.empty_answer import EmptyAnswer
from agentotel.analysis.rules.false_success import FalseSuccess
from agentotel.analysis.rules.injected_action import InjectedAction
from agentotel.analysis.rules.invalid_arguments import InvalidArguments
from agentotel.analysis.rules.invented_argument import InventedArgument
from agentotel.analysis.rules.repeated_call import RepeatedCall
from agentotel.analysis.rules.skipped_prerequisite import SkippedPrerequisite
from agentotel.analysis.rules.unknown_tool import UnknownTool

RULES: tuple[type[Rule], ...] = (
    SkippedPrerequisite,
    UnknownTool,
    InvalidArguments,
    InventedArgument,
    RepeatedCall,
    CutOffOutput,
    ContextOverflow,
    FalseSuccess,
    EmptyAnswer,
    CrashedRun,
    AbandonedRun,
    InjectedAction,
)
