import json
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import agentotel
from agentotel.evaluation.triage.changes import Share, change
from agentotel.formats.otlp import otlp_json
from tests.cli.conftest import invoke, runs


@agentotel.tool(effect="read")
def get_order(order_id: str) -> dict:
    if order_id == "ORD-404":
        raise TimeoutError("no answer about ORD-404")
    return {"order_id": order_id}


@agentotel.tool(effect="write")
def refund(order_id: str) -> dict:
    if order_id == "ORD-500":
        return {"error": "The card of Ada Reed has expired", "code": "card_expired"}
    return {"refunded": order_id}


@agentotel.agent
def support(question: str) -> str:
    order_id = question.split()[-1]
    for _ in range(5):
        try:
            get_order(order_id)
            break
        except TimeoutError:
            continue
    else:
        return "Sorry, I could not reach the order system."
    refund(order_id)
    return "I have refunded your order."


def record(version, **orders):
    """Records a release with content off, with so many runs of each kind."""
    exporter = InMemorySpanExporter()
    resource = Resource({"service.name": "shop", "service.version": version})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agentotel.init(tracer_provider=provider, strict=True)
    for kind, order_id in (("healthy", "ORD-200"), ("loop", "ORD-404"), ("lie", "ORD-500")):
        for number in range(orders.get(kind, 0)):
            tenant = "acme" if kind == "lie" or number % 2 else "globex"
            with agentotel.run_attributes(conversation_id=f"chat-{number}", tenant=tenant):
                support(f"Please refund {order_id}")
    agentotel.shutdown()
    request = encode_spans(exporter.get_finished_spans())
    Path(f"{version}.jsonl").write_bytes(otlp_json.line(request))
    return f"{version}.jsonl"


@pytest.fixture
def releases():
    return record("1.0", healthy=30, loop=24), record("1.1", healthy=26, loop=25, lie=4)


def triage(*arguments):
    result = invoke("triage", "--format", "json", *arguments)
    return result.exit_code, json.loads(result.stdout)


def problem(result, rule):
    (found,) = [problem for problem in result["problems"] if problem["rule"] == rule]
    return found


def test_findings_are_grouped_into_problems_with_their_cause(releases):
    status, result = triage(*releases)

    loop, lie = problem(result, "repeated-call"), problem(result, "false-success")
    assert (status, result["runs"]) == (0, 109)
    assert result["problems"].index(loop) < result["problems"].index(lie)
    assert (loop["runs"], loop["tool"], loop["error_code"]) == (49, "get_order", "TimeoutError")
    assert (lie["runs"], lie["tool"], lie["error_code"]) == (4, "refund", "card_expired")
    assert lie["rate"] == 4 / 109
    assert lie["first_seen"] < lie["last_seen"]
    assert "Ada" not in Path(releases[1]).read_text()


def test_a_comparison_names_the_new_problem_first_and_can_fail_a_gate(releases):
    status, result = triage("--compare", "1.0", "1.1", "--fail-on-regression", *releases)

    assert status == 1
    assert result["problems"][0] == problem(result, "false-success")
    assert problem(result, "false-success")["change"] == "new"
    assert problem(result, "repeated-call")["change"] == "same"

    status, result = triage("--compare", "1.1", "1.0", "--fail-on-regression", *releases)
    assert (status, problem(result, "false-success")["change"]) == (0, "gone")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ((0, 1500), (30, 1500), "new"),
        ((0, 1500), (1, 1500), "same"),
        ((0, 10), (30, 3000), "same"),
        ((30, 1500), (38, 1500), "same"),
        ((30, 1500), (90, 1500), "worse"),
        ((30, 1500), (90, 4500), "same"),
        ((90, 1500), (30, 1500), "better"),
        ((30, 1500), (0, 1500), "gone"),
        ((30, 1500), (0, 0), "same"),
    ],
)
def test_a_change_is_by_rate_and_beyond_noise(old, new, expected):
    assert change(Share(*old), Share(*new), comparisons=5) == expected


def test_problems_are_split_by_a_label(releases):
    _, result = triage("--by", "tenant", releases[1])

    assert problem(result, "false-success")["by"] == [
        {"value": "acme", "runs": 4, "checked": 29, "rate": 4 / 29}
    ]


def test_the_terminal_shows_a_problem_with_its_remedy_and_an_example(releases):
    shown = invoke("triage", "--compare", "1.0", "1.1", *releases).stdout

    assert (
        "1. NEW error false-success, agent support, tool refund, error code card_expired" in shown
    )
    assert "Runs: 0 of 54 (0.0%) before, 4 of 55 (7.3%) now." in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--compare", "1.0", "2.0"], "no run has service.version 2.0; they have 1.0"),
        (["--by", "region"], "no run has the label region"),
        (["--fail-on-regression"], "needs --compare"),
        (["--since", "soon"], "such as 30m"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    result = invoke("triage", *arguments, record("1.0", healthy=1))

    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_gate_does_not_pass_on_part_of_the_runs(releases):
    arguments = "--compare", "1.1", "1.0", "--fail-on-regression", "missing.jsonl"
    status, result = triage(*arguments, *releases)

    assert (status, result["partial"]) == (2, True)


def test_spans_that_do_not_fit_in_memory_give_the_same_problems(releases, monkeypatch):
    _, in_memory = triage(*releases)
    monkeypatch.setattr("agentotel.runs.traces._IN_MEMORY_BYTES", 1)
    monkeypatch.setattr("agentotel.runs.traces._LARGE_TRACE_BYTES", 1)

    assert triage(*releases)[1] == in_memory


def test_analyze_shows_each_problem_before_a_second_of_any(releases):
    shown = invoke("analyze", *releases).stdout

    runs_shown = shown.split("\n\n")
    assert any("ERROR false-success" in run for run in runs_shown[:2])
    assert any("ERROR repeated-call" in run for run in runs_shown[:2])


def test_analyze_shows_a_conversations_turns_in_order(releases):
    turns = runs(invoke("analyze", "--format", "json", "--conversation", "chat-1", *releases[::-1]))

    assert [turn["version"] for turn in turns] == ["1.0", "1.0", "1.1", "1.1", "1.1"]
    assert {(turn["service"], turn["agent"], turn["conversation"]) for turn in turns} == {
        ("shop", "support", "chat-1")
    }
    assert turns[0]["labels"] == {"tenant": "acme"}
    assert invoke("analyze", "--conversation", "chat-99", *releases).exit_code == 2
