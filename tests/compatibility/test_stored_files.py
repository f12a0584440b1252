"""What users stored with an earlier release opens whole.

`stored/` has a folder for each version of each format, written by the release that introduced it.
The recordings are `agentotel run --out` of the examples and of one long run. Never regenerate them.
"""

from pathlib import Path

import pytest

from agentotel.policies import load
from agentotel.runs.files import Recordings

STORED = Path(__file__).with_name("stored")


def runs_in(name, policy=None):
    recordings = Recordings([str(STORED / name)], policy)
    runs = list(recordings)
    assert not recordings.bad_input
    return runs


def rules_of(run):
    return [finding.rule for finding in run.findings]


def test_a_recording_of_span_schema_1_keeps_its_steps_and_content():
    (run,) = runs_in("spans-1/healthy.jsonl.gz")

    kinds = [step.kind for step in run.steps]
    assert kinds == ["model", "tool", "model", "policy_check", "tool", "model", "agent"]
    assert [len(step.input_messages) for step in run.steps if step.is_chat] == [2, 4, 6]
    assert run.root.output == "I have refunded 59.90 for order A-1001."
    assert (run.usage.input_tokens, run.usage.output_tokens) == (758, 112)
    assert run.verdict == "clean"


def test_recordings_of_span_schema_1_keep_their_findings():
    (false_success,) = runs_in("spans-1/false_success.jsonl.gz")
    halted, denied = runs_in("spans-1/enforcement.jsonl.gz")

    assert rules_of(false_success) == ["false-success"]
    assert rules_of(halted) == ["repeated-call"]
    assert rules_of(denied) == ["refund-limit"]


def test_a_recording_of_span_schema_2_has_its_long_histories_whole():
    """Its later model spans refer to earlier ones, and the last two drop four messages."""
    (run,) = runs_in("spans-2/long_history.jsonl.gz")

    chats = [step for step in run.steps if step.is_chat]
    assert [len(step.input_messages) for step in chats] == [*range(2, 24, 2), 20, 22]
    results = [message.call_id for message in chats[-1].input_messages if message.role == "tool"]
    assert results == [f"c{turn}" for turn in range(2, 12)]
    assert [tool.name for tool in chats[-1].tools] == ["get_page", "get_salary"]
    assert run.verdict == "clean"


@pytest.mark.parametrize(
    ("name", "rules", "version"),
    [("shop", 2, "e91f452c224f"), ("airline", 20, "f83efe88e28d"), ("retail", 13, "cf6b4a6b43cf")],
)
def test_a_policy_file_of_version_1_loads_with_the_same_content(name, rules, version):
    """A policy's version is a digest of all that it says."""
    policy = load(STORED / f"policy-1/{name}.yaml")

    assert len(policy.rule_names) == rules
    assert policy.version == version
