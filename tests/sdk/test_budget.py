import json

import agentotel
from agentotel.model.attribution import Basis
from agentotel.sdk.tracing import run


def asking(call_id, name, arguments):
    call = {"id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "tool_calls": [call]}


def after_reading(pages, rows, reply):
    """Runs an agent that reads pages of charges and then gives the reply."""
    messages = [{"role": "user", "content": "Settle the charges."}]
    with agentotel.agent("billing"):
        for page in range(pages):
            with agentotel.model_call("m", messages=messages) as call:
                messages = [
                    *messages,
                    asking(str(page), "list_charges", {"shop": "abcdefgh"[page]}),
                ]
                call.record(messages[-1])
            charges = [{"charge": 100.25 + page + row} for row in range(rows)]
            result = {"role": "tool", "tool_call_id": str(page), "content": json.dumps(charges)}
            messages = [*messages, result]
        with agentotel.model_call("m", messages=messages) as call:
            call.record(reply)


def bases_of_arguments(monkeypatch, pages, rows):
    written = []
    monkeypatch.setattr(run, "write_provenance", lambda *given: written.append(given[2]))
    total = sum(100.25 + row for row in range(rows))
    after_reading(
        pages, rows, asking("pay", "pay", {"total": total, "fee": 987654.31, "to": 100.25})
    )
    return [entry.basis for entry in written[-1]]


def test_arguments_within_the_budget_are_all_explained(traced, monkeypatch):
    assert bases_of_arguments(monkeypatch, 1, 20) == [Basis.COMPUTED, Basis.NOWHERE, Basis.FIELD]


def test_past_the_budget_only_copied_arguments_are_explained(traced, monkeypatch):
    assert bases_of_arguments(monkeypatch, 8, 500) == [Basis.UNKNOWN, Basis.UNKNOWN, Basis.FIELD]


def test_past_the_budget_an_answers_figure_is_unchecked(traced):
    after_reading(1, 20, "You owe $987,654.31.")
    assert traced.rules == ["ungrounded-figure"]
    assert "ungrounded-figure" not in unchecked(traced)
    after_reading(8, 500, "You owe $987,654.31.")
    assert traced.rules == ["ungrounded-figure"]
    assert "ungrounded-figure" in unchecked(traced)


def test_reading_the_numbers_of_sources_counts_against_the_budget(traced):
    reply = "The lowest is about $100.3."  # Only the first page has a charge that rounds to it.
    after_reading(8, 20, reply)
    assert "ungrounded-figure" not in unchecked(traced)
    after_reading(8, 500, reply)
    assert "ungrounded-figure:limit" in unchecked(traced)
    assert traced.rules == []


def test_scanning_long_sources_counts_against_the_budget(traced):
    charges = " ".join(f"${1000.25 + row:,}" for row in range(40))

    def repeat_the_charges(padding):
        messages = [
            {"role": "user", "content": "List the charges."},
            asking("1", "list_charges", {}),
            {"role": "tool", "tool_call_id": "1", "content": "Terms apply. " * padding + charges},
        ]
        with agentotel.agent("billing"), agentotel.model_call("m", messages=messages) as call:
            call.record(f"They are {charges}.")

    repeat_the_charges(padding=1000)
    assert "ungrounded-figure" not in unchecked(traced)
    repeat_the_charges(padding=25_000)
    assert "ungrounded-figure:limit" in unchecked(traced)
    assert traced.rules == []


def test_past_the_budget_the_summary_leaves_an_answers_sources_unknown(traced):
    after_reading(1, 20, "The first is $100.25, and the next $101.25.")
    after_reading(1, 2000, "The first is $100.25, and the next $101.25.")
    summaries = [span for span in traced.spans if span.name == "run summary"]
    written = [json.loads(span.attributes["agentotel.provenance"]) for span in summaries]
    bases = [[entry["basis"] for entry in entries] for entries in written]
    assert bases == [["result_field"], ["result_field", "unknown"]]


def unchecked(traced):
    attributes = (pair for span in traced.spans for pair in span.attributes.items())
    return str([value for name, value in attributes if "unchecked" in name])
