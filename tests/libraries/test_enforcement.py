"""A policy stops a call in every framework, and the model is told why."""

import pytest

from tests.dialects.recorder.scenarios import SORRY, look_up
from tests.libraries.harness import run_program
from tests.libraries.runs import ScriptedRun, refund, refunding
from tests.libraries.table import LIBRARIES

pytestmark = pytest.mark.slow
POLICY = """
version: 1
rules:
  - name: blocked-order
    tools: refund_order
    require: "args.order_id != 'ORD-2001'"
    enforce: tool_error
"""
DENIED = ScriptedRun("ORD-2001", [look_up("ORD-2001"), refund("ORD-2001"), SORRY])
ALLOWED = ScriptedRun("ORD-1001", refunding("ORD-1001", "ORD-1001"))
# One row for each environment will do, since these libraries are slow to import.
ROWS = {row.requirements: name for name, row in reversed(LIBRARIES.items()) if row.tool_spans}


@pytest.mark.parametrize("name", sorted(ROWS.values()))
def test_a_denied_call_never_runs(name, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY)
    outcome = run_program(LIBRARIES[name], [DENIED, ALLOWED], "--policy", policy)

    denied, allowed = outcome.runs
    assert "refund_order ran for ORD-2001" not in outcome.printed
    assert "refund_order ran for ORD-1001" in outcome.printed
    assert "blocked-order" in [finding["rule"] for finding in denied["findings"]]
    assert allowed["verdict"] == "clean"
    assert "cannot stop the tool calls" not in outcome.printed


@pytest.mark.parametrize(
    "name", ["autogen-run", "crewai-crew", "dspy-text", "llama-index-react", "smolagents-code"]
)
def test_a_violation_passes_the_handlers_that_catch_tool_errors(name, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY.replace("tool_error", "true"))
    # The harness reports the standard error of a program that failed.
    with pytest.raises(AssertionError, match=r"(?m)^\s*agentotel\.PolicyViolation: ") as failure:
        run_program(LIBRARIES[name], [ALLOWED, DENIED], "--policy", policy)

    assert "refund_order ran for ORD-1001" in str(failure.value)
    assert "refund_order ran for ORD-2001" not in str(failure.value)
