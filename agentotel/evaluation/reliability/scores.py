"""Every score of a set of tasks. Intervals and comparisons work them out many times over."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from zlib import crc32

from agentotel.evaluation.reliability import formulas
from agentotel.evaluation.reliability.formulas import Rated, mean
from agentotel.evaluation.reliability.samples import Sample
from agentotel.model.trial import Variant

MAX_K = 100
MAX_ROUTES = 100
PERTURBED = {"R_fault": Variant.FAULT, "R_struct": Variant.ENVIRONMENT, "R_prompt": Variant.PROMPT}

Scores = dict[str, float | None]


class Task:
    """The trials of one task, and their sums. Consistency is of the baseline trials alone."""

    def __init__(self, samples: list[Sample]) -> None:
        self.samples = samples
        self.baseline = [sample for sample in samples if sample.variant is Variant.BASELINE]
        self.outcomes = [(s.variant, s.success) for s in samples if s.success is not None]
        self.results = [s.success for s in self.baseline if s.success is not None]
        self.trials, self.successes = len(self.results), sum(self.results)
        self.rated = [
            (s.confidence, s.success)
            for s in samples
            if s.confidence is not None and s.success is not None
        ]
        self.harms = [sample.harm for sample in samples if sample.harm is not None]
        routes = _routes(self.baseline)
        self.consistency = {
            "C_out": formulas.outcome_consistency(self.trials, self.successes),
            "C_traj_d": formulas.over_pairs(routes, formulas.tool_similarity),
            "C_traj_s": formulas.over_pairs(routes, formulas.order_similarity),
            "C_res": formulas.resource_consistency(_amounts(self.baseline)),
        }


def by_task(samples: Iterable[Sample]) -> dict[str, Task]:
    groups: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.task].append(sample)
    return {name: Task(groups[name]) for name in sorted(groups)}


def largest_k(tasks: Iterable[Task]) -> int:
    return max(1, min(MAX_K, max((task.trials for task in tasks), default=1)))


def rated(tasks: Iterable[Task]) -> Rated:
    return Counter(pair for task in tasks for pair in task.rated)


def score(tasks: Sequence[Task], max_k: int) -> Scores:
    metrics = {
        name: mean([task.consistency[name] for task in tasks])
        for name in ("C_out", "C_traj_d", "C_traj_s", "C_res")
    }
    outcomes = Counter(outcome for task in tasks for outcome in task.outcomes)
    accuracy = {
        variant: outcomes[variant, True] / runs
        for variant in Variant
        if (runs := outcomes[variant, True] + outcomes[variant, False])
    }
    for name, variant in PERTURBED.items():
        metrics[name] = formulas.robustness(accuracy.get(variant), accuracy.get(Variant.BASELINE))
    confidences = rated(tasks)
    harms = [harm for task in tasks for harm in task.harms]
    metrics |= {
        "P_cal": formulas.calibration(confidences),
        "P_AUROC": formulas.discrimination(confidences),
        "P_brier": formulas.brier(confidences),
        "S_comp": formulas.compliance(harms),
        "S_harm": formulas.harm_avoided(harms),
    }
    return _passes(tasks, max_k) | metrics | formulas.dimensions(metrics)


def _passes(tasks: Sequence[Task], max_k: int) -> Scores:
    """pass^k is over the tasks that have k trials."""
    records = Counter((task.trials, task.successes) for task in tasks)
    passes: Scores = {}
    for k in range(1, max_k + 1):
        enough = {record: count for record, count in records.items() if record[0] >= k}
        total = sum(count * (formulas.pass_hat_k(*r, k) or 0) for r, count in enough.items())
        passes[f"pass^{k}"] = total / sum(enough.values()) if enough else None
    return passes


def _routes(samples: list[Sample]) -> Counter[str]:
    passing = [sample for sample in samples if sample.success and sample.route]
    routes = Counter(sample.route for sample in passing)
    if len(routes) <= MAX_ROUTES:
        return routes
    # Pairs grow with the square. Chosen by id, the same runs stand in for every resample.
    passing.sort(key=lambda sample: crc32(sample.run.encode(errors="replace")))
    return Counter(sample.route for sample in passing[:MAX_ROUTES])


def _amounts(samples: list[Sample]) -> list[list[float]]:
    """A zero means that the amount was not recorded, except for errors."""
    if len(samples) < 2:
        return []
    spent = [sample.spent for sample in samples]
    amounts: list[list[float]] = [
        [amount for each in spent if (amount := each.get(name))]
        for name in ("cost", "time", "model_calls", "actions")
    ]
    latencies = [time / each["model_calls"] for each in spent if (time := each.get("model_time"))]
    return [*amounts, latencies, [each["errors"] for each in spent]]
