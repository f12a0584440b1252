"""The commands on files, each as a process of its own, start-up included.

CPU is that of a command and its workers together. Memory is that of the largest one.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from agentotel.formats.otlp import otlp_json
from benchmarks.throughput import traffic
from tests.collector.support import EXAMPLES

# A small parent, because a child's peak memory starts at that of the process that forks it.
_WAIT = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""

_OWN_RULES = Path(__file__).parents[1] / "own_rules.py"
_RUNS_TO_CALIBRATE = 30
_ORDER_ID = {"order_id": {"type": "string"}}
_TOOLS = [
    {"name": name, "parameters": {"type": "object", "properties": properties}}
    for name, properties in (("get_order", _ORDER_ID), ("refund", _ORDER_ID | {"amount": {}}))
]


class Cost(NamedTuple):
    cpu: float
    mebibytes: float
    clock: float


def cost(*arguments):
    command = [sys.executable, "-c", _WAIT, sys.executable, "-m", "agentotel", *map(str, arguments)]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"agentotel {arguments[0]} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()), time.monotonic() - start)


def pisama_rate(python, records):
    """Runs per CPU-second, with its telemetry off."""
    worker = Path(__file__).with_name("pisama_worker.py")
    environment = {"DO_NOT_TRACK": "1", "PISAMA_TELEMETRY": "0", "PATH": os.defpath}
    lines = "".join(f"{json.dumps(record)}\n" for record in records)
    output = subprocess.check_output(
        [python, "-I", worker], input=lines, env=environment, text=True
    )
    runs, seconds = map(float, output.split())
    return runs / seconds


def made_up_run(number, calls):
    """Orders are looked up one after another, and the last is refunded. Five trials a task."""
    task = number // 5
    orders = [f"A-{1000 + task + index}" for index in range(calls - 1)]
    steps = [("get_order", {"order_id": order}) for order in orders]
    steps.append(("refund", {"order_id": orders[-1], "amount": 20.5}))
    messages = [{"role": "user", "content": f"Refund my last order. My first was {orders[0]}."}]
    for index, (tool, arguments) in enumerate(steps):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        result = arguments | {"total": 20.5, "next": f"A-{1001 + task + index}"}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{index}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{index}", "content": json.dumps(result)},
        ]
    messages.append({"role": "assistant", "content": f"I have refunded 20.50 for {orders[-1]}."})
    run = {"id": number, "task_id": task, "trial": number % 5, "outcome": number % 7 > 0}
    reference = {"task_id": task, "calls": [{"name": n, "arguments": a} for n, a in steps]}
    return run | {"messages": messages, "tools": _TOOLS}, reference


def on_transcripts(folder, runs, calls):
    """The arguments of each command, for made-up runs of this number and length."""
    made = [made_up_run(number, calls) for number in range(runs)]
    file, references = folder / "runs.jsonl", folder / "references.jsonl"
    file.write_text("".join(f"{json.dumps(run)}\n" for run, _ in made))
    references.write_text("".join(f"{json.dumps(task)}\n" for _, task in made[::5]))
    policy, tools = EXAMPLES / "policies/shop.yaml", EXAMPLES / "replay/todays_tools.py"
    commands = {
        "`analyze`": ["analyze", file],
        "`analyze --format json`": ["analyze", "--format", "json", file],
        "`analyze --policy`": ["analyze", "--policy", policy, file],
        "`analyze --html`": ["analyze", "--html", folder / "report.html", file],
        "`analyze --all`": ["analyze", "--all", file],
        "`analyze --rules`": ["analyze", "--rules", _OWN_RULES, file],
        "`triage`": ["triage", file],
        "`learn`": ["learn", file],
        "`reliability`": ["reliability", file],
        "`evaluate`": ["evaluate", "--references", references, file],
        "`replay`": ["replay", "--tools", tools, file],
    }
    if runs >= _RUNS_TO_CALIBRATE:
        model = folder / "risk.json"
        commands["`calibrate`"] = ["calibrate", "--out", model, file]
        commands["`analyze --risk-model`"] = ["analyze", "--risk-model", model, file]
    return commands


def on_spans(folder, runs):
    """The same for OTLP JSON, at about twelve spans a run."""
    file = folder / "spans.jsonl"
    requests = traffic.requests(traffic.agent_runs("otel-openai-agents", 12 * runs))
    file.write_bytes(b"".join(map(otlp_json.line, requests)))
    return ["analyze", file]
