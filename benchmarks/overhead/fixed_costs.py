"""What agentotel costs once or when it is off: a disabled call, starting up, and a first call."""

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
_FIRST_CALL = """
import os, time, agentotel
agentotel.init()
time.sleep({pause})
messages = [{{"role": "user", "content": "Please cancel order ORD-1001."}}]
tools = [{{"type": "function", "function": {{"name": "cancel_order"}}}}]

wall, cpu = time.perf_counter(), time.thread_time()
with agentotel.model_call("gpt-4o-mini", provider="openai", messages=messages, tools=tools) as call:
    time.sleep({latency})
    call.record("Do you want me to cancel all of it?", input_tokens=40, output_tokens=10)
wall, cpu = time.perf_counter() - wall - {latency}, time.thread_time() - cpu
print(wall * 1000, cpu * 1000, flush=True)
os._exit(0)
"""
# The seconds from `init()` to the call, and those that the model takes.
_FIRST_CALLS = {
    "At once, and the model takes no time": (0, 0),
    "50 ms later, and the model takes no time": (0.05, 0),
    "At once, and the model takes 300 ms": (0, 0.3),
    "A second later, and the model takes no time": (1, 0),
}


def _run(code, environment):
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def _with_metrics(environment):
    """By default we export metrics too, and setting that up counts."""
    return {name: value for name, value in environment.items() if name != "OTEL_METRICS_EXPORTER"}


def disabled_calls(environment):
    """Microseconds added, by kind of function."""
    lines = _run(_DISABLED, environment | {"AGENTOTEL_DISABLED": "true"}).splitlines()
    return {kind: float(added) for kind, added in map(str.split, lines)}


def start_up(environment, rounds):
    """Milliseconds of CPU, each time in a new process. The bare SDK is first."""
    environment = _with_metrics(environment)
    timings = {title: [] for title in _STARTS}
    for _ in range(rounds):
        for title, code in _STARTS.items():
            timings[title].append(float(_run(_TIMED.format(code), environment)))
    return {title: statistics.median(values) for title, values in timings.items()}


def first_call(environment, rounds):
    """Milliseconds that a process's first model call holds the calling thread: waiting, and CPU."""
    environment = _with_metrics(environment)
    figures = {}
    for title, (pause, latency) in _FIRST_CALLS.items():
        code = _FIRST_CALL.format(pause=pause, latency=latency)
        timings = [map(float, _run(code, environment).split()) for _ in range(rounds)]
        figures[title] = [statistics.median(column) for column in zip(*timings, strict=True)]
    return figures
