"""Runs one of the library tests' programs, with agentotel switched on for every other batch.

The programs loop over `shop.QUESTIONS`, so an iterator in its place can time each answer.
"""

import gc
import json
import runpy
import sys
import time
from pathlib import Path

import agentotel
from agentotel.sdk.patching import instrument

RUNS_IN_BATCH = 3


def timed(questions, timings):
    """Yields the questions, and adds each batch's CPU milliseconds a run to `timings`."""
    for first in range(0, len(questions), RUNS_IN_BATCH):
        is_traced = len(timings) % 2
        instrument(None if is_traced else [])
        gc.collect()
        gc.freeze()  # Or a full collection, which walks every imported module, lands on some runs.
        start = time.process_time()
        yield from questions[first : first + RUNS_IN_BATCH]
        agentotel.flush(30)
        timings.append((time.process_time() - start) / RUNS_IN_BATCH * 1000)


def main():
    _, options, *sys.argv = sys.argv
    agentotel.init(**json.loads(options))
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    import shop

    timings = []
    shop.QUESTIONS = timed(shop.QUESTIONS, timings)
    runpy.run_path(sys.argv[0], run_name="__main__")
    print(json.dumps({"timings": timings}))


if __name__ == "__main__":
    main()
