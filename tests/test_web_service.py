"""The FastAPI example runs under `agentotel run`, with workers, as its guide says."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from examples.scripted_model import GENERIC_REPLY, SCENARIOS

EXAMPLES = Path(__file__).parent.parent / "examples"
TURNS = [
    ("first", SCENARIOS["healthy"]),
    ("second", SCENARIOS["false-success"]),
    ("second", ["Thank you.", GENERIC_REPLY]),
]


@pytest.mark.slow
def test_each_streamed_turn_is_one_run_of_its_session(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = ["uvicorn", "web_service:app", "--app-dir", EXAMPLES, "--workers", "2"]
        server += ["--fd", str(listener.fileno()), "--timeout-worker-healthcheck", "120"]
        process = subprocess.Popen(
            [sys.executable, "-m", "agentotel", "run", "--format", "json", "-m", *server],
            cwd=tmp_path,
            env=os.environ | {"AGENTOTEL_STRICT": "true"},
            pass_fds=[listener.fileno()],
            stdout=subprocess.PIPE,
        )
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/chat"
            for session, script in TURNS:
                reply = httpx.post(f"{url}/{session}", json={"question": script[0]}, timeout=120)
                assert reply.text == script[-1]
        finally:
            process.terminate()
            output, _ = process.communicate(timeout=120)
    runs = sorted(map(json.loads, output.splitlines()), key=lambda run: run["started"])
    assert [(run["conversation"], run["verdict"]) for run in runs] == [
        ("first", "clean"),
        ("second", "failed"),
        ("second", "clean"),
    ]
    assert [finding["rule"] for finding in runs[1]["findings"]] == ["false-success"]
