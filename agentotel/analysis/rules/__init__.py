"""The rules, one to a file. Importing a rule here is all that registers it."""
# ruff: noqa: F401

from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.accumulation.anomalous_result import AnomalousResult
from agentotel.analysis.rules.accumulation.created_instead import CreatedInstead
from agentotel.analysis.rules.accumulation.used_failed_result import UsedFailedResult
from agentotel.analysis.rules.confusion.confused_tool import ConfusedTool
from agentotel.analysis.rules.confusion.cut_from_shortlist import CutFromShortlist
from agentotel.analysis.rules.drift.injected_action import InjectedAction
from agentotel.analysis.rules.drift.unrequested_write import UnrequestedWrite
from agentotel.analysis.rules.grounding.ignored_failed_lookup import IgnoredFailedLookup
from agentotel.analysis.rules.grounding.partial_result import PartialResult
from agentotel.analysis.rules.grounding.ungrounded_figure import UngroundedFigure
from agentotel.analysis.rules.grounding.ungrounded_id import UngroundedId
from agentotel.analysis.rules.grounding.ungrounded_link import UngroundedLink
from agentotel.analysis.rules.grounding.ungrounded_quote import UngroundedQuote
from agentotel.analysis.rules.hallucination.invalid_arguments import InvalidArguments
from agentotel.analysis.rules.hallucination.invented_argument import InventedArgument
from agentotel.analysis.rules.hallucination.placeholder_argument import PlaceholderArgument
from agentotel.analysis.rules.hallucination.swapped_arguments import SwappedArguments
from agentotel.analysis.rules.hallucination.unknown_tool import UnknownTool
from agentotel.analysis.rules.handoffs.handoff_ping_pong import HandoffPingPong
from agentotel.analysis.rules.handoffs.ignored_delegate_failure import IgnoredDelegateFailure
from agentotel.analysis.rules.handoffs.lost_in_handoff import LostInHandoff
from agentotel.analysis.rules.handoffs.stalled_orchestrator import StalledOrchestrator
from agentotel.analysis.rules.initialization.missing_setup import MissingSetup
from agentotel.analysis.rules.initialization.stale_handle import StaleHandle
from agentotel.analysis.rules.loops.duplicate_write import DuplicateWrite
from agentotel.analysis.rules.loops.failing_retries import FailingRetries
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.analysis.rules.loops.reworded_call import RewordedCall
from agentotel.analysis.rules.planning.skipped_prerequisite import SkippedPrerequisite
from agentotel.analysis.rules.planning.unfinished_plan import UnfinishedPlan
from agentotel.analysis.rules.planning.unsettled_pick import UnsettledPick
from agentotel.analysis.rules.termination.abandoned_run import AbandonedRun
from agentotel.analysis.rules.termination.crashed_run import CrashedRun
from agentotel.analysis.rules.termination.empty_answer import EmptyAnswer
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.analysis.rules.termination.gave_up import GaveUp
from agentotel.analysis.rules.termination.needless_question import NeedlessQuestion
from agentotel.analysis.rules.termination.non_answer import NonAnswer
from agentotel.analysis.rules.termination.unbacked_claim import UnbackedClaim
from agentotel.analysis.rules.termination.unfinished_run import UnfinishedRun
from agentotel.analysis.rules.termination.unkept_promise import UnkeptPromise
from agentotel.analysis.rules.termination.unresolved_failure import UnresolvedFailure
from agentotel.analysis.rules.termination.unverified_check import UnverifiedCheck
from agentotel.analysis.rules.truncation.context_overflow import ContextOverflow
from agentotel.analysis.rules.truncation.cut_off_output import CutOffOutput
from agentotel.analysis.rules.truncation.dropped_history import DroppedHistory
from agentotel.analysis.rules.violations.ignored_denial import IgnoredDenial

_CLASSES = [value for value in globals().values() if isinstance(value, type)]
RULES: tuple[type[Rule], ...] = tuple(rule for rule in _CLASSES if Rule in rule.__mro__[1:])
