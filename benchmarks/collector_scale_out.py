"""Three processors behind the real Collector find what one finds. `make test-stack` builds it.

AGENTOTEL_TEST_SERVERS=~/.cache/agentotel/servers python -m benchmarks.collector_scale_out [RUNS]
"""

import asyncio
import random
import sys
from collections import Counter

from benchmarks.collector_rig import interleaved, rig
from tests.collector.runs import SCENARIOS, STYLES, support_run
from tests.collector.support import free_addresses
from tests.stack.support import configs, server


async def findings_behind(config, variables, runs):
    """The findings, and how many runs each processor closed."""
    async with rig() as running:
        processors = {name: await running.processor() for name in variables}
        ports = free_addresses("COLLECTOR_HTTP", "COLLECTOR_GRPC")
        targets = {name: processor.grpc for name, processor in processors.items()}
        with server("otelcol", configs(config), ports, **targets):
            for spans in interleaved(runs):
                await running.send(ports["COLLECTOR_HTTP"], spans)
            sent = {span.span_id for run in runs for span in run}
            async with asyncio.timeout(600):
                while not sent <= running.backend.span_ids:
                    await asyncio.sleep(0.2)
                for processor in processors.values():
                    await processor.settle()
        shares = [int(await processor.metric("runs_total")) for processor in processors.values()]
        return set(running.backend.findings), shares


async def compare(count):
    rng = random.Random(1)
    runs = [support_run(rng.choice(SCENARIOS), rng.choice(STYLES), rng=rng) for _ in range(count)]
    for span in (span for run in runs for span in run):
        # Else they would seem to have begun while the processors were restarting.
        span.start, span.end = span.start - 10**13, span.end - 10**13
    one, _ = await findings_behind("collector.yaml", ["PROCESSOR_GRPC"], runs)
    three = [f"PROCESSOR_{number}" for number in (1, 2, 3)]
    return one, *await findings_behind("scale-out-static.yaml", three, runs)


if __name__ == "__main__":
    one, three, shares = asyncio.run(compare(int(sys.argv[1]) if sys.argv[1:] else 2000))
    print(f"one processor: {len(one)} findings {dict(Counter(rule for _, rule, _ in one))}")
    print(f"three, with {shares} runs: {len(three)} findings, {len(one ^ three)} differences")
    sys.exit(one != three)
