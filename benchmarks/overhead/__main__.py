"""Measures the CPU that agentotel and its peers add to a call. benchmarks/README.md has the method.

python -m benchmarks.overhead PEERS_FOLDER
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.overhead import fixed_costs
from benchmarks.overhead.contenders import ENVIRONMENT
from benchmarks.overhead.plan import (
    MEMORY_CALLS,
    PEERS,
    SETUPS,
    SIZES,
    WIDE,
    WIDE_SETUPS,
    WORKLOADS,
)
from benchmarks.overhead.sink import Sink

DETECTING = set(WIDE_SETUPS) - {"agentotel_tracing"}
"""These keep the default of exporting no content, too."""
TITLES = {
    "agentotel_tracing": "Tracing",
    "agentotel_defaults": "Defaults",
    "agentotel_with_metrics": "Defaults and metrics",
    "agentotel_keeping_failures": "`keep_failures`",
    "agentotel_with_risk_model": "A risk model",
    "agentotel_with_own_rules": "Three own rules",
    "official": "Official",
    "openlit": "OpenLIT",
    "langfuse": "Langfuse",
    "traceloop": "Traceloop",
    "openinference": "OpenInference",
}


class Worker:
    def __init__(self, name, python, sink, environment, jobs):
        self.name, self._sink = name, sink
        command = [python, "-m", "benchmarks.overhead.worker", name, sink.url, json.dumps(jobs)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
        )
        self._spans_per_call = {}
        self.added = defaultdict(list)
        """For each workload, each round's process CPU, thread CPU and exported bytes a call."""
        self.added_bytes = {}

    def answer(self):
        return json.loads(self.process.stdout.readline() or sys.exit(f"{self.name} has stopped"))

    def _run(self, job, calls, traced, what="time"):
        """One more call than was asked for comes first, untimed."""
        self._sink.take()
        print(json.dumps([what, *job, calls, traced]), file=self.process.stdin, flush=True)
        return self.answer(), self._sink.take()

    def round(self, key, size=1):
        job, workload = (key, size), (WIDE | WORKLOADS)[key]
        calls = max(workload.calls // size, 2)
        if job not in self._spans_per_call:
            self._spans_per_call[job] = max(self._run(job, 1, True)[1].spans // 2, workload.spans)
        runs = {traced: self._run(job, calls, traced) for traced in random.sample([True, False], 2)}
        (after, sent), (before, plain) = runs[True], runs[False]
        expected = (calls + 1) * self._spans_per_call[job], 0, self.name not in DETECTING
        if (arrived := (sent.spans, plain.spans, sent.has_content)) != expected:
            sys.exit(f"{self.name}, {key}: spans, plain spans, content: {arrived}, not {expected}")
        if workload.fails and self.name in DETECTING and not sent.has_finding:
            sys.exit(f"{self.name}, {key}: no finding arrived")
        size_per_call = sent.size / (calls + 1)
        self.added[job].append((after[0] - before[0], after[1] - before[1], size_per_call))

    def measure_memory(self, job):
        after, before = (self._run(job, MEMORY_CALLS, on, "memory")[0] for on in (True, False))
        self.added_bytes[job] = after - before

    def median(self, key, column=0, size=1):
        return median(figures[column] for figures in self.added[key, size])


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


def print_overhead(workers, keys):
    def table(title, columns, cell):
        rows = ([WORKLOADS[key].title, *(cell(worker, key) for worker in columns)] for key in keys)
        print_table(title, ["Workload", *(TITLES[worker.name] for worker in columns)], rows)

    def share(worker, key):
        best = min(peer.median(key) for peer in workers if peer.name in PEERS)
        return f"{worker.median(key) / best:.2f}"

    table(
        "Added CPU in µs a call: the whole process (the calling thread)",
        workers,
        lambda worker, key: f"{worker.median(key):,.0f} ({worker.median(key, 1):,.0f})",
    )
    table("Exported KB a call", workers, lambda worker, key: f"{worker.median(key, 2) / 1000:.1f}")
    if any(worker.name in PEERS for worker in workers):
        table("Share of the best peer's CPU", [w for w in workers if w.name in SETUPS], share)


def print_wide(workers, keys):
    def cell(worker, key):
        usual, large = (worker.median(key, size=size) for size in SIZES)
        return f"{usual:,.0f} ({large / usual:.1f})"

    rows = ([WIDE[key].title, *(cell(worker, key) for worker in workers)] for key in keys)
    title = f"Added CPU in µs a call (how many times that at {SIZES[1]} times the size)"
    print_table(title, ["Workload", *(TITLES[worker.name] for worker in workers)], rows)

    def memory(worker, key):
        usual, large = (worker.added_bytes[key, size] / 1024 for size in SIZES)
        return f"{usual:,.0f} ({large:,.0f})"

    rows = ([WIDE[key].title, *(memory(worker, key) for worker in workers)] for key in keys)
    title = f"Added peak KiB over {MEMORY_CALLS} calls (at {SIZES[1]} times the size)"
    print_table(title, ["Workload", *(TITLES[worker.name] for worker in workers)], rows)


def print_fixed_costs(environment, rounds):
    added = fixed_costs.disabled_calls(environment)
    rows = ([kind, f"{cost:.2f}"] for kind, cost in added.items())
    print_table("A call with tracing disabled", ["Decorated", "Added µs"], rows)
    starts = fixed_costs.start_up(environment, rounds)
    bare = next(iter(starts.values()))
    rows = [[title, f"{cost:.0f}", f"{cost / bare:.2f}"] for title, cost in starts.items()]
    print_table("Start-up", ["What", "CPU ms", "Times the bare SDK"], rows)
    firsts = fixed_costs.first_call(environment, rounds)
    rows = [[title, f"{wall:.0f}", f"{cpu:.0f}"] for title, (wall, cpu) in firsts.items()]
    print_table("The first model call", ["After `init()`", "Added ms", "Thread's CPU ms"], rows)


def run_rounds(workers, rounds, jobs, with_memory):
    try:
        for worker in workers:
            worker.answer()
        for number in range(rounds):
            print(f"round {number + 1} of {rounds}", file=sys.stderr)
            for key, size in jobs:
                for worker in random.sample(workers, len(workers)):
                    worker.round(key, size)
        for job in jobs if with_memory else ():
            for worker in workers:
                worker.measure_memory(job)
    finally:
        for worker in workers:
            worker.process.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a virtual environment for each peer")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--wide", action="store_true", help="time every interface, without peers")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS | WIDE)
    parser.add_argument("--setups", nargs="+", choices=WIDE_SETUPS)
    options = parser.parse_args()
    plan = WIDE if options.wide else WORKLOADS
    keys = options.workloads or list(plan)
    if others := set(keys).difference(plan):
        parser.error(f"{min(others)} runs only {'without' if options.wide else 'with'} --wide")

    sink = Sink()
    # Nothing is inherited, so that no key or endpoint of the user's reaches an SDK.
    environment = ENVIRONMENT | {"OTEL_EXPORTER_OTLP_ENDPOINT": sink.url, "PATH": os.defpath}
    setups = options.setups or (WIDE_SETUPS if options.wide else SETUPS)
    pythons = dict.fromkeys(setups, sys.executable)
    if not options.wide:
        pythons |= {peer: options.folder / peer / "bin/python" for peer in options.peers}
    jobs = [(key, size) for key in keys for size in (SIZES if options.wide else [1])]
    workers = [Worker(*each, sink, environment, jobs) for each in pythons.items()]
    run_rounds(workers, options.rounds, jobs, with_memory=options.wide)
    if options.wide:
        print_wide(workers, keys)
    else:
        print_overhead(workers, keys)
        print_fixed_costs(environment, options.rounds)


main()
