import gzip
import json

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

import agentotel
from agentotel.evaluation.learn.lesson import went_well
from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.runs import files
from agentotel.runs.table import RunTable


@agentotel.tool
def look_up():
    return agentotel.current_run()


@agentotel.agent
def support():
    return look_up()


def read(*paths):
    return {run.id: run for run in files.Recordings(list(map(str, paths)))}


def lines(spans):
    return b"".join(otlp_json.line(encode_spans([span])) for span in spans)


def test_feedback_lands_under_the_root_and_is_counted_without_its_comment(traced):
    assert agentotel.current_run() is None
    assert agentotel.feedback(f" {support().upper()}\n", "Failure", "SECRET remark")
    span, root = traced.span("feedback"), traced.span("invoke_agent support")
    assert (span.context.trace_id, span.parent.span_id) == root.context[:2]
    assert b"SECRET" not in traced.exported()
    (scope,) = traced.metrics.get_metrics_data().resource_metrics[0].scope_metrics
    (metric,) = [metric for metric in scope.metrics if metric.name == "agentotel.feedback"]
    (point,) = metric.data.data_points
    assert (point.value, [*point.attributes.values()]) == (1, ["failure"])


def test_a_captured_comment_is_masked_and_redacted(traced):
    agentotel.init(capture_content=True, redact=lambda text: text.replace("Ada", "[name]"))
    agentotel.feedback(support(), False, "Ada says password=hunter2hunter2")
    comment = traced.span("feedback").attributes["agentotel.step.input"]
    assert comment == "[name] says password=[masked]"


@pytest.mark.parametrize("run", [None, 7, b"x", "", "<b>MARK</b>", "0" * 32 + "-" + "1" * 16])
def test_a_bad_run_is_refused_without_being_quoted(traced, caplog, run):
    assert agentotel.feedback(run, "failure") is False
    assert "current_run()" in caplog.text
    assert "MARK" not in caplog.text
    assert traced.spans == []


@pytest.mark.parametrize("outcome", [None, "", "MARK", {}])
def test_a_bad_outcome_is_refused(traced, caplog, outcome):
    assert agentotel.feedback(support(), outcome) is False
    assert "MARK" not in caplog.text
    assert "feedback" not in [span.name for span in traced.spans]


def test_the_latest_feedback_is_the_outcome_in_any_order(traced, tmp_path):
    with agentotel.trial("task") as trial:
        judged = support()
        trial.record(outcome=True)
    other = support()
    agentotel.feedback(judged, "success")
    agentotel.feedback(judged, "failure")
    agentotel.feedback("a" * 32 + "-" + "b" * 16, "failure")
    for spans in (traced.spans, traced.spans[::-1]):
        (tmp_path / "spans.jsonl").write_bytes(lines(spans))
        runs = read(tmp_path / "spans.jsonl")
        outcomes = {trace: run.outcome for trace, run in runs.items()}
        assert outcomes == {judged[:32]: "failure", other[:32]: None}
        assert not went_well(runs[judged[:32]])
        assert "success" not in json.dumps([step.attributes for step in runs[judged[:32]].steps])


def test_feedback_reaches_a_run_that_was_closed_early(traced, tmp_path, monkeypatch):
    runs = [support() for _ in range(3)]
    (tmp_path / "a.jsonl").write_bytes(lines(traced.spans))
    traced.exporter.clear()
    agentotel.feedback(runs[0], "failure")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(lines(traced.spans)))
    monkeypatch.setattr("agentotel.runs.traces._HELD_BYTES", 0)
    assert [run.outcome for run in read(tmp_path).values()] == ["failure", None, None]


def test_feedback_opens_no_run_and_a_repeat_is_not_counted(traced):
    def records():
        return list(map(dialects.read, otlp_proto.read(encode_spans(traced.spans))))

    table = RunTable()
    run = support()
    table.add(records(), now=0)
    assert len(table.expire(now=60).closed) == 1
    traced.exporter.clear()
    agentotel.feedback(run, "failure")
    assert [outcome for outcome, _ in table.add(records(), now=61).feedback] == ["failure"]
    assert table.add(records(), now=62).feedback == []
    assert len(table) == 0
