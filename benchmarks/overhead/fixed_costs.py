"""What agentotel costs when nothing is traced: a disabled call, and starting up."""

import statistics
import subprocess
import sys

_DISABLED = """
import asyncio, time, agentotel
agentotel.init()

def function(a, b): return a
async def coroutine(a, b): return a
def generator(a, b): yield a

async def nanoseconds(loop, target):
    rounds = []
    for _ in range(15):
        start = time.process_time_ns()
        await loop(target)
        rounds.append((time.process_time_ns() - start) / 20_000)
    return sorted(rounds)[7]

async def call(target):
    for _ in range(20_000): target(1, b=2)
async def wait(target):
    for _ in range(20_000): await target(1, b=2)
async def iterate(target):
    for _ in range(20_000): list(target(1, b=2))

for loop, plain in (call, function), (wait, coroutine), (iterate, generator):
    after, before = (asyncio.run(nanoseconds(loop, f)) for f in (agentotel.tool(plain), plain))
    print(plain.__name__, (after - before) / 1000)
"""
_TIMED = """
import os, time
start = time.process_time()
{}
print((time.process_time() - start) * 1000, flush=True)
os._exit(0)
"""
_STOCK = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
TracerProvider().add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
"""
_STARTS = {
    "The bare SDK and exporter": _STOCK,
    "`import agentotel` and `init()`": "import agentotel; agentotel.init()",
    "The same and a first tool call": (
        "import agentotel; agentotel.init(); agentotel.tool(lambda: 1)()"
    ),
}


def _run(code, environment):
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def disabled_calls(environment):
    """Microseconds added, by kind of function."""
    lines = _run(_DISABLED, environment | {"AGENTOTEL_DISABLED": "true"}).splitlines()
    return {kind: float(added) for kind, added in map(str.split, lines)}


def start_up(environment, rounds):
    """Milliseconds of CPU, each time in a new process. The bare SDK is first."""
    # By default we export metrics too, and setting that up counts.
    environment = {k: v for k, v in environment.items() if k != "OTEL_METRICS_EXPORTER"}
    timings = {title: [] for title in _STARTS}
    for _ in range(rounds):
        for title, code in _STARTS.items():
            timings[title].append(float(_run(_TIMED.format(code), environment)))
    return {title: statistics.median(values) for title, values in timings.items()}
