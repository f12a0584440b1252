"""The processor's resident memory.

python -m benchmarks.collector_memory live   50,000 runs that stay open
python -m benchmarks.collector_memory long   runs ten times as long, past a small budget
python -m benchmarks.collector_memory soak   ten minutes of traffic
"""

import asyncio
import random
import sys
import time

from benchmarks.collector_rig import rig
from tests.collector.runs import SCENARIOS, STYLES, support_run

SOAK_RUNS_PER_SECOND = 50


async def open_runs(count, calls, budget):
    """Healthy runs that lack only their answer and their root."""
    async with rig(keep_ids=False) as running:
        processor = await running.processor("--idle-timeout", "3600", "--run-memory", str(budget))
        idle, together = processor.mebibytes(), max(1, 150 // calls)
        for _ in range(count // together):
            runs = [support_run(calls=calls)[:-2] for _ in range(together)]
            await running.send(processor.http, [span for run in runs for span in run])
        print(f"{count:,} runs of {calls} tool calls, {idle} MiB before them, budget {budget} MiB")
        print(f"open: {await processor.metric('open_runs'):,.0f}")
        print(f"closed early: {await processor.metric('evicted_runs_total'):,.0f}")
        print(f"estimated: {await processor.metric('open_run_bytes') / 2**20:,.0f} MiB")
        print(f"peak resident: {processor.mebibytes('VmHWM'):,} MiB")
        print(f"findings: {len(running.backend.findings)}")


async def soak(seconds):
    """All scenarios and styles. One run in ten never ends, and every run has a new agent name."""
    async with rig(keep_ids=False) as running:
        processor = await running.processor("--idle-timeout", "30")
        start = time.monotonic()
        for second in range(1, seconds + 1):
            spans = []
            for _ in range(SOAK_RUNS_PER_SECOND):
                run = support_run(random.choice(SCENARIOS), random.choice(STYLES))
                run[-1].attributes["gen_ai.agent.name"] = f"agent-{run[0].trace_id}"
                spans += run[:-2] if random.random() < 0.1 else run
            await running.send(processor.http, spans)
            await asyncio.sleep(start + second - time.monotonic())
            if second % 60 == 0:
                closed = await processor.metric("runs_total")
                minutes = (time.monotonic() - start) / 60
                print(f"{minutes:4.1f} min: {processor.mebibytes()} MiB, {closed:,.0f} runs closed")
        print(f"faults: {await processor.metric('faults_total'):.0f}")


if __name__ == "__main__":
    modes = {
        "live": lambda: open_runs(50_000, calls=3, budget=1024),
        "long": lambda: open_runs(1500, calls=30, budget=128),
        "soak": lambda: soak(600),
    }
    asyncio.run(modes[sys.argv[1]]())
