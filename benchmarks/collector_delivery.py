"""Nothing is lost, and nobody is blamed, through outages and kills.

python -m benchmarks.collector_delivery [SPANS]
"""

import asyncio
import random
import sys

from benchmarks.collector_rig import BATCH, interleaved, rig
from tests.collector.runs import STYLES, support_run

CLIENTS = 8
OUTAGE_SECONDS = 10
# At which share of the spans what happens.
PLAN = ((0.15, "outage"), (0.3, "kill"), (0.5, "both"), (0.7, "kill"), (0.85, "kill"))


async def measure(total):
    rng, queue = random.Random(1), asyncio.Queue(CLIENTS)
    acknowledged, healthy, looping = set(), set(), set()

    async def client():
        """They share one queue, like the Collector's senders, so retries reorder a run's spans."""
        while True:
            spans = await queue.get()
            await running.send(processor.http, spans)
            acknowledged.update(span.span_id for span in spans)
            queue.task_done()

    async def produce():
        made = 0
        while made < total:
            scenarios = rng.choices(["healthy", "loop"], [9, 1], k=BATCH)
            runs = [support_run(scenario, rng.choice(STYLES), rng=rng) for scenario in scenarios]
            for scenario, run in zip(scenarios, runs, strict=True):
                (healthy if scenario == "healthy" else looping).add(run[0].trace_id)
            for spans in interleaved(runs):
                await queue.put(spans)
                made += len(spans)
        await queue.join()

    async def disturb():
        for share, event in PLAN:
            while len(acknowledged) < share * total:
                await asyncio.sleep(0.05)
            print(f"{event} at {len(acknowledged):,} spans", file=sys.stderr)
            if event != "kill":
                await running.backend.stop()
                await asyncio.sleep(OUTAGE_SECONDS)
            if event != "outage":
                processor.kill()
                await processor.start()
            if event != "kill":
                await running.backend.start()

    async with rig() as running:
        # Short enough to wait for, since a run that lost its root could be called abandoned.
        processor = await running.processor("--idle-timeout", "45")
        clients = [asyncio.create_task(client()) for _ in range(CLIENTS)]
        await asyncio.gather(produce(), disturb())
        await processor.settle()
        for task in clients:
            task.cancel()

    lost = acknowledged - running.backend.span_ids
    blamed = [rule for trace, rule, _ in running.backend.findings if trace in healthy]
    found = {trace for trace, rule, _ in running.backend.findings if rule == "repeated-call"}
    print(f"{len(acknowledged):,} spans acknowledged, with {running.retries} retries")
    print(f"lost: {len(lost)}")
    print(f"findings in {len(healthy):,} healthy runs: {len(blamed)} {sorted(set(blamed))}")
    print(f"loops found: {len(found & looping):,} of {len(looping):,}")
    return not lost and not blamed


if __name__ == "__main__":
    sys.exit(not asyncio.run(measure(int(sys.argv[1]) if sys.argv[1:] else 200_000)))
