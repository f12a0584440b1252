"""`agentotel policy draft`, against an endpoint that replies from a script."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentotel.evaluation.draft.prompt import EXAMPLE
from agentotel.policies import load, parse
from examples import scripted_model
from tests.analysis.talk import TOOLS
from tests.cli.conftest import invoke, write
from tests.replay.support import LOOK_UP, REFUND, policy_text, recording, transcript

WRITTEN = "Look a loan up first.\nRefund only open loans."
LOOK_FIRST = {"tools": "refund_fee", "after": {"tool": "get_loan", "same": "loan_id"}}
WHILE_OPEN = {"tools": "refund_fee", "require": "!(result('get_loan').status != 'open')"}
GOOD = policy_text(LOOK_FIRST, WHILE_OPEN)


@pytest.fixture
def model(monkeypatch):
    def next_message(messages):
        model.asked.append(messages)
        reply = model.replies[min(len(model.asked), len(model.replies)) - 1]
        return {"role": "assistant", "content": reply() if callable(reply) else reply}

    def draft(*replies, options=("runs.jsonl",)):
        model.replies = replies
        place = "--endpoint", url, "--model", "scripted", "-o", "policy.yaml"
        return invoke("policy", "draft", "rules.md", *place, *options)

    write("rules.md", WRITTEN)
    recording(transcript(LOOK_UP, REFUND, outcome=True), transcript(REFUND, outcome=False))
    monkeypatch.setattr(scripted_model, "next_message", next_message)
    with scripted_model.serve() as url:
        model = SimpleNamespace(asked=[], draft=draft)
        yield model


def test_the_example_that_the_model_is_shown_is_valid():
    assert len(parse(EXAMPLE).rules) == 3


def test_a_good_draft_is_written_with_each_rules_record(model):
    result = model.draft(f"Here it is:\n```yaml\n{GOOD}\n# Not expressed: Be kind.\n```\nEnjoy!")
    assert (result.exit_code, len(model.asked)) == (0, 1)
    assert load("policy.yaml").file == parse(GOOD).file
    text = Path("policy.yaml").read_text()
    assert "# It flags 0 of 1 good runs; flags 1 of 1 failed runs.\n  - name: rule0" in text
    assert "# Not expressed: Be kind." in text


def test_mistakes_and_doubts_go_back_and_recorded_content_does_not(model):
    misspelt, too_strict = GOOD.replace("get_loan", "get_lone"), GOOD.replace("'open'", "'new'")
    result = model.draft(misspelt, too_strict, GOOD.replace("status", "state"), GOOD)
    assert result.exit_code == 0
    feedback = [messages[-1]["content"] for messages in model.asked]
    assert WRITTEN in feedback[0]
    assert "the nearest is `get_loan`" in feedback[1]
    assert "`rule1` flags 1 of the 1 good runs" in feedback[2]
    assert "`rule1` cannot be evaluated" in feedback[3]
    assert load("policy.yaml").file == parse(GOOD).file
    assert not any(word in json.dumps(model.asked) for word in ("L-1001", "12.5", "result_fields"))


def test_a_missing_version_costs_no_request(model):
    result = model.draft("rules:\n  - {name: small, tools: refund_fee, require: args.amount < 20}")
    assert (result.exit_code, len(model.asked)) == (0, 1)


def test_field_names_are_sent_when_asked_for_and_values_are_not(model):
    model.draft(GOOD, options=["runs.jsonl", "--send-fields"])
    asked = model.asked[0][-1]["content"]
    assert '"result_fields":["loan_id","fee","book_id","status"]' in asked
    assert "L-1001" not in asked


def test_a_rule_that_the_model_stands_by_is_marked(model):
    result = model.draft(policy_text({"tools": "refund_fee", "deny": True}))
    assert (result.exit_code, len(model.asked)) == (0, 2)
    assert "# REVIEW: it flags 1 of the 1 good runs" in Path("policy.yaml").read_text()


def test_a_rule_that_the_model_drops_is_named(model):
    model.draft(policy_text(LOOK_FIRST, {"deny": True}), policy_text(LOOK_FIRST))
    assert "dropped or renamed its rule `rule1`" in Path("policy.yaml").read_text()


def test_a_model_can_neither_enforce_a_rule_nor_silence_one(model):
    silenced = {"unknown-tool": {"suppress": True}}
    model.draft(policy_text(LOOK_FIRST | {"enforce": "raise"}, built_in=silenced))
    assert load("policy.yaml").file == parse(policy_text(LOOK_FIRST)).file


@pytest.mark.parametrize("reply", ["I cannot help with that.", policy_text(), "```\n- [\n```"])
def test_without_a_valid_draft_the_old_file_stays(model, reply):
    write("policy.yaml", "mine")
    result = model.draft(reply, options=["runs.jsonl", "--force"])
    assert (result.exit_code, Path("policy.yaml").read_text()) == (1, "mine")
    assert "nothing was written" in result.stderr


def test_no_file_is_replaced_by_surprise(model):
    result = model.draft(lambda: write("policy.yaml", "mine") and GOOD)
    assert (result.exit_code, parse(result.stdout).file) == (2, parse(GOOD).file)
    assert "--force" in model.draft(GOOD).stderr
    assert "one of the inputs" in model.draft(GOOD, options=["-o", "rules.md", "--force"]).stderr
    assert (Path("policy.yaml").read_text(), len(model.asked)) == ("mine", 1)
    assert model.draft(GOOD, options=["runs.jsonl", "--force"]).exit_code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tools_may_come_from_a_file_and_the_draft_then_says_it_is_unchecked(model, encoding):
    write("rules.md", WRITTEN.replace("\n", "\r\n").encode(encoding))
    tools = write("tools.json", json.dumps(TOOLS).encode(encoding))
    assert model.draft(GOOD, options=["--tools", tools]).exit_code == 0
    assert WRITTEN in model.asked[0][-1]["content"]
    assert "Not checked against any run" in Path("policy.yaml").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "no tool schemas"),
        (["missing.jsonl"], "cannot be opened"),
        (["--tools", "empty.json"], "not a JSON list of tools"),
        (["runs.jsonl", "-o", "nowhere/policy.yaml"], "cannot write"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_asked(model, options, cause):
    write("empty.json", "{}")
    result = model.draft(GOOD, options=options)
    assert (result.exit_code, model.asked) == (2, [])
    assert cause in result.stderr
