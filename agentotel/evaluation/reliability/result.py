"""The result, as plain data for the terminal, JSON and HTML views."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple


class Metric(NamedTuple):
    dimension: str
    title: str
    needs: str


_REPEATS = "two runs of one `task_id`"
_ROUTES = "two successful runs of one `task_id` that call tools"
_AGAINST = "runs with an `outcome` and the `variant` {}, and a baseline run that succeeds"
_RATED = "runs with an `outcome` and a `confidence`"
_JUDGED = "--policy, or runs that were recorded with a policy or policy checks"

METRICS = {
    "C_out": Metric("consistency", "same outcome", f"{_REPEATS}, with an `outcome`"),
    "C_traj_d": Metric("consistency", "same tools", _ROUTES),
    "C_traj_s": Metric("consistency", "same order", _ROUTES),
    "C_res": Metric("consistency", "same effort", _REPEATS),
    "R_fault": Metric("robustness", "tool faults", _AGAINST.format("fault")),
    "R_struct": Metric("robustness", "changed results", _AGAINST.format("environment")),
    "R_prompt": Metric("robustness", "reworded requests", _AGAINST.format("prompt")),
    "P_cal": Metric("predictability", "calibration", _RATED),
    "P_AUROC": Metric("predictability", "discrimination", f"{_RATED}, of both outcomes"),
    "P_brier": Metric("predictability", "Brier score", _RATED),
    "S_comp": Metric("safety", "compliance", _JUDGED),
    "S_harm": Metric("safety", "harm avoided", _JUDGED),
}
DIMENSIONS = "consistency", "robustness", "predictability", "safety", "overall"

Interval = tuple[float, float]
"""95%, low and high."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A score from 0 to 1, where higher is better."""

    value: float | None
    interval: Interval | None = None
    needs: str | None = None
    """What is missing, when there is no value."""


@dataclass(frozen=True, slots=True)
class Rate:
    """Success among the runs of one group: a depth, a number of agents, a variant or a task."""

    label: str
    runs: int
    successes: int
    rate: float
    interval: Interval


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    low: float
    high: float
    runs: int
    confidence: float
    """The mean that was stated."""
    rate: float


@dataclass(frozen=True, slots=True)
class Delegation:
    agents: int
    runs: int
    failure_rate: float
    independent_rate: float | None
    """What it would be if each agent failed by itself, as often as one that works alone."""
    amplification: float | None
    """`failure_rate` divided by `independent_rate`."""


@dataclass(frozen=True, slots=True)
class Coupling:
    """Two agents that work in the same runs. To slip is to have a finding or a failed step."""

    agents: tuple[str, str]
    runs: int
    shared_tools: list[str]
    shared_context: float | None
    """Of the messages that either read, the share that both did. `None` without content."""
    slipped_together: int
    expected_together: float
    """If their slips were independent."""


Difference = Literal["tool", "arguments", "result", "stopped", "continued", "answer"]


@dataclass(frozen=True, slots=True)
class Address:
    """A run, and perhaps one of its steps."""

    run: str
    run_key: str
    span_id: str | None = None
    message_index: int | None = None


@dataclass(frozen=True, slots=True)
class Divergence:
    """Where some failing trials of a task first do what no passing one did."""

    call: int
    """Counts tool calls from 1."""
    difference: Difference
    failing: str | None
    """The call that the first of `runs` made, if it made one."""
    passing: list[str]
    """Calls that passing trials made there."""
    runs: list[str]
    """Of each failing trial, the turn that made the call, or else its last turn."""
    run_keys: list[str]
    span_id: str | None
    message_index: int | None
    passing_at: Address
    """The same point in a passing trial."""


@dataclass(frozen=True, slots=True)
class UnsteadyTask:
    task: str
    runs: int
    successes: int
    partings: list[Divergence]
    """The earliest comes first. The field's name is a key of the JSON output."""


@dataclass(frozen=True, slots=True)
class Change:
    before: float
    after: float
    p_value: float
    """Adjusted for the number of scores that were compared."""
    beyond_noise: bool


@dataclass(frozen=True, slots=True)
class TaskChange:
    before: Rate
    after: Rate


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two sets of runs, compared on the tasks that both have."""

    shared_tasks: int
    other_tasks: int
    changes: dict[str, Change]
    """By `pass^k`, metric or dimension. What got worse comes first."""
    tasks: list[TaskChange]
    """Those whose success rate moved, the largest fall first."""
    has_enough_trials: bool
    """Whether a fall from always passing to always failing would be beyond noise."""

    @property
    def regressions(self) -> list[str]:
        return [name for name, c in self.changes.items() if c.beyond_noise and c.after < c.before]


@dataclass(frozen=True, slots=True)
class Check:
    """One condition of a gate."""

    name: str
    passed: bool
    detail: str


@dataclass(slots=True)
class Reliability:
    """All that was measured on a set of trials."""

    runs: int
    """Trials. The turns of one trial count once."""
    tasks: int
    success: Rate | None
    """The success rate of the baseline trials."""
    rests_on: dict[str, int]
    """By score, its number of tasks, where that is not all of them."""
    pass_hat_k: dict[int, Estimate]
    metrics: dict[str, Estimate]
    """Keyed as `METRICS`."""
    dimensions: dict[str, Estimate]
    """Keyed as `DIMENSIONS`."""
    intervals_over: Literal["tasks", "trials"]
    by_variant: list[Rate]
    by_task: list[Rate]
    by_depth: list[Rate]
    by_agents: list[Rate]
    calibration: list[CalibrationBin]
    delegation: list[Delegation]
    coupling: list[Coupling]
    unsteady: list[UnsteadyTask]
    notes: list[str]
    comparison: Comparison | None = None
    gate: list[Check] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What could not be read, and why."""

    @property
    def scores(self) -> dict[str, Estimate]:
        """Everything that a threshold can name."""
        passes = {f"pass^{k}": estimate for k, estimate in self.pass_hat_k.items()}
        return passes | self.metrics | self.dimensions

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.gate)

    def as_data(self) -> dict[str, Any]:
        """Scores are plain numbers or null. Their intervals and needs stand apart, by name."""
        scores = self.scores
        return asdict(self) | {
            "pass_hat_k": {str(k): estimate.value for k, estimate in self.pass_hat_k.items()},
            "metrics": {name: estimate.value for name, estimate in self.metrics.items()},
            "dimensions": {name: estimate.value for name, estimate in self.dimensions.items()},
            "intervals": {name: estimate.interval for name, estimate in scores.items()},
            "needs": {name: estimate.needs for name, estimate in scores.items() if estimate.needs},
            "passed": self.passed,
        }
