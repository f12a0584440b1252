"""Damaged requests through the whole processor: readers, rules, stripping and metrics.

python -m benchmarks.collector_fuzz SECONDS

The seeds include the recordings of other emitters. Each fault's place is logged.
"""

import asyncio
import gzip
import json
import random
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.collector_rig import Backend
from tests.collector import mutations
from tests.collector.conftest import Processor

_RECORDINGS = Path(__file__).parents[1] / "tests/dialects/recordings"
_MAX_SEED_BYTES = 100_000


def recorded_seeds():
    """Each file's requests as one, so that a run stays whole."""
    for path in sorted(_RECORDINGS.glob("*/*.jsonl.gz")):
        requests = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        resources = [one for request in requests for one in request.get("resourceSpans", ())]
        seed = json.dumps({"resourceSpans": resources})
        if resources and len(seed) < _MAX_SEED_BYTES:
            yield seed


async def fuzz(seconds):
    rng, statuses, slowest = random.Random(1), Counter(), 0
    seeds = [*mutations.seeds(rng), *recorded_seeds()]
    await (backend := Backend(keep_ids=False)).start()
    processor = Processor(f"http://{backend.address}")
    await processor.start(strip_content=True, idle_seconds=1, metrics_seconds=10)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        request, before = mutations.mutated(rng.choice(seeds), rng), time.process_time()
        statuses[(await processor.post(*request)).status] += 1
        slowest = max(slowest, time.process_time() - before)
    await processor.until_metric("open_runs", 0)
    faults = await processor.metric("faults_total")
    await processor.stop()
    await backend.stop()
    print(f"{statuses.total():,} requests from {len(seeds)} seeds: {dict(statuses)}")
    print(f"faults: {faults:.0f}; slowest request: {slowest:.2f} s of CPU")
    return not faults and statuses.keys() <= {200, 400}


if __name__ == "__main__":
    sys.exit(not asyncio.run(fuzz(float(sys.argv[1]))))
