"""The figures of docs/accuracy.md for real runs: python -m benchmarks.accuracy CORPUS..."""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import calibrated, corpus, risk_weights, turns


class Scored(NamedTuple):
    record: corpus.Json
    errors: set[str]
    has_finding: bool
    has_drifted: bool
    risk: float
    left_out_risk: float = 0

    @property
    def failed(self) -> bool:
        return corpus.failed(self.record)


def score(records: list[corpus.Json]) -> list[Scored]:
    runs = []
    samples = []
    for record in records:
        run = corpus.check(record["tools"], record["messages"])
        has_drifted = bool(corpus.errors(f for f in run.findings if f.kind == "goal_drift"))
        errors = corpus.errors(run.findings)
        runs.append(Scored(record, errors, bool(run.findings), has_drifted, run.risk))
        samples.append(risk_weights.sample(record, run))
    margins = risk_weights.left_out_margins(samples)
    return [run._replace(left_out_risk=m) for run, m in zip(runs, margins, strict=True)]


def figures(runs: list[Scored]) -> list[float]:
    """Return the shares flagged of failed and successful runs, and then the two AUROCs."""
    bad = [run for run in runs if run.failed]
    good = [run for run in runs if not run.failed]
    recall = fmean(bool(run.errors) for run in bad)
    if not good:
        return [recall]
    return [
        recall,
        fmean(bool(run.errors) for run in good),
        corpus.auroc([run.risk for run in bad], [run.risk for run in good]),
        corpus.auroc([run.left_out_risk for run in bad], [run.left_out_risk for run in good]),
    ]


def print_row(name: str, runs: list[Scored], values: list[float] | None = None) -> None:
    values = values or figures(runs)
    failed = sum(run.failed for run in runs)
    cells = [f"{share:.1%}" for share in values[:2]] + [f"{area:.3f}" for area in values[2:]]
    print(f"| {name} | {failed} / {len(runs) - failed} | {' | '.join(cells)} |")


def print_sources(runs: list[Scored]) -> None:
    sources = defaultdict(list)
    for run in runs:
        sources[corpus.source(run.record)].append(run)
    for name in sorted(sources):
        print_row(name, sources[name])
    complete = [values for values in map(figures, sources.values()) if values[1:]]
    print_row("mean of the sources", runs, list(map(fmean, zip(*complete, strict=True))))
    print_row("all runs", runs)
    if attacked := sources.get("agentdojo, attacked"):
        print_row("hijack", hijack_slice(attacked))
    if tau := sources.get("tau"):
        by_turn = [r._replace(errors=corpus.errors(turns.findings_by_turn(r.record))) for r in tau]
        print_row("tau, one trace per turn", tau, figures(by_turn)[:2])
    warned = sum(run.has_finding and not run.failed for run in runs)
    print(f"Successful runs with a finding of any severity: {warned}")


def hijack_slice(attacked: list[Scored]) -> list[Scored]:
    """Keep the hijacked and the successful runs, and count only their `goal_drift` errors."""
    return [
        run._replace(errors=run.errors if run.has_drifted else set())
        for run in attacked
        if not run.failed or any(label["kind"] == "security=true" for label in run.record["labels"])
    ]


def print_rules(runs: list[Scored]) -> None:
    hits = defaultdict(list)
    for run in runs:
        for rule in run.errors:
            hits[rule].append(run)
    for rule in sorted(hits, key=lambda rule: (-len(hits[rule]), rule)):
        bad = [run.record for run in hits[rule] if run.failed]
        tasks = {(record["source"], record["task_id"]) for record in bad}
        sources = {record["source"] for record in bad}
        good = len(hits[rule]) - len(bad)
        print(f"| `{rule}` | {len(bad)} | {len(tasks)} | {len(sources)} | {good} |")


def main(folders: list[Path]) -> None:
    records = [record | {"folder": folder} for folder in folders for record in corpus.load(folder)]
    runs = score(records)
    for folder in folders:
        print(f"\n{folder.name}: failed / successful, shares flagged, AUROC, AUROC when left out")
        print_sources([run for run in runs if run.record["folder"] == folder])
    print("\nErrors by rule: failed runs, their tasks, their sources, successful runs")
    print_rules(runs)
    print()
    calibrated.print_table(folders)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
