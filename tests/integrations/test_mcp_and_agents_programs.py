"""Whole programs on MCP and the OpenAI Agents SDK: the examples, and an unsupported version."""

import json
import sys

import pytest

import agentotel
from agentotel.integration import Integration
from tests.test_examples import python, run_here


def test_the_mcp_example_runs_unchanged_under_agentotel_run():
    done = python("-m", "agentotel", "run", "--format", "json", "mcp_agent.py", "invented-id")
    assert done.returncode == 0, done.stderr
    (run,) = map(json.loads, done.stdout.splitlines())
    assert [finding["rule"] for finding in run["findings"]] == ["invented-argument"]


def test_the_handoff_example_runs_unchanged_under_agentotel_run():
    done = python("-m", "agentotel", "run", "handoff.py")
    assert done.returncode == 0, done.stderr
    assert "handoff refunds" in done.stdout
    assert "clean" in done.stdout


def test_the_handoff_example_shows_agents_passing_the_work_back(traced, monkeypatch):
    monkeypatch.setitem(sys.modules, "scripted_model", None)
    del sys.modules["scripted_model"]  # The example changes its scenarios, so it gets a copy.
    run_here("handoff.py", "ping-pong", monkeypatch)
    assert traced.rules == ["handoff-ping-pong"]


@pytest.mark.parametrize("name", ["mcp", "openai-agents"])
def test_an_unsupported_version_gets_one_warning_and_is_untouched(
    traced, monkeypatch, caplog, name
):
    from agents.run import AgentRunner
    from mcp import ClientSession

    def patched():
        method = vars(ClientSession)["call_tool"] if name == "mcp" else vars(AgentRunner)["run"]
        return hasattr(method, "__wrapped__")

    assert patched()
    agentotel.uninstrument(name)
    monkeypatch.setattr(Integration, "installed_version", lambda _: "99.0")
    agentotel.init(integrations=[name])
    agentotel.init(integrations=[name])
    (warning,) = caplog.messages
    assert warning.startswith(f"{name} 99.0 is not traced")
    assert not patched()
