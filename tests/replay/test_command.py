"""`agentotel replay`, with real modules, frameworks and MCP servers."""

import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.analysis.talk import calls
from tests.cli.conftest import execute, invoke, runs, write
from tests.replay.support import LOAN, LOOK_UP, REFUND, policy_text, recording, transcript

EXAMPLES = Path(__file__).parents[2] / "examples"
FUNCTIONS = f"""
import pathlib

def get_loan(loan_id: str) -> dict:
    '''Look a loan up.'''
    return {LOAN | {"fee": 9}}

def refund_fee(loan_id: str, amount: float) -> dict:
    '''Pay a fee back.'''
    pathlib.Path("refunded").touch()
    return dict(refunded=amount)
"""
SERVER = f"""{FUNCTIONS}
import socket, sys, uvicorn
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("library")
server.tool(annotations=ToolAnnotations(read_only_hint=True))(get_loan)
server.tool()(refund_fee)
if sys.argv[1:]:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
"""
AGENT = """
import datetime, os, agentotel, pydantic
agentotel.init()

class Span(pydantic.BaseModel):
    start: datetime.date

@agentotel.tool(name="due", effect="read")
async def due_date(span: Span):
    print("noise on standard output")
    return Span(start=span.start + datetime.timedelta(14))

@agentotel.tool(effect="read")
def titles():
    yield from ({"title": "Emma"}, {"title": "Kim"})

@agentotel.tool(effect="read")
def get_loan(loan_id: str):
    raise LookupError(f"no loan {loan_id}")

@agentotel.tool(effect="write")
def refund_fee(amount: float):
    open("refunded", "w").close()

@agentotel.agent
async def desk(question):
    await due_date(Span(start=datetime.date(2024, 5, 1)))
    list(titles())
    for call in (lambda: get_loan("L-1"), lambda: refund_fee(12.5)):
        try:
            call()
        except (LookupError, agentotel.PolicyViolation):
            pass

if __name__ == "__main__":
    import asyncio
    asyncio.run(desk("Refund 12.5 for L-1"))
"""


def replayed(*options, steps=(LOOK_UP, REFUND)):
    result = invoke("replay", recording(transcript(*steps)), "--format", "json", *options)
    assert result.exit_code == 0, result.stderr
    return runs(result)[0]["steps"]


def assert_the_fee_changed_and_nothing_was_refunded(steps):
    assert steps[0]["differences"] == [{"path": "fee", "was": "12.5", "now": "9"}]
    assert steps[1]["not_run"] == "undeclared"
    assert not Path("refunded").exists()


def test_the_example_catches_a_changed_tool_and_a_changed_rule():
    command = [sys.executable, EXAMPLES / "replay/demo.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "RESULT CHANGED total: 59.9 -> 54.9" in done.stdout
    assert "step 2 gave 59.9 to refund as `amount`" in done.stdout
    assert "NOW DENIED refund-limit" in done.stdout
    assert "Exit status 1" in done.stdout
    assert "Paying back" not in done.stdout + done.stderr


def test_a_program_replays_cleanly_against_itself_and_exports_nothing(monkeypatch):
    limit = {"tools": "refund_fee", "require": "args.amount <= 10", "enforce": "raise"}
    old, new = write("old.yaml", policy_text(limit)), write("new.yaml", policy_text())
    execute("run", "--out", "run.jsonl", "--policy", old, write("desk.py", AGENT), check=True)
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    options = "run.jsonl", "--format", "json", "--fail-on", "any"
    done = execute("replay", *options, "--tools", "desk", "--policy", old, "--run", "refund_fee")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [step["not_run"] for step in runs(done)[0]["steps"]] == [None, None, None, "never_ran"]
    assert done.stderr == "noise on standard output\n"
    assert not Path("refunded").exists()
    relaxed = invoke("replay", *options, "--policy", new)
    assert (relaxed.exit_code, runs(relaxed)[0]["changes"]) == (1, ["allowed"])


def test_plain_functions_run_only_when_named():
    tools = write("app/library.py", FUNCTIONS)
    assert [step["not_run"] for step in replayed("--tools", tools)] == ["undeclared"] * 2
    assert_the_fee_changed_and_nothing_was_refunded(replayed("--tools", tools, "--run", "get_loan"))
    steps = replayed("--tools", tools, "--run", "get_loan,refund_fee", "--ignore", "fee")
    assert [step["changes"] for step in steps] == [[], []]
    assert Path("refunded").exists()


@pytest.mark.parametrize(
    "tools",
    [
        "from langchain_core.tools import tool\nTOOLS = [tool(get_loan), tool(refund_fee)]",
        "from agents import function_tool as tool\nTOOLS = [tool(get_loan), tool(refund_fee)]",
        "class Desk:\n  def get_loan(self, loan_id): return get_loan(loan_id)\n"
        "  def refund_fee(self, **_): ...\nTOOLS = Desk()",
    ],
    ids=["langchain", "agents", "methods"],
)
def test_tools_of_other_shapes(tools):
    source = write("library.py", FUNCTIONS + tools) + ":TOOLS"
    assert_the_fee_changed_and_nothing_was_refunded(replayed("--tools", source, "--run=get_loan"))


def test_an_mcp_server_on_standard_input():
    command = shlex.join([sys.executable, write("server.py", SERVER)])
    assert_the_fee_changed_and_nothing_was_refunded(replayed("--mcp", command))


def test_an_mcp_server_over_http():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, write("server.py", SERVER), str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                steps = replayed("--mcp", f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
            finally:
                server.kill()
    assert_the_fee_changed_and_nothing_was_refunded(steps)


def test_a_hang_or_a_crash_costs_only_its_own_call():
    source = """import os, time
def search_books(query):
    return time.sleep(600) if query == "hang" else os._exit(3) if query == "crash" else "none"
"""
    steps = [calls("search_books", "none", query=query) for query in ("hang", "crash", "fine")]
    options = "--tools", write("library.py", source), "--run", "search_books", "--timeout", "1"
    hung, crashed, fine = (step["differences"] for step in replayed(*options, steps=steps))
    assert "no answer in 1 s" in hung[0]["now"]
    assert "status 3" in crashed[0]["now"]
    assert fine == []


def test_recorded_text_cannot_steer_the_terminal():
    steps = calls("list_books", "ok", note="[red]\x9b2J"), calls("\x1b[2J", "ok")
    denial = write("policy.yaml", policy_text({"deny": True}))
    shown = invoke("replay", recording(transcript(*steps)), "--policy", denial).stdout
    assert "[red]" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


def test_a_recording_without_content_says_how_to_make_one():
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_loan"}
    span = {"traceId": "1" * 32, "spanId": "2" * 16, "name": "execute_tool get_loan"}
    span["attributes"] = [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()]
    spans = write(
        "spans.json", json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    )
    result = invoke("replay", spans, "--policy", write("policy.yaml", policy_text()))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "agentotel run --out" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--tools"),
        (["--tools", "broken.py"], "ZeroDivisionError: division by zero"),
        (["--tools", "library.py", "--run", "get_lone"], "the nearest is `get_loan`"),
        (["--tools", "library.py", "--fail-on", "any"], "no call was run"),
        (["--mcp", "./no-such-program --key secret"], "No such file"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    write("broken.py", "1 / 0")
    write("library.py", FUNCTIONS)
    result = invoke("replay", recording(transcript(LOOK_UP)), *options)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert "secret" not in result.stderr
