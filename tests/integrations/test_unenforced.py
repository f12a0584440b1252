"""An enforcing policy warns about each library in use whose tools it cannot stop."""

import importlib.metadata
from dataclasses import replace
from types import SimpleNamespace

import pytest

import agentotel
from agentotel import policies
from agentotel.integration import Integration
from agentotel.sdk import patching

POLICY = """
version: 1
rules:
  - name: small-refunds
    tools: refund
    require: "args.amount < 100"
    enforce: {enforce}
"""
REPORTED = Integration("pytest", "pytest", "1", "100", lambda _: None, policy="reported")
ENFORCED = replace(REPORTED, policy="enforced")


def install(monkeypatch, integration):
    """Makes it the only integration, as if a package had registered it."""
    entry = SimpleNamespace(name="library", value="library:integration", load=lambda: integration)
    installed = importlib.metadata.entry_points

    def entry_points(group):
        return [entry] if group == patching.GROUP else installed(group=group)

    monkeypatch.setattr(importlib.metadata, "entry_points", entry_points)


@pytest.mark.parametrize(
    ("integration", "enforce", "warnings"),
    [
        (REPORTED, "true", 1),
        (REPORTED, "false", 0),
        (ENFORCED, "true", 0),
        (replace(ENFORCED, below="2"), "true", 1),
        (replace(REPORTED, module="never_imported"), "true", 0),
    ],
)
@pytest.mark.parametrize("policy_first", [True, False])
def test_the_warning(traced, monkeypatch, caplog, integration, enforce, warnings, policy_first):
    install(monkeypatch, integration)
    calls = [
        {"policy": policies.parse(POLICY.format(enforce=enforce))},
        {"integrations": "library"},
    ]
    for options in calls if policy_first else reversed(calls):
        agentotel.init(**options)
    agentotel.init()
    assert caplog.text.count("cannot stop the tool calls of pytest") == warnings


def test_a_release_that_lacks_what_we_wrap_is_left_as_it_was(traced, monkeypatch, caplog):
    def apply(patches):
        patches.wrap("pytest", "approx", lambda *_: None)
        patches.wrap("pytest", "_gone", lambda *_: None)

    install(monkeypatch, replace(ENFORCED, apply=apply))
    policy = policies.parse(POLICY.format(enforce="true"))
    agentotel.init(policy=policy, integrations="library", strict=False)
    assert pytest.approx(1) == 1
    assert f"pytest {pytest.__version__} is not traced" in caplog.text
    assert "cannot stop the tool calls of pytest" in caplog.text
