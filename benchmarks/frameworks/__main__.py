"""The CPU that agentotel adds to each agent framework, for runs of 5 and of 50 tool calls.

python -m benchmarks.frameworks [--rounds N] [--tracing] [ROW...]
"""

import argparse
import itertools
import json
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.frameworks.worker import RUNS_IN_BATCH
from tests.dialects.recorder.scenarios import Reply, look_up
from tests.libraries.harness import run_under
from tests.libraries.table import LIBRARIES

ROWS = (
    *("openai-agents", "pydantic-ai", "smolagents-tools", "smolagents-code", "crewai-crew"),
    *("crewai-react", "autogen-run", "google-adk", "strands", "llama-index-functions"),
    *("llama-index-react", "dspy-text"),
)
SIZES = (5, 50)
WORKER = Path(__file__).with_name("worker.py")
_serial = itertools.count(10_000)


class Run(NamedTuple):
    question: str
    replies: list[Reply]


def healthy_run(calls):
    ids = [f"ORD-1{next(_serial)}" for _ in range(calls)]
    replies = [*map(look_up, ids), Reply("All of them have been delivered.")]
    return Run(f"Where are my orders {', '.join(ids)}?", replies)


def measure(row, rounds, options):
    """Returns, for each size, the framework's own milliseconds a run and those that we add."""
    sizes = [SIZES[0], *SIZES * rounds]  # The first pair of batches warms the process up.
    runs = [healthy_run(size) for size in sizes for _ in range(2 * RUNS_IN_BATCH)]
    outcome = run_under([WORKER, json.dumps(options)], LIBRARIES[row], runs)
    calls = sum(span.get("agentotel.step.kind") == "tool" for span in outcome.spans())
    if calls != sum(sizes) * RUNS_IN_BATCH:
        raise SystemExit(f"{row} exported {calls} tool calls, not {sum(sizes) * RUNS_IN_BATCH}")
    timings = outcome.runs[-1]["timings"]
    pairs = list(zip(sizes, timings[::2], timings[1::2], strict=True))[1:]
    return [
        (
            median(plain for calls, plain, _ in pairs if calls == size),
            median(traced - plain for calls, plain, traced in pairs if calls == size),
        )
        for size in SIZES
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, help="rows of tests/libraries/table.py")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tracing", action="store_true", help="content on and detection off")
    arguments = parser.parse_args()
    options = {"capture_content": True, "detect": False} if arguments.tracing else {}
    print("| Framework | 5 calls: own ms | added ms | 50 calls: own ms | added ms |")
    print("|---|---|---|---|---|")
    for row in arguments.rows:
        figures = itertools.chain(*measure(row, arguments.rounds, options))
        print(f"| {row} |", " | ".join(f"{ms:.1f}" for ms in figures), "|", flush=True)


if __name__ == "__main__":
    main()
