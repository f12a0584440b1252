"""Measures what each step costs the calling thread, with recorded runs replayed through the SDK.

    python -m benchmarks.step_times FOLDER... [--runs N]

Each folder holds labelled runs. A step is a model call, or the end of a turn's run. The figures
are the thread's CPU time, with the default settings and after the process's first run.
A garbage collection may fall in any step and walks all of the process's objects, so it is counted
apart.
"""

import argparse
import gc
import logging
import random
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider

import agentotel
from agentotel.sdk.preload import preloader
from benchmarks import corpus
from benchmarks.corpus import Json


class Clock:
    """Tells the thread's CPU time, without that of garbage collections."""

    def __init__(self) -> None:
        self.longest_collection = 0.0
        self._collecting = 0.0
        self._collection_start = 0.0

    def __call__(self) -> float:
        return time.thread_time() - self._collecting

    def note_collection(self, phase: str, _: object) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if phase == "start":
            self._collection_start = time.thread_time()
        else:
            seconds = time.thread_time() - self._collection_start
            self._collecting += seconds
            self.longest_collection = max(self.longest_collection, seconds)


clock = Clock()


def replay(record: Json) -> Iterator[float]:
    """Yields the seconds of each step. Each message of the user begins a new run."""
    messages = record["messages"]
    with ExitStack() as turn:
        for index, message in enumerate(messages):
            start = clock()
            if message["role"] == "user":
                turn.close()
                turn.enter_context(agentotel.agent("agent"))
            elif message["role"] == "assistant":
                with agentotel.model_call(
                    "model", messages=messages[:index], tools=record["tools"]
                ) as call:
                    call.record(message)
            else:
                continue
            yield clock() - start
        start = clock()
    yield clock() - start


def report(name: str, records: list[Json]) -> None:
    clock.longest_collection = 0
    steps = sorted((seconds * 1000, run["id"]) for run in records for seconds in replay(run))
    median = steps[len(steps) // 2][0]
    high = steps[len(steps) * 99 // 100][0]
    worst, worst_run = steps[-1]
    print(
        f"{name}: {len(records)} runs, {len(steps)} steps, median {median:.2f} ms,"
        f" 99th percentile {high:.1f} ms, worst {worst:.1f} ms in {worst_run},"
        f" longest garbage collection {clock.longest_collection * 1000:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=300, help="how many to draw from each folder")
    arguments = parser.parse_args()

    agentotel.init(tracer_provider=TracerProvider(), meter_provider=MeterProvider(), strict=True)
    logging.getLogger("agentotel").addHandler(logging.NullHandler())
    gc.callbacks.append(clock.note_collection)
    preloader.wait()
    for folder in arguments.folders:
        records = corpus.load(folder)
        records = random.Random(0).sample(records, min(arguments.runs, len(records)))
        gc.freeze()  # Collecting among the recordings is no cost of a step.
        list(replay(records[0]))
        report(folder.name, records)


if __name__ == "__main__":
    main()
