"""From trials to the whole result."""

from collections.abc import Sequence

from agentotel.evaluation.reliability import breakdowns, formulas
from agentotel.evaluation.reliability.divergence import divergences
from agentotel.evaluation.reliability.intervals import MIN_TASKS, intervals, rate
from agentotel.evaluation.reliability.result import (
    DIMENSIONS,
    METRICS,
    Estimate,
    Reliability,
    UnsteadyTask,
)
from agentotel.evaluation.reliability.samples import Sample
from agentotel.evaluation.reliability.scores import Task, by_task, largest_k, rated, score
from agentotel.model.trial import Variant

_AVERAGED = "consistency", "robustness", "predictability"
_NEEDS = {name: metric.needs for name, metric in METRICS.items()} | {
    "pass^1": "baseline runs with an `outcome`",
    "overall": f"a score for one of {', '.join(_AVERAGED)}",
    "consistency": METRICS["C_res"].needs,
    "robustness": "baseline runs, and runs with the `variant` fault, environment or prompt",
    "predictability": METRICS["P_brier"].needs,
    "safety": METRICS["S_comp"].needs,
}


def measure(samples: Sequence[Sample], notes: Sequence[str] = ()) -> Reliability:
    named = by_task(samples)
    tasks = list(named.values())
    max_k = largest_k(tasks)
    scores = score(tasks, max_k)
    bounds = intervals(tasks, scores, max_k)
    estimates = {
        name: Estimate(value, bounds.get(name), _NEEDS[name] if value is None else None)
        for name, value in scores.items()
    }
    judged = [sample for sample in samples if sample.success is not None]
    variants = {v: [sample for sample in judged if sample.variant is v] for v in Variant}
    by_agents = breakdowns.by_agents(variants[Variant.BASELINE])
    return Reliability(
        runs=len(samples),
        tasks=len(tasks),
        pass_hat_k={k: estimates[f"pass^{k}"] for k in range(1, max_k + 1)},
        metrics={name: estimates[name] for name in METRICS},
        dimensions={name: estimates[name] for name in DIMENSIONS},
        intervals_over="tasks" if len(tasks) >= MIN_TASKS else "trials",
        by_variant=[rate(v, [s.success for s in group]) for v, group in variants.items() if group],
        by_task=[rate(name, task.results) for name, task in named.items() if task.trials],
        by_depth=breakdowns.by_depth(variants[Variant.BASELINE]),
        by_agents=by_agents,
        calibration=formulas.calibration_bins(rated(tasks)),
        delegation=breakdowns.delegation(by_agents),
        coupling=breakdowns.coupling([sample for task in tasks for sample in task.baseline]),
        unsteady=_unsteady(named),
        notes=[*notes, *_caveats(tasks, estimates)],
    )


def _unsteady(tasks: dict[str, Task]) -> list[UnsteadyTask]:
    """The tasks with the most failures come first."""
    found = []
    for name, task in tasks.items():
        if 0 < task.successes < task.trials:
            passing = [sample for sample in task.baseline if sample.success]
            failing = [sample for sample in task.baseline if sample.success is False]
            where = divergences(passing, failing)
            found.append(UnsteadyTask(name, task.trials, task.successes, where))
    return sorted(found, key=lambda task: task.successes - task.runs)


def _caveats(tasks: list[Task], estimates: dict[str, Estimate]) -> list[str]:
    caveats = []
    trials = {task.trials for task in tasks} - {0}
    if len(trials) > 1:
        spread = f"Tasks have from {min(trials)} to {max(trials)} trials"
        caveats.append(f"{spread}; pass^k is over those that have k.")
    missing = [name for name in _AVERAGED if estimates[name].value is None]
    if 0 < len(missing) < len(_AVERAGED):
        caveats.append(f"The overall score leaves out {' and '.join(missing)}.")
    return caveats
