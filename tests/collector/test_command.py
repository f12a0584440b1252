import json
import signal
import subprocess
import sys
from urllib.request import Request, urlopen

import pytest
from typer.testing import CliRunner

from agentotel.cli.main import app
from agentotel.collector.settings import Address, Settings, SetupError, listeners
from tests.collector.support import AGENTOTEL, EXAMPLES, PROTOBUF, agent_run, collect, encode


def analyzed(path):
    result = CliRunner().invoke(app, ["analyze", "--format", "json", str(path)])
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_findings_are_printed_live_and_recorded_and_a_signal_drains(tmp_path, stop):
    out = tmp_path / "spans.jsonl"
    with collect("--out", out) as process:
        url = f"http://{process.http}/v1/traces"
        urlopen(Request(url, encode(agent_run()), {"Content-Type": PROTOBUF})).close()
        assert "repeated-call" in process.stdout.readline()
        process.send_signal(stop)
        _, log = process.communicate(timeout=30)
    assert process.returncode == 0
    assert "Traceback" not in log
    assert "agentotel.run.verdict" in out.read_text()
    (run,) = analyzed(out)
    assert [finding["rule"] for finding in run["findings"]].count("repeated-call") == 1


def test_output_that_nobody_reads_holds_up_neither_spans_nor_the_exit():
    with collect() as process:
        url = f"http://{process.http}/v1/traces"
        for _ in range(4):  # Several times what a pipe holds.
            spans = [span for _ in range(150) for span in agent_run()]
            urlopen(Request(url, encode(spans), {"Content-Type": PROTOBUF}), timeout=30).close()
        urlopen(f"http://{process.http}/healthz", timeout=30).close()
        process.terminate()
        assert process.wait(timeout=30) == 0
        assert "findings were not printed" in process.stderr.read()


def test_two_run_side_by_side_but_share_no_port():
    with collect() as first, collect():
        for option, taken in (("--http", first.http), ("--grpc", first.grpc)):
            command = [AGENTOTEL, "collect", "--http", "127.0.0.1:0", option, taken]
            result = subprocess.run(command, capture_output=True, text=True, timeout=60)
            assert result.returncode == 2
            (message,) = result.stderr.splitlines()
            assert f"{taken}: Address already in use" in message
            assert option in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--grpc", "localhost"], "HOST:PORT"),
        (["--grpc", "127.0.0.1:70000"], "HOST:PORT"),
        (["--forward", "localhost:4318"], "OTLP address"),
        (["--forward", "http://localhost:port"], "OTLP address"),
        (["--idle-timeout", "0"], "positive"),
        (["--idle-timeout", "nan"], "positive"),
        (["--out", "missing/spans.jsonl"], "No such file"),
    ],
)
def test_a_bad_option_is_named(options, cause, tmp_path):
    command = [AGENTOTEL, "collect", "--http", "127.0.0.1:0", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=tmp_path)
    assert result.returncode == 2
    assert cause in result.stderr


def test_the_defaults_are_loopback_and_the_standard_ports():
    assert listeners(None, None) == (("127.0.0.1", 4318), ("127.0.0.1", 4317))
    assert listeners(":5000", None) == (("127.0.0.1", 5000), None)
    assert listeners(None, "[::1]:5000") == (("127.0.0.1", 4318), ("::1", 5000))


def test_forwarding_to_itself_is_refused():
    with pytest.raises(SetupError, match="own address"):
        Settings(Address("127.0.0.1", 4318), None, forward="http://localhost:4318")


def test_other_commands_load_no_server():
    check = "import sys, agentotel.cli.main; sys.exit(bool({'aiohttp', 'grpc'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_demo_shows_each_failure_and_none_in_the_healthy_run(tmp_path):
    recording = tmp_path / "demo.jsonl"
    command = [sys.executable, EXAMPLES / "demo.py", recording]
    output = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    _, healthy, invented, loop, false_success = output.split("=== ")
    assert "Trace " not in healthy
    assert "tool_hallucination" in invented
    assert "recovery_loop" in loop
    assert "premature_termination" in false_success
    assert [bool(run["findings"]) for run in analyzed(recording)] == [False, True, True, True]
