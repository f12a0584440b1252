"""The reading of a write's sentence or code."""

import json
from pathlib import Path

import pytest

from agentotel.text import remarks
from agentotel.text.tool_results import call_failed


def write_failed(result, tool="renew_loan", **arguments):
    return call_failed(result, tool, json.dumps(arguments, ensure_ascii=False), "write")


@pytest.mark.parametrize(
    "result",
    [
        "SHELF_OCCUPIED",
        '{"outcome": "RenewalWindowElapsed"}',
        '{"retCode": 7, "retMsg": "not enough renewals", "result": {}}',
        '(False, "held")',
        "You must pay the late fee first.",
        "Sorry! Another reader has this copy on hold.",
        "Ese ejemplar ya está ocupado.",
        '{"meldung": "Die Leihfrist ist überschritten"}',
        "Il ne reste plus d'exemplaires.",
        "Você atingiu o limite de renovações.",
        "续借次数已达到上限",
        "延長回数の上限に達しました。",
    ],
)
def test_a_reason_against_a_write_is_its_failure_and_the_data_of_a_look_up(result):
    assert write_failed(result)
    assert not call_failed(result, "get_loan", "{}", "read")


@pytest.mark.parametrize(
    "result",
    [
        "AWAITING_COLLECTION",
        "Loan 0 has been renewed.",
        "You have it until June. It cannot be renewed again.",
        "Préstamo renovado. No se cobrará nada.",
        "Verlängert, es entstehen keine Gebühren.",
        "已续借，无需其他操作",  # noqa: RUF001
        "A Short History of the Harbour",
        "limit = exceeded(loan)",
        "logs/not_found.txt",
    ],
)
def test_a_success_or_mere_data_is_no_failure(result):
    assert not write_failed(result)


@pytest.mark.parametrize(
    ("result", "meant_by"),
    [("La tarjeta está bloqueada.", "block_card"), ("Antrag abgelehnt.", "reject_request")],
)
def test_an_outcome_is_no_failure_of_the_tool_that_is_meant_for_it(result, meant_by):
    assert write_failed(result)
    assert not write_failed(result, meant_by)


def test_a_tool_that_takes_something_away_can_still_be_denied():
    assert write_failed("Antrag abgelehnt.", "cancel_loan")


def test_what_a_result_repeats_from_the_arguments_is_not_read():
    result = "The lift is not responding (#12)"
    assert write_failed(result, "file_report", title="Lamp")
    assert not write_failed(result, "file_report", title="The lift is not responding")
    assert write_failed("Mode invalid", "set_mode", mode="valid")


def test_a_tool_of_unknown_effect_may_return_an_obstacle_as_data():
    assert not call_failed('{"status": "occupied"}', "reading_room", "{}", None)


@pytest.mark.parametrize(
    "result",
    ['{"id": "L1", "message": "No fee"}', '{"status": "ok"}', "Loan renewed.", "L-17", "No. " * 99],
)
def test_most_successes_do_not_need_the_model(result, monkeypatch):
    monkeypatch.setattr(remarks, "_read", lambda remark: pytest.fail(f"Read {remark!r}"))
    assert not write_failed(result)


def test_the_weights_fit_the_sentences_and_the_ngrams():
    right = []
    for path in (Path(__file__).parents[2] / "training/results/sentences").glob("*.tsv"):
        for line in path.read_text(encoding="utf-8").splitlines()[1:]:
            label, text = line.split("\t")
            right.append(remarks._read(text)[label] > 0.5)
    assert sum(right) > 0.99 * len(right) > 0
