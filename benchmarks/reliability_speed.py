"""CPU time and peak memory of `agentotel reliability`, beside `analyze` on the same file.

    python benchmarks/reliability_speed.py [RUNS...]

The runs are made-up transcripts of 2 to 8 tool calls, with ten trials of each task.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = "get_order", "get_customer", "search_items", "get_stock", "get_invoice"


def transcript(number, dice):
    task = number // 10
    messages = [{"role": "user", "content": f"What happened to order A-{task}?"}]
    for index in range(dice.randint(2, 8)):
        name = TOOLS[index % len(TOOLS)] if dice.random() < 0.8 else dice.choice(TOOLS)
        function = {"name": name, "arguments": json.dumps({"order_id": f"A-{task}"})}
        call = {"id": f"c{index}", "type": "function", "function": function}
        result = json.dumps({"order_id": f"A-{task}", "status": "sent", "page": index})
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    messages.append({"role": "assistant", "content": "It is on its way."})
    labels = {"task_id": task, "trial": number % 10, "confidence": round(dice.random(), 2)}
    return {"id": str(number), **labels, "outcome": dice.random() < 0.7, "messages": messages}


def cost(*arguments):
    command = [sys.executable, "-m", "agentotel", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main(sizes):
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            before, after = (f"{folder}/{name}.jsonl" for name in ("before", "after"))
            for seed, path in enumerate((before, after)):
                dice = random.Random(seed)
                with Path(path).open("w") as file:
                    file.writelines(f"{json.dumps(transcript(n, dice))}\n" for n in range(size))
            commands = {
                "analyze": ["analyze", after],
                "reliability": ["reliability", after],
                "reliability --baseline": ["reliability", "--baseline", before, after],
            }
            for name, arguments in commands.items():
                print(f"{size:,} runs, {name}: {cost(*arguments)}", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [5_000, 50_000])
