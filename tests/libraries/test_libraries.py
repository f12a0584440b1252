"""Every library gives the same traces and findings for the same runs, with no change to its use."""

import pytest

from tests.libraries.harness import run_program
from tests.libraries.runs import CONTENT, RAISING_ERRORS, RETURNING_ERRORS
from tests.libraries.table import LIBRARIES

pytestmark = pytest.mark.slow
RUNS = RETURNING_ERRORS + RAISING_ERRORS


@pytest.mark.parametrize("name", LIBRARIES)
def test_the_four_runs(name):
    library = LIBRARIES[name]
    outcome = run_program(library, RUNS)

    assert len(outcome.runs) == len(RUNS), outcome.printed
    assert [piece for piece in CONTENT if piece in outcome.exported] == []
    for scripted, run in zip(RUNS, outcome.runs, strict=True):
        print(scripted.order_id, run)  # Pytest shows this when an assertion fails.
        check_findings(scripted, run, outcome)
        check_steps(library, scripted, run, outcome)
    assert outcome.model_calls == sum(len(library.rewrite(run.replies)) for run in RUNS)


def check_findings(scripted, run, outcome):
    exported = {span.get("agentotel.finding.kind") for span in outcome.spans(run["run"])} - {None}
    shown = {finding["kind"] for finding in run["findings"]}
    assert exported == shown
    if scripted.kind:
        assert scripted.kind in shown
    else:
        assert run["verdict"] == "clean"


def check_steps(library, scripted, run, outcome):
    assert outcome.steps(run, "agent")[0]["gen_ai.agent.name"] == library.agent
    models = outcome.steps(run, "model")
    assert len(models) == len(library.rewrite(scripted.replies))
    assert all(span.get("gen_ai.usage.input_tokens") for span in models)
    if library.tool_spans:
        # A library may add tools of its own, such as one that takes the answer.
        tools = [s for s in outcome.steps(run, "tool") if s["gen_ai.tool.name"] in scripted.tools]
        assert [span["gen_ai.tool.name"] for span in tools] == scripted.tools
        assert sum("error.type" in span for span in tools) == scripted.failed_calls
