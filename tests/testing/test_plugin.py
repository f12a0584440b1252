"""The plugin, in pytest processes of its own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.cli.conftest import invoke

EXAMPLE = Path(__file__).parents[2] / "examples" / "flaky_agent.py"
SUITE = """
import pytest, unittest, agentotel

events = []

@agentotel.tool
async def look(): return {"a": 1, "b": 2}

@agentotel.agent
async def agent(request): return await look()

@pytest.fixture(scope="module")
def wide():
    events.append("up")
    yield
    events.append("down")

@pytest.fixture
def fresh(wide): return []

@pytest.fixture
def broken(): raise OSError("no database")

class TestMethods:
    @pytest.mark.trials(3)
    def test_passes_fresh(self, fresh):
        assert not fresh and not vars(self)
        fresh.append(1)
        self.used = True
        events.append("trial")

def test_passes_with_wide_fixtures_kept():
    assert events == ["up", "trial", "trial", "trial"]

@pytest.mark.asyncio
@pytest.mark.trials(2, prompt="a", paraphrases=["b"], changes=True, require={"robustness": 1})
async def test_passes_async(trial):
    await agent(trial.prompt)
    trial.assert_called("look")

@pytest.mark.trials(4, require={"pass^1": 0.75})
def test_passes_within_threshold(trial):
    assert trial.number

@pytest.mark.trials(4)
def test_fails_by_default_on_one_trial(trial):
    if trial.number == 2:
        pytest.fail("the third")

class Case(unittest.TestCase):
    @pytest.mark.trials(3)
    def test_fails_once_under_unittest(self):
        events.append("case")
        self.assertNotEqual(events.count("case"), 2)

@pytest.mark.asyncio
async def test_fails_with_the_tree(trial):
    assert await agent("plain assert") is None

@pytest.mark.xfail(strict=True)
@pytest.mark.trials(2)
def test_xfails(trial):
    assert trial.number

@pytest.mark.trials(3)
def test_skips(trial):
    pytest.skip("no key")

@pytest.mark.trials(3)
def test_errors_in_a_fixture(broken): pass

@pytest.mark.trials(3, require={"pas^1": 1})
def test_errors_on_a_typo(): pass
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-v", "--strict-markers", "-p", "no:cacheprovider"]
    # Only the named plugins, which is quicker. Ours is found by its entry point.
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command += ["-p", "agentotel", "-p", "asyncio", *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    return dict(re.findall(r"::(test_\w+) ([A-Z]+)", output.stdout)), output.stdout + output.stderr


def test_the_flaky_agent_passes_once_and_fails_the_gate():
    results, output = run_pytest(EXAMPLE, "--agentotel-out", "runs.jsonl")
    assert results == {"test_once": "PASSED", "test_reliably": "FAILED"}, output
    assert "pass^3: 0.1667 is below 0.9" in output
    assert "4 failing: call 1 is to another tool" in output
    assert "#2 tool refund" in output
    tasks = json.loads(invoke("reliability", "--format", "json", "runs.jsonl").stdout)["by_task"]
    assert [(task["successes"], task["runs"]) for task in tasks] == [(1, 1), (6, 10)]


def test_marked_tests_behave_as_pytest_tests():
    Path("test_suite.py").write_text(SUITE)
    results, output = run_pytest()
    words = {"passes": "PASSED", "fails": "FAILED", "xfails": "XFAIL", "skips": "SKIPPED"}
    names = re.findall(r"def (test_\w+)", SUITE)
    assert results == {name: words.get(name.split("_")[1], "ERROR") for name in names}, output
    for said in ("1 of 4 failed", "the third", "#2 tool look", "no database", "named 'pas^1'"):
        assert said in output


def test_a_suite_that_does_not_use_it_imports_nothing_of_ours():
    Path("test_plain.py").write_text(
        "import sys\n"
        "def test_plain():\n"
        "    assert 'pytest_agentotel' in sys.modules\n"
        "    assert not {'agentotel', 'opentelemetry'} & sys.modules.keys()\n"
    )
    results, output = run_pytest()
    assert results == {"test_plain": "PASSED"}, output


def test_a_forgotten_file_name_does_not_empty_the_tests():
    Path("test_suite.py").write_text(SUITE)
    assert "would replace test_suite.py" in run_pytest("--agentotel-out", "test_suite.py")[1]
    assert Path("test_suite.py").read_text() == SUITE
