"""The page says no more than the runs show."""

import pytest
from playwright.sync_api import expect

from tests.cli.conftest import execute, invoke
from tests.evaluation.reliability.records import measured, record, records
from tests.evaluation.scoring.conftest import lines, transcript
from tests.evaluation.scoring.test_judge import RUN, SHIPPED, server  # noqa: F401
from tests.report.recordings import VERCEL_RETRIES
from tests.report.test_file import EXAMPLES, read

pytestmark = pytest.mark.slow


def run_without_content(number, outcome="success"):
    """An agent's span, and in it a model call whose reply was not recorded."""

    def span(span_id, parent_id, values):
        attributes = [{"key": key, "value": {"stringValue": v}} for key, v in values.items()]
        ids = {"traceId": f"{number:032}", "spanId": span_id, "parentSpanId": parent_id}
        return ids | {"attributes": attributes}

    agent = {
        "gen_ai.operation.name": "invoke_agent",
        "agentotel.run.attribute.task_id": "t",
        "agentotel.run.attribute.outcome": outcome,
    }
    spans = [span("ab" * 8, "", agent), span("cd" * 8, "ab" * 8, {"gen_ai.operation.name": "chat"})]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def test_without_outcomes_there_is_no_overall_score(opened):
    page = opened("reliability", runs=[record(outcome=None) for _ in range(5)])
    for name in ("Overall", "Consistency"):
        expect(page.locator(".tile", has_text=name)).to_contain_text("not measured")


def test_the_success_rate_stands_beside_the_scores(opened):
    page = opened("reliability", runs=records("a", "000") + records("b", "000"))
    expect(page.locator(".tile", has_text="Success rate")).to_contain_text("0%0 of 6")


def test_one_repeated_task_neither_speaks_for_all_nor_lifts_the_curve(opened):
    runs = records("repeated", "11") + [record(f"task-{n}", n % 2) for n in range(9)]
    page = opened("reliability", runs=runs)
    expect(page.locator(".tile", has_text="Overall")).to_contain_text("rests on 1 task")
    expect(page.get_by_role("img", name="pass^k").locator("circle")).to_have_count(1)


def test_a_gate_fails_and_says_what_was_left_out(opened):
    runs = [*records("t", "111"), record(outcome="crashed")]
    page = opened("reliability", "--min", "pass^3=0.9", "missing.jsonl", runs=runs)
    expect(page.get_by_role("heading", name="Gate failed")).to_be_visible()
    causes = page.locator(".card", has=page.get_by_role("heading", name="Left out"))
    expect(causes.locator("td")).to_contain_text(["missing.jsonl", "crashed"])


def test_three_trials_are_too_few_to_tell(opened):
    baseline = lines("before.jsonl", *records("t", "111"))
    options = "--baseline", baseline, "--fail-on-regression"
    page = opened("reliability", *options, runs=records("t", "000"))
    expect(page.locator(".card", has_text="Gate failed")).to_contain_text("too few trials to tell")
    expect(page.locator("main")).not_to_contain_text("within noise")


def test_what_got_worse_is_in_the_first_row(opened):
    baseline = lines("before.jsonl", *records("t", "10" * 10, confidence=0.5))
    after = records("t", "1" * 20, confidence=0.05)
    page = opened("reliability", "--baseline", baseline, runs=after)
    changes = page.locator(".card", has_text="Against the baseline")
    expect(changes.locator("tbody tr").first).to_contain_text("worse")


def test_a_judge_that_failed_gets_no_credit(opened, server):  # noqa: F811
    server.replies = [(401, {"error": {"message": "bad key"}})]
    references = lines("references.jsonl", {"task_id": "t", **SHIPPED})
    options = *server.options, "--no-cache", "--fail-under", "0.9"
    page = opened("evaluate", "-r", references, *options, runs=[RUN])
    expect(page.locator(".card", has_text="The judge failed")).to_contain_text("401")
    expect(page.get_by_role("heading", name="Gate undecided")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("had a verdict")


def test_calls_that_were_not_recorded_are_not_said_to_be_absent(opened):
    page = opened("analyze", runs=[run_without_content(1)], view="#overview")
    tools = page.locator(".card", has_text="By tool")
    expect(tools).to_contain_text("tool calls were not recorded")
    assert "Tool calls were not recorded." in invoke("analyze", "runs.jsonl").stdout
    opened("analyze", runs=[transcript("Hello.")], view="#overview")
    expect(tools).to_contain_text("No tool was called.")


def test_trials_without_recorded_calls_are_not_said_to_make_the_same_calls():
    result = measured([run_without_content(1), run_without_content(2, "failure")])
    assert result["success"]["runs"] == 2
    assert (result["unsteady"][0]["partings"], result["by_depth"]) == ([], [])
    assert "tool calls were not recorded" in " ".join(result["notes"])


def test_a_failed_call_shows_and_counts_once(opened):
    page = opened("analyze", VERCEL_RETRIES, runs=None)
    expect(page.locator(".row.bad")).to_have_count(5)
    assert read()[0]["tools"] == [["get_customer", 1, 0], ["get_order", 5, 5]]


def test_a_result_that_the_framework_reworded_shows_once_here_and_in_the_terminal():
    execute("run", "--html", "report.html", "--out", "spans.jsonl", EXAMPLES / "handoff.py")
    (entry,) = read()
    results = [row["name"] for row in entry["rows"] if row["kind"] in ("tool", "result")]
    assert results == ["transfer_to_refunds", "get_order", "refund"]
    shown = invoke("analyze", "spans.jsonl").stdout
    assert (shown.count("paid_by"), shown.count('"assistant"')) == (1, 1)
