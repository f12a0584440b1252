"""What a 50-rule policy adds to a tool call: python -m benchmarks.policy_overhead"""

import platform
import time
from operator import sub
from statistics import median

from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

import agentotel
from agentotel import policies

ROUNDS, CALLS = 40, 50
APPLYING = (0, 1, 3, 5, 50)
# Where a demand has a figure, each rule has its own in place of N.
DEMANDS = [
    "require: args.amount <= 100N",
    "after: {tool: get_order, same: order_id}",
    "require: \"result('get_order', {'order_id': args.order_id}).total < 100N\"",
    "when: args.amount < -N, deny: true",
    "at_most: 5N, per: order_id",
]


class Discard(SpanExporter):
    def export(self, spans):
        return SpanExportResult.SUCCESS


def fifty_rules(applying, spans):
    """The first `applying` are about the tool that is timed, and the rest about others."""
    rules = [
        f"- {{name: r{n}, enforce: true, tools: {'refund' if n < applying else f'tool_{n}'}, "
        f"{DEMANDS[n % len(DEMANDS)].replace('N', str(n))}}}"
        for n in range(50)
    ]
    return policies.parse("\n".join(["version: 1", f"spans: {spans}", "rules:", *rules]))


@agentotel.tool(effect="read")
def get_order(order_id):
    return {"order_id": order_id, "status": "delivered", "total": 59.9}


@agentotel.tool(effect="write")
def refund(order_id, amount):
    return {"order_id": order_id, "refunded": amount}


def microseconds(policy, provider):
    """The median of the calls of one run."""
    agentotel.init(policy=policy, tracer_provider=provider, integrations=[], strict=True)
    orders, times = [f"A-{1000 + n}" for n in range(CALLS)], []
    with agentotel.agent("support", input=f"Refund 59.9 on each of {', '.join(orders)}."):
        for order in orders:
            get_order(order)
            start = time.thread_time_ns()
            refund(order, 59.9)
            times.append(time.thread_time_ns() - start)
    agentotel.shutdown()
    return median(times) / 1000


def main():
    print(f"CPU µs of the calling thread, Python {platform.python_version()}\n")
    print(f"| Rules that apply | No policy | {' | '.join(map(str, APPLYING))} |")
    print("|---" * (len(APPLYING) + 2) + "|")
    for label, sampler, spans in (
        ("Sampled", sampling.ALWAYS_ON, "all"),
        ("With `spans: breaches`", sampling.ALWAYS_ON, "breaches"),
        ("Unsampled", sampling.ALWAYS_OFF, "all"),
    ):
        cases = [None, *(fifty_rules(applying, spans) for applying in APPLYING)]
        provider = TracerProvider(sampler)
        provider.add_span_processor(BatchSpanProcessor(Discard()))
        # The cases take turns, so that a busy machine slows them alike.
        rounds = [[microseconds(case, provider) for case in cases] for _ in range(ROUNDS)]
        plain, *others = zip(*rounds, strict=True)
        added = (f"{median(map(sub, times, plain)):+.0f}" for times in others)
        print(f"| {label} | {median(plain):.0f} | {' | '.join(added)} |")


if __name__ == "__main__":
    main()
