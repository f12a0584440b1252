"""Measures the processor and the commands on files. benchmarks/README.md has the method.

python -m benchmarks.throughput --collector OTELCOL --pisama PYTHON --corpus FOLDER
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.throughput import collect, commands, steps

_PISAMA_SAMPLE = 10
"""It is given every tenth run."""


def print_table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def collect_cases(title, cases, options):
    print_table(title, "KB a span", "Spans per CPU-second", "Share of parsing alone", "Peak MiB")
    for case in cases:
        if options.collector or not case.stock:
            rounds = [collect.measure(case, options.collector) for _ in range(options.rounds)]
            rate, share, size, peak = map(median, zip(*map(asyncio.run, rounds), strict=True))
            rate = f"{round(rate, -2):,.0f}"
            print_row(case.title, f"{size:.1f}", rate, f"{share:.2f}", f"{peak:.0f}")


def analyze(options):
    if not options.corpus:
        print("\n`analyze` on the corpus is left out: no --corpus was given.")
        return
    records, files = corpus.load(options.corpus), sorted(options.corpus.glob("*.jsonl.gz"))
    costs = [commands.cost("analyze", "--format", "json", *files) for _ in range(options.rounds)]
    cpu, peak, clock = map(median, zip(*costs, strict=True))
    print_table(f"{len(records):,} runs", "Runs per CPU-second", "Runs a second", "Peak MiB")
    print_row("`analyze`", *(f"{len(records) / s:,.0f}" for s in (cpu, clock)), f"{peak:.0f}")
    if options.pisama:
        rate = commands.pisama_rate(options.pisama, records[::_PISAMA_SAMPLE])
        print_row("pisama", f"{rate:,.0f}", "", "")


def long_runs(options):
    print_table("µs a step", f"{steps.SHORT} steps", f"{steps.LONG:,} steps", "Ratio")
    for form in steps.FORMS:
        rounds = [
            [steps.microseconds_a_step(form, length) for length in (steps.SHORT, steps.LONG)]
            for _ in range(options.rounds)
        ]
        short, long = map(median, zip(*rounds, strict=True))
        print_row(form, f"{short:.0f}", f"{long:.0f}", f"{long / short:.2f}")


def file_commands(_):
    sizes = {"5 runs": (5, 6), "500": (500, 6), "5,000": (5000, 6), "500 of 60 calls": (500, 60)}
    columns = []
    for runs, calls in sizes.values():
        with tempfile.TemporaryDirectory() as folder:
            each = commands.on_transcripts(Path(folder), runs, calls)
            if calls == 6:
                each["`analyze`, OTLP JSON"] = commands.on_spans(Path(folder), runs)
            columns.append({title: commands.cost(*words) for title, words in each.items()})
    print_table("CPU seconds (peak MiB)", *sizes)
    for title in columns[1]:
        costs = (column.get(title) for column in columns)
        print_row(title, *(f"{c.cpu:.2f} ({c.mebibytes:.0f})" if c else "" for c in costs))
    print(f"\n`agentotel --help` takes {commands.cost('--help').cpu:.2f} s of CPU.")


PARTS = {
    "collect": lambda options: collect_cases("Spans", collect.CASES, options),
    "analyze": analyze,
    "steps": long_runs,
    "variants": lambda options: collect_cases("Official, Agents SDK", collect.VARIANTS, options),
    "dialects": lambda options: collect_cases("Emitter", collect.DIALECTS, options),
    "commands": file_commands,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--collector", type=Path, help="a stock OpenTelemetry Collector")
    parser.add_argument("--pisama", type=Path, help="the Python of an environment with pisama")
    parser.add_argument("--corpus", type=Path, help="the labelled runs of docs/accuracy.md")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
