import json
import os
import sys
from pathlib import Path

import pytest

import agentotel
from agentotel.policies import parse
from agentotel.rules import Kind, Rule, Severity
from agentotel.testing import check_rule
from tests.cli.conftest import execute, invoke, rules, runs, write

RULE_FILE = '''
from agentotel.rules import Kind, Rule, Severity

class LargeRefund(Rule):
    """A refund is over 100."""
    name = "large-refund"
    kind = Kind.POLICY_VIOLATION
    remedy = "Ask a person."

    def on_request(self, call):
        if (call.arguments or {}).get("amount", 0) > 100:
            self.report(call, Severity.ERROR, f"{call.label} is too large.")
'''
PROGRAM = """
import agentotel

with agentotel.agent("support", input="Refund 500, please."):
    agentotel.tool(name="refund")(lambda amount: "ok")(500)
"""


class Broken(Rule):
    name = "broken"
    kind = Kind.GOAL_DRIFT
    remedy = "None."

    def on_request(self, call):
        raise KeyError("oops")


class AnyCall(Rule):
    name = "any-call"
    kind = Kind.GOAL_DRIFT
    remedy = "None."

    def on_request(self, call):
        self.report(call, Severity.ERROR, "A call was made.")


def call_tool(agent="support", tool="refund"):
    with agentotel.agent(agent, input="Refund 500, please."):
        return agentotel.tool(name=tool)(lambda amount: "ok")(500)


def test_a_faulty_rule_costs_only_itself(traced, caplog):
    agentotel.init(rules=[Broken, "no_such_module", AnyCall], strict=False)

    assert call_tool() == "ok"
    assert traced.rules == ["any-call"]
    assert "broken:fault" in traced.span("run summary").attributes["agentotel.run.unchecked"]
    assert "no_such_module cannot be loaded" in caplog.text


def test_a_rule_can_halt_a_run_and_is_gone_after_shutdown(traced):
    agentotel.init(rules=AnyCall, halt_on="any-call")
    with agentotel.agent("support", input="Refund 500, please."):
        refund = agentotel.tool(name="refund")(lambda amount: "ok")
        refund(500)
        with pytest.raises(agentotel.RunHalted):
            refund(500)

    agentotel.shutdown()
    with pytest.raises(ValueError, match="any-call"):
        agentotel.init(halt_on="any-call")


def test_check_rule_raises_the_rules_own_exception():
    with pytest.raises(KeyError, match="oops"):
        check_rule(Broken, "call: refund(amount=5) -> ok")


def test_a_recording_is_checked_by_a_rule_once_whether_or_not_the_sdk_had_it():
    write("own.py", RULE_FILE)
    write("program.py", PROGRAM)
    execute("run", "--out", "without.jsonl", "program.py")
    live = execute(
        "run", "--rules", "own.py", "--format", "json", "--out", "with.jsonl", "program.py"
    )

    assert rules(*runs(live)) == ["large-refund"]
    assert "large-refund" in Path("with.jsonl").read_text()
    assert rules(*runs(invoke("analyze", "--format", "json", "without.jsonl"))) == []
    checked = invoke("analyze", "--format", "json", "--rules", "own.py", "without.jsonl")
    assert rules(*runs(checked)) == ["large-refund"]


def test_an_installed_package_adds_its_rules():
    write("site/own.py", RULE_FILE)
    write("site/own-1.dist-info/METADATA", "Name: own\nVersion: 1\n")
    write("site/own-1.dist-info/entry_points.txt", "[agentotel.rules]\nown = own\nbad = missing\n")
    listed = execute("rules", "--format", "json", env=os.environ | {"PYTHONPATH": "site"})

    assert "large-refund" in [json.loads(line)["name"] for line in listed.stdout.splitlines()]
    assert "entry point bad" in listed.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"large-refund"', '"false-success"', "name of the built-in rule"),
        ("Kind.POLICY_VIOLATION", '"oops"', "needs a `kind`"),
        ("remedy =", "fix =", "needs a `remedy`"),
        ("class ", "clas ", "SyntaxError"),
        ("def on_request", "async def on_request", "would never run"),
        ("(Rule)", "", "has no subclass"),
    ],
)
def test_a_command_names_what_is_wrong_with_a_rule(old, new, cause):
    result = invoke("rules", "--rules", write("own.py", RULE_FILE.replace(old, new)))

    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_policy_changes_a_rule_for_one_agent_or_tool(traced):
    agentotel.init(rules=[AnyCall])
    cases = "[{agent: Poller, suppress: true}, {tools: get_*, severity: warning}]"
    agentotel.init(policy=parse(f"version: 1\nbuilt_in: {{any-call: {{cases: {cases}}}}}"))
    call_tool(agent="poller")
    call_tool(tool="get_order")
    call_tool()

    found = [(finding.agent, finding.tool, finding.severity) for finding in traced.findings]
    assert found == [("support", "get_order", "warning"), ("support", "refund", "error")]


def _tamper(self, call):
    call.arguments.clear()
    call.name = "other"


@pytest.mark.parametrize(
    "misdeed",
    [
        _tamper,
        lambda self, call: self.report(call, Severity.ERROR, b"bytes"),
        lambda self, call: self.report(call, Severity.ERROR, "Text.", tool=5),
        lambda self, call: self.cannot_check(5),
        lambda self, call: sys.exit(1),
    ],
)
def test_a_rule_that_misbehaves_changes_no_other_finding(traced, misdeed):
    class Large(AnyCall):
        def on_request(self, call):
            self.report(call, Severity.ERROR, "It is large.", call.arguments["amount"])

    first = type("First", (Broken,), {"name": "a-first", "on_request": misdeed})
    agentotel.init(rules=[first, Large], strict=False)

    assert call_tool() == "ok"
    assert [(found.rule, found.tool) for found in traced.findings] == [("any-call", "refund")]


def test_a_rule_that_always_raises_is_logged_once(caplog):
    write("own.py", RULE_FILE.replace("(call.arguments or {})", "call.oops"))
    calls = [{"id": "1", "function": {"name": "refund", "arguments": "{}"}}]
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}]
    write("runs.jsonl", (json.dumps({"messages": messages}) + "\n") * 5)
    invoke("analyze", "--rules", "own.py", "runs.jsonl")

    assert caplog.text.count("own.py") == 1
