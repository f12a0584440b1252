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
    "overall": f"runs with an `outcome` that give one of {', '.join(_AVERAGED)}",
    "consistency": METRICS["C_out"].needs,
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
    baseline = [sample.success for sample in variants[Variant.BASELINE]]
    return Reliability(
        runs=len(samples),
        tasks=len(tasks),
        success=rate("baseline", baseline) if baseline else None,
        rests_on=_rests_on(tasks, estimates),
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


def _rests_on(tasks: list[Task], estimates: dict[str, Estimate]) -> dict[str, int]:
    """Count the tasks behind each score that only some of the tasks have enough trials for."""
    counts = {
        f"pass^{k}": sum(task.trials >= k for task in tasks) for k in range(1, largest_k(tasks) + 1)
    }
    for name in tasks[0].consistency if tasks else ():
        counts[name] = sum(task.consistency[name] is not None for task in tasks)
    counts["consistency"] = counts.get("C_out", 0)
    if all(estimates[name].value is None for name in ("robustness", "predictability")):
        counts["overall"] = counts["consistency"]
    return {
        name: count
        for name, count in counts.items()
        if count < len(tasks) and estimates[name].value is not None
    }


def _unsteady(tasks: dict[str, Task]) -> list[UnsteadyTask]:
    """The tasks with the most failures come first."""
    found = []
    for name, task in tasks.items():
        if 0 < task.successes < task.trials:
            known = [sample for sample in task.baseline if not sample.hides_calls]
            passing = [sample for sample in known if sample.success]
            failing = [sample for sample in known if sample.success is False]
            where = divergences(passing, failing) if passing else []
            found.append(UnsteadyTask(name, task.trials, task.successes, where))
    return sorted(found, key=lambda task: task.successes - task.runs)


def _caveats(tasks: list[Task], estimates: dict[str, Estimate]) -> list[str]:
    caveats = []
    trials = {task.trials for task in tasks} - {0}
    if len(trials) > 1:
        spread = f"Tasks have from {min(trials)} to {max(trials)} trials"
        caveats.append(f"{spread}; pass^k is over those that have k.")
    successes = sum(task.successes for task in tasks)
    if estimates["consistency"].value is not None and 2 * successes < sum(t.trials for t in tasks):
        caveats.append("Most trials failed, and failing steadily also counts as consistent.")
    missing = [name for name in _AVERAGED if estimates[name].value is None]
    if 0 < len(missing) < len(_AVERAGED):
        caveats.append(f"The overall score leaves out {' and '.join(missing)}.")
    return caveats
