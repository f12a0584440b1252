"""A framework gives the same findings with a model client that we do not trace."""

from dataclasses import replace

import pytest

from tests.dialects.recorder.scenarios import SORRY, call
from tests.libraries.harness import run_program
from tests.libraries.runs import CONTENT, RETURNING_ERRORS, ScriptedRun
from tests.libraries.table import LIBRARIES
from tests.libraries.test_libraries import check_findings

pytestmark = pytest.mark.slow
ROWS = [
    *("autogen-run", "autogen-stream", "crewai-crew", "crewai-react", "llama-index-functions"),
    *("llama-index-react", "smolagents-tools", "smolagents-stream", "smolagents-code"),
]
UNKNOWN_TOOL = ScriptedRun(
    "ORD-1001", [call("void_purchase", order_id="ORD-1001"), SORRY], "tool_hallucination"
)
RUNS = [*RETURNING_ERRORS, UNKNOWN_TOOL]


@pytest.mark.parametrize("name", ROWS)
def test_the_model_calls_are_recorded_from_the_framework(name):
    library = replace(LIBRARIES[name], program=f"other_client.py {LIBRARIES[name].program}")
    outcome = run_program(library, RUNS)

    assert [piece for piece in [*CONTENT, "void_purchase"] if piece in outcome.exported] == []
    for scripted, run in zip(RUNS, outcome.runs, strict=True):
        print(scripted.order_id, run)  # Pytest shows this when an assertion fails.
        check_findings(scripted, run, outcome)
        assert len(outcome.steps(run, "model")) == len(scripted.replies)
