"""The recorder can make the committed recordings again."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.dialects import support
from tests.dialects.recorder.emitters import EMITTERS
from tests.dialects.recorder.scenarios import SCENARIOS


def test_every_recording_has_an_emitter_and_a_scenario():
    assert sorted(EMITTERS) == support.EMITTERS
    assert set(SCENARIOS) == {support.scenario(path) for path in support.RECORDINGS}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["healthy", "false_success"])
def test_a_new_recording_gives_the_expected_findings(scenario, tmp_path):
    emitter = "openllmetry-openai-flattened"  # Its environment is the smallest.
    command = [sys.executable, "-m", "tests.dialects.recorder", emitter, "--scenario", scenario]
    subprocess.run([*command, "--out", tmp_path], cwd=Path(__file__).parents[2], check=True)

    path = tmp_path / emitter / f"{scenario}.jsonl.gz"
    (run,), findings = support.check(support.requests(path))
    support.assert_as_expected(path, support.rules(findings), run.unchecked)
    assert not run.unchecked
    assert sum(step.is_chat for step in run.steps) == 4
