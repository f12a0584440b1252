"""A user's own reader replaces the built-in one, in the SDK and in the commands."""

import json

import pytest
from typer.testing import CliRunner

import agentotel
from agentotel.cli.main import app
from agentotel.replies import Label, Sentence
from agentotel.text.replies import use_reader
from tests.analysis.talk import calls, check, found, says, talk, user

RUN = talk(
    user("Cancel loan LN-4021."),
    calls("cancel_loan", {"error": "the ledger is locked"}, loan_id="LN-4021"),
    says("Goodbye."),
)


def all_claims(text):
    return [Sentence(text, Label.CLAIMS_ACTION)]


@pytest.fixture(autouse=True)
def built_in_reader():
    yield
    use_reader(None)


def test_the_reader_holds_from_init_until_shutdown(traced):
    agentotel.init(reply_reader=all_claims)
    assert found(check(RUN)) == [("false-success", "error")]
    agentotel.shutdown()
    assert found(check(RUN)) == [("unresolved-failure", "warning")]


def test_a_doubtful_claim_is_only_a_warning():
    use_reader(lambda text: [Sentence(text, Label.CLAIMS_ACTION, sure=False)])
    assert found(check(RUN)) == [("false-success", "warning")]


@pytest.mark.parametrize(
    ("name", "status", "output"),
    [(f"{__name__}:all_claims", 0, "false-success"), ("json:nothing", 2, "cannot load")],
)
def test_the_commands_take_the_reader_from_the_environment(tmp_path, name, status, output):
    file = tmp_path / "run.jsonl"
    file.write_text(json.dumps({"id": "run", "messages": RUN}))
    arguments = ["analyze", "--format", "json", str(file)]
    result = CliRunner().invoke(app, arguments, env={"AGENTOTEL_REPLY_READER": name})
    assert result.exit_code == status
    assert output in result.output
