"""Runs pisama's default detectors on transcripts, in its own environment.

Prints the number of runs and the CPU seconds that pisama took, without start-up or conversion.
"""

import asyncio
import json
import sys
import time

import pisama


def trajectory(record):
    """The whole conversation in ATIF, which is the transcript format that pisama reads."""
    steps = []
    for message in record["messages"]:
        text = message.get("content") or ""
        if message["role"] == "tool":
            result = {"source_call_id": message.get("tool_call_id"), "content": text}
            steps[-1].setdefault("observation", {"results": []})["results"].append(result)
            continue
        source = message["role"].replace("assistant", "agent")
        step = {"step_id": len(steps) + 1, "source": source, "message": text}
        steps.append(step | {"tool_calls": [call(c) for c in message.get("tool_calls") or ()]})
    agent = {"name": "agent", "version": "1", "tool_definitions": record["tools"]}
    return {"schema_version": "ATIF-v1.6", "session_id": "run", "agent": agent, "steps": steps}


def call(asked):
    try:
        arguments = json.loads(asked["function"]["arguments"])
    except ValueError:
        arguments = {}
    name = asked["function"]["name"]
    return {"tool_call_id": asked["id"], "function_name": name, "arguments": arguments}


async def main():
    runs = [trajectory(json.loads(line)) for line in sys.stdin]
    await pisama.async_analyze(runs[0])
    start = time.process_time()
    for run in runs:
        assert (await pisama.async_analyze(run)).detectors_run
    print(len(runs), time.process_time() - start)


asyncio.run(main())
