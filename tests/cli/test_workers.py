"""The file commands give the same output whether or not workers share the work."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agentotel.analysis import registry, risk_model
from agentotel.analysis.engine import Analysis
from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model.run import Ending
from agentotel.model.step import Step, StepKind
from agentotel.policies import load
from agentotel.runs import traces, workers
from tests.cli.conftest import invoke, runs, write
from tests.collector.support import EXAMPLES
from tests.dialects.support import RECORDINGS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests fork")

POLICY = str(EXAMPLES / "policies/shop.yaml")
SPANS = [
    str(RECORDINGS[0].parents[1] / name)
    for name in ("twice-otel", "otel-openai-v2-logs", "strands")
]
RULES = """
import multiprocessing, os
from agentotel.rules import Kind, Rule, Severity

class Refund(Rule):
    name = "any-refund"
    kind = Kind.POLICY_VIOLATION
    remedy = "Ask first."

    def on_request(self, call):
        order = (call.arguments or {}).get("order_id", "")
        if order == "A-1007":
            print("a rule's own line")
        if order == "A-1009" and os.environ.get("DIE") and multiprocessing.parent_process():
            os._exit(1)
        if order > "A-1020" and multiprocessing.parent_process():
            raise RuntimeError("this rule needs the main process")
        self.report(call, Severity.WARNING, "A refund was made.")
"""
CONNECTED = """
import os
from agentotel.rules import Kind, Rule

OPENER = os.getpid()

def read(text):
    with open("uses.txt", "a") as uses:
        print(OPENER, os.getpid(), file=uses)
    return []

class Lookup(Rule):
    name = "lookup"
    kind = Kind.POLICY_VIOLATION
    remedy = "Ask first."

    def on_request(self, call):
        read(call.name)
"""
EAGER = """
from agentotel.cli.main import main
from agentotel.runs import workers
workers._SECONDS_ALONE.update(fork=0, spawn=0)
main()
"""
SHORT_OF_ROOM = """
import resource
from agentotel.cli.main import main
from agentotel.runs import traces
traces._IN_MEMORY_BYTES = 1
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
main()
"""


def transcript(number):
    order = f"A-{1000 + number}"
    function = {"name": "refund", "arguments": json.dumps({"order_id": order, "amount": 900})}
    result = {"error": "declined"} if number % 3 else {"refunded": order}
    messages = [
        {"role": "user", "content": f"Please refund {order}."},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
        {"role": "assistant", "content": "I have refunded your order."},
    ]
    labels = {"id": number, "task_id": number // 2, "outcome": number % 3 == 0}
    return json.dumps(labels | {"messages": messages}) + "\n"


def line_of_traces(attributes, count, resource=None):
    """Return a line of OTLP JSON with one span for each trace."""
    spans = [
        Span(f"{number:032x}", "a" * 16, None, "chat", 1, 2, attributes, resource=resource or {})
        for number in range(1, count + 1)
    ]
    return otlp_json.line(otlp_proto.write(spans))


@pytest.fixture(autouse=True)
def files(in_an_empty_folder, monkeypatch):
    monkeypatch.setattr(workers, "_set_up", {})
    write("runs.jsonl", "".join(map(transcript, range(24))))
    write("rules.py", RULES)
    tasks = [{"task_id": task, "calls": [{"name": "refund"}]} for task in range(12)]
    write("tasks.jsonl", "".join(f"{json.dumps(task)}\n" for task in tasks))
    spans = b"".join(file.read_bytes() for file in sorted(Path(SPANS[2]).iterdir()))
    spans = gzip.decompress(spans) if spans.startswith(b"\x1f\x8b") else spans
    damaged = b'{"resourceSpans": [{\n' + b"[" * 700 + b"]" * 700 + b"\n"
    mixed = transcript(30).encode() * 3 + spans + damaged + transcript(31).encode()
    write("mixed.jsonl.gz", gzip.compress(mixed))
    yield
    registry.use([])
    risk_model.use(None)


@pytest.fixture
def compare(monkeypatch):
    """Runs a command alone and then with workers, and returns what both gave."""
    from_workers = []
    finish = workers._Batch.finish

    def spy(batch, results):
        from_workers.extend(filter(None, results or ()))
        finish(batch, results)

    def outcome(count, arguments):
        monkeypatch.setenv("AGENTOTEL_WORKERS", count)
        result = invoke(*arguments)
        written = [file.read_text() for file in sorted(Path().glob("out.*"))]
        written = [re.sub(r'"written":"[^"]*"', "", text) for text in written]
        return result.exit_code, result.stdout, result.stderr, written

    def compare(*arguments, method="fork"):
        monkeypatch.setattr(workers, "_start_method", lambda: method)
        alone = outcome("1", arguments)
        assert not from_workers
        assert outcome("2", arguments) == alone
        assert len(from_workers) > 10
        return alone

    monkeypatch.setattr(workers._Batch, "finish", spy)
    monkeypatch.setattr(workers, "_SECONDS_ALONE", {"fork": 0, "spawn": 0})
    monkeypatch.setattr(workers, "_BATCH_ITEMS", 3)
    return compare


@pytest.mark.parametrize(
    "command",
    [
        ["analyze", "--fail-on", "error"],
        ["analyze", "--all", "--policy", POLICY],
        ["analyze", "--format", "json", "--rules", "rules.py", "--html", "out.html"],
        ["triage", "--by", "task_id", "--html", "out.html"],
        ["reliability", "--format", "json", "--policy", POLICY],
        ["evaluate", "--references", "tasks.jsonl", "--format", "json"],
        ["replay", "--policy", POLICY, "--format", "json"],
    ],
    ids=" ".join,
)
def test_output_complaints_and_status_are_the_same(compare, command):
    inputs = "runs.jsonl", "missing.jsonl", "mixed.jsonl.gz", *SPANS[:2]
    status, output, complaints, _ = compare(*command, *inputs)

    assert status == 2
    assert output
    assert "missing.jsonl: cannot be opened" in complaints
    assert "mixed.jsonl.gz, line" in complaints


@pytest.mark.parametrize("command", [["learn"], ["calibrate", "-o", "out.json"]], ids=" ".join)
def test_what_is_learned_is_the_same(compare, command):
    assert compare(*command, "runs.jsonl")[0] == 0


def test_spawned_workers_get_the_policy_the_rules_and_the_risk_model(compare):
    model = risk_model.RiskModel(3.0, {}, {})
    write("risk.json", model.as_text())
    options = "--policy", POLICY, "--rules", "rules.py", "--risk-model", "risk.json"
    arguments = "analyze", "--format", "json", *options, "runs.jsonl", SPANS[0]
    _, output, _, _ = compare(*arguments, method="spawn")

    assert "any-refund" in output


def test_a_policys_unchecked_rules_have_the_same_order_in_every_process():
    policy = load(EXAMPLES / "policies/retail.yaml")
    run = Analysis(policy=policy).close("run", Step(StepKind.AGENT, "desk"), Ending.INCOMPLETE)
    listed = [name for name in run.unchecked if name in policy.rule_names]

    assert listed == sorted(policy.rule_names)


def test_the_share_of_a_worker_that_dies_is_checked_again(compare, monkeypatch):
    arguments = "analyze", "--format", "json", "--rules", "rules.py", "runs.jsonl"
    _, expected, _, _ = compare(*arguments)
    monkeypatch.setenv("DIE", "1")
    result = invoke(*arguments)

    assert (result.exit_code, result.stdout) == (0, expected)
    assert "a worker process died" in result.stderr


def test_a_rule_that_fails_only_in_a_worker_still_checks_every_run(compare):
    _, output, _, _ = compare("analyze", "--format", "json", "--rules", "rules.py", "runs.jsonl")

    assert output.count('"rule": "any-refund"') == 24


@pytest.mark.parametrize("setting", ["--rules", "AGENTOTEL_REPLY_READER"])
def test_workers_do_not_share_a_connection_that_a_users_code_opened(setting):
    write("connected.py", CONNECTED)
    arguments = ["analyze", "--format", "json", "runs.jsonl"]
    environment = os.environ | {"AGENTOTEL_WORKERS": "2", "PYTHONPATH": "."}
    if setting == "--rules":
        arguments += [setting, "connected.py"]
    else:
        environment[setting] = "connected:read"
    command = [sys.executable, "-c", EAGER, *arguments]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    uses = {tuple(line.split()) for line in Path("uses.txt").read_text().splitlines()}

    assert uses
    assert all(opener == user for opener, user in uses)


def test_small_input_starts_no_worker(monkeypatch):
    monkeypatch.setenv("AGENTOTEL_WORKERS", "2")
    monkeypatch.delattr(workers.Workers, "_start")
    write("one.jsonl", transcript(1))

    assert len(runs(invoke("analyze", "--format", "json", "one.jsonl"))) == 1


def test_a_containers_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr(workers, "_CPU_QUOTA", Path("cpu.max"))
    for quota, cores in (("max 100000\n", 8), ("250000 100000\n", 3)):
        write("cpu.max", quota)
        assert workers.usable_cores() == cores


def test_a_count_of_workers_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("AGENTOTEL_WORKERS", "many")
    result = invoke("analyze", "runs.jsonl")

    assert result.exit_code == 2
    assert "AGENTOTEL_WORKERS" in result.stderr


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch):
    monkeypatch.setattr(traces, "_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr("tempfile.tempdir", "missing")
    result = invoke("analyze", SPANS[0])

    assert result.exit_code == 2
    assert "set TMPDIR" in result.stderr


def test_a_temporary_file_that_fills_up_is_named():
    write("web.jsonl", line_of_traces({"url.path": "/"}, 100))
    command = [sys.executable, "-B", "-c", SHORT_OF_ROOM, "analyze", "web.jsonl"]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 2
    assert "set TMPDIR" in result.stderr


def test_a_resource_is_not_held_again_for_each_trace():
    host = {"service.name": "shop", "process.command_line": "x" * 5000}
    line = line_of_traces({"url.path": "/"}, 100, host)
    parts = traces.parts_of(otlp_json.read(json.loads(line)))

    assert sum(len(part.records) for part in parts) < 2 * len(line)


def test_a_schema_that_is_too_deep_to_pack_is_still_read(compare):
    schema = '{"a":' * 800 + "1" + "}" * 800
    tools = f'[{{"name": "find", "parameters": {schema}}}]'
    chat = {"gen_ai.operation.name": "chat", "gen_ai.tool.definitions": tools}
    write("deep.jsonl", line_of_traces(chat, 2))
    status, output, _, _ = compare("analyze", "--format", "json", "runs.jsonl", "deep.jsonl")

    assert (status, output.count("\n")) == (0, 26)


@pytest.mark.parametrize(("end", "status"), [("interrupt", 130), ("close", 1), ("kill", -9)])
def test_a_stalled_pipe_holds_no_run_back_and_no_worker_outlives_the_command(end, status):
    command = [sys.executable, "-c", EAGER, "analyze", "--format", "json", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"AGENTOTEL_WORKERS": "2"}
    with subprocess.Popen(command, **pipes, env=environment, text=True, process_group=0) as child:
        for number in range(3):
            print(transcript(number), end="", file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline())["run"] == str(number)
        if end == "interrupt":
            os.killpg(child.pid, signal.SIGINT)
        elif end == "kill":
            child.kill()
        else:
            child.stdout.close()
            print(transcript(3), end="", file=child.stdin, flush=True)
        # The workers hold this pipe open for as long as they live.
        assert child.stderr.read() == ""
    assert child.returncode == status
