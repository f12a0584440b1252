"""Puts the example agent through the real path: SDK, OTLP, `agentotel collect`, findings.

python examples/demo.py [RECORDING]
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

AGENT = Path(__file__).with_name("support_agent.py")
AGENTOTEL = Path(sys.executable).with_name("agentotel")
SCENARIOS = {
    "healthy": "A run that goes well, so there is nothing to report",
    "invented-id": "The model makes up an order id",
    "loop": "The model repeats a call that keeps failing",
    "false-success": "The refund fails, and the model says that it is done",
}
INTRODUCTION = """\
A support agent sends OTLP to `agentotel collect` at {endpoint}, which prints the findings.
The agent uses the real OpenAI client, with a scripted local model that makes these mistakes.
Content capture is on to show the evidence. By default it is off, and the findings are the same.
"""
NEXT = """\
What to try next

  See each of these runs as a tree
    {agentotel} analyze {recording}
  Check a program that has never heard of agentotel (this one, or your own)
    {agentotel} run {plain_loop} loop
  Watch findings live: start the first, then run the second in another terminal
    {agentotel} collect
    {python} {agent} unknown-tool
  Read what each rule looks for
    {agentotel} rules

The examples use a real model when OPENAI_API_KEY is set. For Jaeger, see docs/collector.md.\
"""


def run_agent(scenario: str, endpoint: str) -> None:
    # The demo neither spends the user's API credit nor sends to their backend.
    theirs = ("OPENAI_", "OTEL_", "AGENTOTEL_")
    environment = {name: v for name, v in os.environ.items() if not name.startswith(theirs)} | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "AGENTOTEL_CAPTURE_CONTENT": "true",
        "no_proxy": "127.0.0.1",
    }
    # The agent logs its findings too. Only the processor's are shown here.
    agent = subprocess.run(
        [sys.executable, "-u", AGENT, scenario], env=environment, stderr=subprocess.PIPE, text=True
    )
    if agent.returncode:
        sys.exit(f"The example agent failed:\n{agent.stderr}")


def main() -> None:
    recording = Path(sys.argv[1] if len(sys.argv) > 1 else ".cache/demo.jsonl")
    recording.parent.mkdir(parents=True, exist_ok=True)
    recording.write_text("")
    command = [AGENTOTEL, "collect", "--http", "127.0.0.1:0", "--out", recording]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as processor:
        try:
            greeting = processor.stderr.readline()
            if not (endpoint := re.search(r"http://\S+", greeting)):
                sys.exit(f"agentotel collect did not start:\n{greeting}{processor.stderr.read()}")
            print(INTRODUCTION.format(endpoint=endpoint[0]))
            for scenario, story in SCENARIOS.items():
                print(f"=== {scenario}: {story}", flush=True)
                run_agent(scenario, endpoint[0])
                print()
        finally:
            processor.terminate()
    paths = {
        "agentotel": AGENTOTEL,
        "python": sys.executable,
        "recording": recording,
        "agent": AGENT,
        "plain_loop": AGENT.with_name("plain_loop.py"),
    }
    print(NEXT.format(**{name: shlex.quote(os.path.relpath(p)) for name, p in paths.items()}))


if __name__ == "__main__":
    main()
