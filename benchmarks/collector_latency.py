"""How soon a loop is reported.

python -m benchmarks.collector_latency
"""

import asyncio
import statistics
import time

from benchmarks.collector_rig import rig
from tests.collector.runs import STYLES, support_run

LOOPS = 100
BACKGROUND_RUNS_PER_SECOND = 50


async def latency():
    """From sending the third failed call. The rest of each run is never sent."""

    async def background():
        while True:
            runs = [support_run() for _ in range(BACKGROUND_RUNS_PER_SECOND // 5)]
            await running.send(processor.http, [span for run in runs for span in run])
            await asyncio.sleep(0.2)

    async with rig(keep_ids=False) as running:
        processor, sent = await running.processor(), {}
        others = asyncio.create_task(background())
        for number in range(LOOPS):
            run = support_run("loop", STYLES[number % len(STYLES)])
            failed = [
                s for s in run if "timeout" in s.attributes.get("gen_ai.tool.call.result", "")
            ]
            await running.send(processor.http, run[: run.index(failed[2])])
            sent[run[0].trace_id] = time.monotonic()
            await running.send(processor.http, [failed[2]])
            await asyncio.sleep(0.1)
        await asyncio.sleep(2)
        others.cancel()
    findings = running.backend.findings.items()
    delays = [1000 * (at - sent[trace]) for (trace, *_), at in findings if trace in sent]
    print(f"{len(delays)} of {LOOPS} loops reported while their runs were open")
    print(f"median {statistics.median(delays):.0f} ms, slowest {max(delays):.0f} ms")


if __name__ == "__main__":
    asyncio.run(latency())
