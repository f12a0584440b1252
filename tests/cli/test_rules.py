import subprocess
import sys

import agentotel
from agentotel.analysis.rules import RULES
from agentotel.analysis.rules.hallucination.unknown_tool import UnknownTool
from tests.cli.conftest import invoke, runs


def test_every_rule_is_in_every_format():
    listed, markdown = invoke("rules").stdout, invoke("rules", "--format", "markdown").stdout
    entries = {entry["name"]: entry for entry in runs(invoke("rules", "--format", "json"))}
    assert len(entries) == len(RULES)
    for rule in RULES:
        entry = entries[rule.name]
        assert (entry["kind"], entry["remedy"]) == (rule.kind, rule.remedy)
        assert entry["summary"]
        assert entry["summary"] in listed
        assert f"## {rule.name}\n\n{entry['explanation']}\n" in markdown
        assert f"```text\n{entry['failing_example']}\n```" in markdown


def test_a_rule_is_explained_by_its_name_or_its_kind():
    for name in ("unknown-tool", "Unknown_Tool", "tool_hallucination"):
        output = invoke("rules", name).stdout
        assert UnknownTool.remedy in output
        assert UnknownTool.false_alarms in output
        assert 'call: void_loan(loan_id="LN-4021")' in output
        assert "recovery_loop" not in output


def test_a_mistyped_rule_gets_the_nearest_name():
    result = invoke("rules", "unkown-tool")
    assert result.exit_code == 2
    assert "did you mean unknown-tool?" in result.stderr


def test_version_loads_no_server_or_report_code():
    command = [sys.executable, "-X", "importtime", "-m", "agentotel", "--version"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert result.stdout == f"agentotel {agentotel.__version__}\n"
    assert "typer" in imported
    assert not imported & {"aiohttp", "grpc", "requests", "rich", "agentotel.report"}
