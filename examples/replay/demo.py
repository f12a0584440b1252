"""Replay catches a changed tool and a changed rule.

    python examples/replay/demo.py

It records the support agent as it refunds a kettle. It then replays that run against
todays_tools.py and todays_policy.yaml. The model is scripted.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTED = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}


def agentotel(*arguments, **options):
    arguments = [str(argument) for argument in arguments]
    print(f"$ agentotel {shlex.join(arguments)}", flush=True)
    command = [sys.executable, "-m", "agentotel", *arguments]
    return subprocess.run(command, cwd=HERE, env=SCRIPTED, **options)


with tempfile.TemporaryDirectory() as folder:
    recording = Path(folder, "yesterday.jsonl")
    agentotel(
        "run", "--out", recording, "../support_agent.py", stdout=subprocess.DEVNULL, check=True
    )
    today = "--tools", "todays_tools.py", "--policy", "todays_policy.yaml"
    replayed = agentotel("replay", recording, *today, "--fail-on", "any")
    print(f"Exit status {replayed.returncode}")
