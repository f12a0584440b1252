"""How soon a loop is reported, and how many spans a core takes.

python -m benchmarks.collector_speed
"""

import asyncio
import statistics
import time
from dataclasses import replace

from benchmarks.collector_rig import rig
from tests.collector.runs import STYLES, support_run

LOOPS, RUNS = 100, 2000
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


def without_content(span):
    bulky = ("messages", "definitions", "arguments", "result")
    return replace(
        span, attributes={k: v for k, v in span.attributes.items() if not k.endswith(bulky)}
    )


async def throughput(name, change, *options):
    async with rig(keep_ids=False) as running:
        processor, count = await running.processor(*options), 0
        before = processor.cpu_seconds()
        for _ in range(RUNS // 50):
            spans = [change(span) for _ in range(50) for span in support_run()]
            await running.send(processor.http, spans)
            count += len(spans)
        await processor.settle()
        print(f"{name}: {count / (processor.cpu_seconds() - before):,.0f} spans per CPU-second")


async def measure():
    await latency()
    await throughput("with content", replace)
    await throughput("with content, stripped", replace, "--strip-content")
    await throughput("without content", without_content)
    await throughput("no agent's", lambda span: replace(span, attributes={"http.route": "/"}))


if __name__ == "__main__":
    asyncio.run(measure())
