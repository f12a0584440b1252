"""Planted faults found at the right step: python -m benchmarks.planted CORPUS [SEED]"""

import sys
from pathlib import Path
from random import Random

from agentotel.analysis.recorded import check_transcript
from agentotel.formats import transcript
from agentotel.model.finding import Kind
from benchmarks import corpus
from benchmarks.plants import PLANTS, Planted

RUNS_PER_PLANT = 200


def is_found(run: corpus.Json, planted: Planted, kind: Kind) -> bool:
    record = {"tools": planted.tools or run["tools"], "messages": planted.messages}
    steps = transcript.read(record, "run").steps
    planted.edit(steps)
    findings = check_transcript("run", steps).findings
    return any(f.kind is kind and f.message_index == planted.at for f in findings)


def main(folder: Path, seed: int) -> None:
    successful = (run for run in corpus.load(folder) if not corpus.failed(run))
    clean = [run for run in successful if not corpus.check(run["tools"], run["messages"]).findings]
    total: list[bool] = []
    for kind, plant in PLANTS:
        chance = Random(f"{seed} {plant.__name__}")
        results: list[bool] = []
        for run in chance.sample(clean, len(clean)):
            if len(results) < RUNS_PER_PLANT and (planted := plant(run, chance)):
                results.append(is_found(run, planted, kind))
        total += results
        name = plant.__name__.replace("_", " ")
        print(f"| `{kind}` | {name} | {sum(results)} of {len(results)} |")
    print(f"{sum(total)} of {len(total)}: {sum(total) / len(total):.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
