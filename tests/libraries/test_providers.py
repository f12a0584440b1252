"""What google-genai and LiteLLM do beyond the four runs. `provider_features.py` is the program."""

from types import SimpleNamespace

import pytest

from tests.dialects.recorder.scenarios import Reply, look_up
from tests.libraries.harness import run_program
from tests.libraries.runs import RETURNING_ERRORS, ScriptedRun
from tests.libraries.table import Library

pytestmark = pytest.mark.slow
BOTH = Reply(calls=look_up("ORD-1001").calls + look_up("ORD-3002").calls)
PARALLEL = SimpleNamespace(
    question="Where are ORD-1001 and ORD-3002?",
    replies=[BOTH, Reply("ORD-1001 was delivered. I could not look up ORD-3002.")],
)
LOOPING = ScriptedRun("ORD-3001", [look_up("ORD-3001")] * 3)
GREETING = SimpleNamespace(question="Hello?", replies=[Reply("Good morning.")])
RUNS = [PARALLEL, RETURNING_ERRORS[0], LOOPING, GREETING, GREETING, GREETING]


@pytest.fixture(scope="module")
def outcome():
    outcome = run_program(Library("provider_features.py", "providers.txt"), RUNS)
    assert len(outcome.runs) == len(RUNS) + 2, outcome.printed  # Two replies come from a cache.
    return outcome


def test_each_of_several_calls_has_its_own_span(outcome):
    tools = outcome.steps(outcome.runs[0], "tool")
    assert ["error.type" in span for span in tools] == [False, True]


def test_a_decorated_function_has_one_span(outcome):
    assert len(outcome.steps(outcome.runs[1], "tool")) == 2
    assert outcome.runs[1]["verdict"] == "clean"


def test_a_halt_gets_past_automatic_function_calling(outcome):
    assert "The loop was halted." in outcome.printed
    assert len(outcome.steps(outcome.runs[2], "tool")) == 3


def test_every_call_that_reached_a_model_is_priced(outcome):
    priced = [bool(run["usage"]["cost"]) for run in outcome.runs]
    assert priced == [True] * len(RUNS) + [False, False]


def test_litellm_names_the_provider_behind_it(outcome):
    spans = [outcome.steps(run, "model")[0] for run in outcome.runs[3:5]]
    assert [span["gen_ai.provider.name"] for span in spans] == ["aws.bedrock", "gcp.gemini"]
