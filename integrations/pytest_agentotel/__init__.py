"""The pytest plugin's entry point.

pytest loads it into every suite, so it stands outside `agentotel` and imports that only for a
suite that uses it.
"""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from agentotel.testing import Trial

_RUNNER = "agentotel-trials"
_RECORDINGS = (".jsonl", ".json", ".ndjson")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("agentotel").addoption(
        "--agentotel-out",
        metavar="FILE",
        help="Keep the runs of all trials, with content, for `agentotel reliability`.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "trials(k, task=, prompt=, paraphrases=, faults=, changes=, seed=, require=): "
        "run the test k times, and hold the agent's reliability against `require`",
    )


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    path = config.getoption("agentotel_out")
    # Workers of pytest-xdist add to the file that their controller has emptied.
    if path and not hasattr(config, "workerinput") and not config.getoption("collectonly"):
        file = config.invocation_params.dir / path
        try:
            file.touch(0o600)
            # `--agentotel-out test_agent.py`, with FILE forgotten, must not empty the tests.
            if file.stat().st_size and file.suffix.lower() not in _RECORDINGS:
                advice = "name a file that ends in .jsonl"
                raise pytest.UsageError(f"--agentotel-out would replace {path}; {advice}")
            file.write_bytes(b"")
        except OSError as error:
            raise pytest.UsageError(f"--agentotel-out {path}: {error.strerror}") from None


def pytest_collection_finish(session: pytest.Session) -> None:
    if any(item.get_closest_marker("trials") for item in session.items):
        _activate(session.config)


def _activate(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin(_RUNNER):
        from agentotel.testing.plugin import TrialPlugin

        config.pluginmanager.register(TrialPlugin(), _RUNNER)


@pytest.fixture
def trial(request: pytest.FixtureRequest) -> "Trial":
    """The agent's runs in this test, with assertions on their calls and findings."""
    from agentotel.testing import Trial
    from agentotel.testing.plugin import TRIAL

    _activate(request.config)
    item: pytest.Item = request.node
    return item.stash.setdefault(TRIAL, Trial(item.nodeid))
