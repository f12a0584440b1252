"""Installed as users install it, away from the checkout, the commands work."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
MAX_PACKAGES = 55  # genai-prices brings six, and the CEL library three.
AGENT = """
import agentotel

@agentotel.tool
def get_order(order_id: str):
    return {"error": "no such order"}

@agentotel.agent
def support(question: str):
    for _ in range(3):
        get_order("A-1001")
    return "Sorry, I cannot find it."

support("Where is A-1001?")
"""


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(params=["wheel", "git"])
def requirement(request, tmp_path):
    if request.param == "git":
        return f"git+{CHECKOUT.as_uri()}"
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", CHECKOUT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    return wheel


def rules(output):
    (line,) = output.splitlines()
    return [finding["rule"] for finding in json.loads(line)["findings"]]


def send_when_listening(process, url, body):
    request = Request(url, body, {"Content-Type": "application/json"})
    deadline = time.monotonic() + 60
    while True:
        try:
            return build_opener(ProxyHandler({})).open(request, timeout=10).close()
        except OSError:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def test_run_analyze_and_collect_work(requirement, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    pinned = ["--no-compile", "--constraint", CHECKOUT / "constraints.txt"]
    run(*pip, "install", *pinned, requirement)
    assert len(json.loads(run(*pip, "list", "--format", "json"))) <= MAX_PACKAGES
    agentotel = os.path.abspath("env/bin/agentotel")

    Path("agent.py").write_text(AGENT)
    shown = run(agentotel, "run", "--format", "json", "--out", "run.jsonl", "agent.py")
    assert "repeated-call" in rules(shown)
    assert run(agentotel, "analyze", "--format", "json", "run.jsonl") == shown

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [agentotel, "collect", "--http", address, "--out", "collected.jsonl"]
    with subprocess.Popen(command) as collector:
        try:
            for line in Path("run.jsonl").read_bytes().splitlines():
                send_when_listening(collector, f"http://{address}/v1/traces", line)
        finally:
            collector.terminate()
    assert rules(run(agentotel, "analyze", "--format", "json", "collected.jsonl")) == rules(shown)

    # The integrations come in the same wheel, and are found by entry point.
    run(*pip, "install", *pinned, "openai")
    shutil.copytree(CHECKOUT / "examples", "examples")
    loop = run(agentotel, "run", "--format", "json", "examples/plain_loop.py", "unknown-tool")
    assert "unknown-tool" in rules(loop)
