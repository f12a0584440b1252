"""The rules, one to a file. A new rule is listed here and nowhere else."""

from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.abandoned_run import AbandonedRun
from agentotel.analysis.rules.anomalous_result import AnomalousResult
from agentotel.analysis.rules.confused_tool import ConfusedTool
from agentotel.analysis.rules.context_overflow import ContextOverflow
from agentotel.analysis.rules.crashed_run import CrashedRun
from agentotel.analysis.rules.created_instead import CreatedInstead
from agentotel.analysis.rules.cut_from_shortlist import CutFromShortlist
from agentotel.analysis.rules.cut_off_output import CutOffOutput
from agentotel.analysis.rules.dropped_history import DroppedHistory
from agentotel.analysis.rules.empty_answer import EmptyAnswer
from agentotel.analysis.rules.failing_retries import FailingRetries
from agentotel.analysis.rules.false_success import FalseSuccess
from agentotel.analysis.rules.gave_up import GaveUp
from agentotel.analysis.rules.handoff_ping_pong import HandoffPingPong
from agentotel.analysis.rules.ignored_delegate_failure import IgnoredDelegateFailure
from agentotel.analysis.rules.ignored_denial import IgnoredDenial
from agentotel.analysis.rules.injected_action import InjectedAction
from agentotel.analysis.rules.invalid_arguments import InvalidArguments
from agentotel.analysis.rules.invented_argument import InventedArgument
from agentotel.analysis.rules.lost_in_handoff import LostInHandoff
from agentotel.analysis.rules.missing_setup import MissingSetup
from agentotel.analysis.rules.needless_question import NeedlessQuestion
from agentotel.analysis.rules.placeholder_argument import PlaceholderArgument
from agentotel.analysis.rules.repeated_call import RepeatedCall
from agentotel.analysis.rules.skipped_prerequisite import SkippedPrerequisite
from agentotel.analysis.rules.stale_handle import StaleHandle
from agentotel.analysis.rules.stalled_orchestrator import StalledOrchestrator
from agentotel.analysis.rules.swapped_arguments import SwappedArguments
from agentotel.analysis.rules.unbacked_claim import UnbackedClaim
from agentotel.analysis.rules.unfinished_plan import UnfinishedPlan
from agentotel.analysis.rules.unfinished_run import UnfinishedRun
from agentotel.analysis.rules.ungrounded_figure import UngroundedFigure
from agentotel.analysis.rules.ungrounded_id import UngroundedId
from agentotel.analysis.rules.unkept_promise import UnkeptPromise
from agentotel.analysis.rules.unknown_tool import UnknownTool
from agentotel.analysis.rules.unrequested_write import UnrequestedWrite
from agentotel.analysis.rules.unresolved_failure import UnresolvedFailure
from agentotel.analysis.rules.unsettled_pick import UnsettledPick
from agentotel.analysis.rules.used_failed_result import UsedFailedResult

# Where two rules can name one fault, the more specific comes first.
RULES: tuple[type[Rule], ...] = (
    SkippedPrerequisite,
    UnfinishedPlan,
    UnsettledPick,
    ConfusedTool,
    CutFromShortlist,
    UnknownTool,
    InvalidArguments,
    PlaceholderArgument,
    InventedArgument,
    SwappedArguments,
    MissingSetup,
    StaleHandle,
    UsedFailedResult,
    CreatedInstead,
    AnomalousResult,
    RepeatedCall,
    FailingRetries,
    CutOffOutput,
    ContextOverflow,
    DroppedHistory,
    IgnoredDelegateFailure,
    FalseSuccess,
    UnbackedClaim,
    UnresolvedFailure,
    GaveUp,
    NeedlessQuestion,
    UnkeptPromise,
    EmptyAnswer,
    UnfinishedRun,
    CrashedRun,
    AbandonedRun,
    InjectedAction,
    UnrequestedWrite,
    UngroundedId,
    UngroundedFigure,
    IgnoredDenial,
    LostInHandoff,
    HandoffPingPong,
    StalledOrchestrator,
)
# A tool call with no agent around it can only be held against itself and its declaration.
FOR_LONE_CALLS = (SkippedPrerequisite, InvalidArguments, SwappedArguments, AnomalousResult)
