"""The figures of docs/accuracy.md for real runs: python -m benchmarks.accuracy CORPUS"""

import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus, risk_weights, turns

MIN_PRECISION = 0.8


class Scored(NamedTuple):
    domain: str
    failed: bool
    errors: set[str]
    risk: float


def row(name: str, runs: list[Scored]) -> str:
    bad, good = ([run for run in runs if run.failed is outcome] for outcome in (True, False))
    cells = [f"{sum(bool(r.errors) for r in g) / len(g):.1%}" if g else "" for g in (bad, good)]
    ranking = f"{corpus.auroc([r.risk for r in bad], [r.risk for r in good]):.3f}" if good else ""
    return f"| {name} | {len(bad)} / {len(good)} | {' | '.join(cells)} | {ranking} |"


def table(title: str, runs: list[Scored]) -> None:
    print(f"\n{title}\n{row('all', runs)}")
    print(row("tau", [run for run in runs if run.domain in ("airline", "retail")]))
    for domain in sorted({run.domain for run in runs}):
        print(row(domain, [run for run in runs if run.domain == domain]))


def hits(runs: list[Scored]) -> Counter[tuple[str, bool]]:
    return Counter((rule, run.failed) for run in runs for rule in run.errors)


def left_out(runs: list[Scored], margins: list[float]) -> list[Scored]:
    """A rule's errors count in a domain only if the other domains show it to be precise."""
    others = {d: hits([r for r in runs if r.domain != d]) for d in {run.domain for run in runs}}

    def is_proven(rule: str, domain: str) -> bool:
        right, wrong = others[domain][rule, True], others[domain][rule, False]
        return right > 0 and right >= MIN_PRECISION * (right + wrong)

    return [
        run._replace(errors={rule for rule in run.errors if is_proven(rule, run.domain)}, risk=risk)
        for run, risk in zip(runs, margins, strict=True)
    ]


def main(folder: Path) -> None:
    records = corpus.load(folder)
    runs, warned = [], 0
    for record in records:
        run = corpus.check(record["tools"], record["messages"])
        errors = corpus.errors(run.findings)
        runs.append(Scored(corpus.domain(record), corpus.failed(record), errors, run.risk))
        warned += bool(run.findings) and not corpus.failed(record)
    table("As shipped", runs)
    print(f"\nSuccessful runs with a finding of any severity: {warned}")
    margins = risk_weights.left_out_margins(list(map(risk_weights.sample, records)))
    table("Each domain left out", left_out(runs, margins))
    by_turn = [
        run._replace(errors=corpus.errors(turns.findings_by_turn(record)))
        for run, record in zip(runs, records, strict=True)
        if corpus.is_tau(record)
    ]
    print(f"\n{row('tau, one trace per turn', by_turn)}\n\nErrors by rule, failed / successful")
    counts = hits(runs)
    for rule in dict.fromkeys(rule for (rule, _), _ in counts.most_common()):
        print(f"| `{rule}` | {counts[rule, True]} | {counts[rule, False]} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
