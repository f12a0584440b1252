"""Tests of agents: assertions on a run, and repeated trials with a gate."""

from agentotel.testing.perturbations import Faults, add_fields, camel_case_keys, reorder_keys
from agentotel.testing.playback import Playback, RecordedCall
from agentotel.testing.rules import check_rule
from agentotel.testing.runner import Trials, run_trials, run_trials_async
from agentotel.testing.trial import Trial

__all__ = [
    "Faults",
    "Playback",
    "RecordedCall",
    "Trial",
    "Trials",
    "add_fields",
    "camel_case_keys",
    "check_rule",
    "reorder_keys",
    "run_trials",
    "run_trials_async",
]
