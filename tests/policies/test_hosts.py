"""One file gives the same findings in the SDK, `analyze`, `run` and `collect`, each once."""

import json
from pathlib import Path

import pytest

import agentotel
from agentotel.formats.otlp import otlp_json, otlp_proto
from tests.cli.conftest import execute, in_an_empty_folder, invoke, rules, runs, write  # noqa: F401
from tests.collector.conftest import hop, unstarted  # noqa: F401
from tests.integrations.openai_drivers import openai_chat, openai_chat_with_decorators
from tests.integrations.scenarios import SCENARIOS
from tests.policies.support import call, record, user

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICY = """
version: 1
rules:
  - {name: look-first, tools: refund, after: {tool: get_order, same: order_id}}
  - {name: small-refunds, tools: refund, require: args.amount <= 50}
"""


@pytest.fixture
def file():
    return write("policy.yaml", POLICY)


def analyzed(traced, *options):
    write("spans.json", otlp_json.line(otlp_proto.decode(traced.exported())))
    (run,) = runs(invoke("analyze", "--format", "json", *options, "spans.json"))
    return run


@pytest.mark.parametrize("driver", [openai_chat, openai_chat_with_decorators])
@pytest.mark.parametrize("in_sdk", [False, True])
@pytest.mark.parametrize("detect", [False, True])
def test_each_finding_comes_once_whoever_has_the_policy(traced, file, driver, in_sdk, detect):
    agentotel.init(capture_content=True, detect=detect, policy=file if in_sdk else None)
    driver(SCENARIOS["healthy"])
    assert traced.rules == ["small-refunds"] * in_sdk
    run = analyzed(traced, "--policy", file)
    assert (rules(run), run["unchecked"]) == (["small-refunds"], [])


def test_without_content_the_rules_are_unchecked_and_not_broken(traced, file):
    openai_chat_with_decorators(SCENARIOS["healthy"])
    run = analyzed(traced, "--policy", file)
    assert (rules(run), run["unchecked"]) == ([], ["look-first", "small-refunds"])


def test_a_suppression_holds_for_findings_of_the_sdk(traced):
    openai_chat(SCENARIOS["loop"])
    quiet = write("quiet.yaml", "version: 1\nbuilt_in: {repeated-call: {suppress: true}}")
    assert rules(analyzed(traced)) == ["repeated-call"]
    assert rules(analyzed(traced, "--policy", quiet)) == []


async def test_collect_adds_findings_checks_and_metrics(traced, file, unstarted, hop):  # noqa: F811
    agentotel.init(capture_content=True)
    openai_chat_with_decorators(SCENARIOS["healthy"])
    await unstarted.start(policy=agentotel.policies.load(file), idle_seconds=0.2)
    await unstarted.post(traced.exported())
    await unstarted.until_metric("policy_decisions_total", 1)
    assert await unstarted.metric("findings_total", rule="small-refunds") == 1
    await unstarted.stop()
    assert len(hop.findings("small-refunds")) == 1
    checks = [s.attributes for s in hop.spans if "agentotel.policy.version" in s.attributes]
    assert {(c["agentotel.policy.rule"], c["agentotel.policy.allowed"]) for c in checks} == {
        ("small-refunds", False),
    }


async def test_what_collect_could_not_check_stays_unchecked(traced, file, unstarted, hop):  # noqa: F811
    openai_chat_with_decorators(SCENARIOS["healthy"])
    await unstarted.start(policy=agentotel.policies.load(file))
    await unstarted.post(traced.exported())
    await unstarted.stop()
    write("spans.json", otlp_json.line(otlp_proto.write(hop.spans)))
    (run,) = runs(invoke("analyze", "--format", "json", "--policy", file, "spans.json"))
    assert (run["verdict"], run["unchecked"]) == ("unchecked", ["look-first", "small-refunds"])


def test_run_enforces_a_policy_on_an_unchanged_program():
    strict = write("strict.yaml", POLICY.replace("<= 50", "<= 50, enforce: tool_error"))
    program = EXAMPLES / "support_agent.py"
    (run,) = runs(execute("run", "--format", "json", "--policy", strict, program, "healthy"))
    assert rules(run) == ["small-refunds", "false-success"]  # The scripted model carries on.
    assert run["findings"][0]["message"].endswith("It was stopped.")


@pytest.mark.parametrize("command", [["analyze", "run.json"], ["run", "run.json"], ["collect"]])
def test_a_mistake_is_bad_input(command):
    write("run.json", json.dumps(record(user("Hi"), call("refund"))))
    write("policy.yaml", POLICY.replace("require", "requires"))
    result = invoke(command[0], "--policy", "policy.yaml", *command[1:])
    assert result.exit_code == 2
    assert result.stderr == "policy.yaml:5: there is no key `requires`; the nearest is `require`\n"


def test_the_example_halts_a_loop_and_stops_a_refund():
    (looping, refunding) = runs(execute("run", "--format", "json", EXAMPLES / "enforcement.py"))
    assert (rules(looping), rules(refunding)) == (["repeated-call"], ["refund-limit"])
