import gzip
import subprocess

import pytest

from tests.cli.conftest import COMMAND, execute, invoke, rules, runs, write
from tests.formats import samples
from tests.formats.samples import chat_span, failing, lines, otlp, root_span, transcript


def analyze(*arguments):
    return invoke("analyze", "--format", "json", *arguments)


def test_json_has_one_line_for_each_run():
    result = analyze(write("runs.jsonl", lines(transcript(), failing())))
    good, bad = runs(result)
    assert (result.exit_code, result.stderr) == (0, "")
    assert (good["run"], good["findings"], good["unchecked"]) == ("good", [], [])
    assert 0 <= good["risk"] < bad["risk"] <= 1
    finding = bad["findings"][rules(bad).index("unknown-tool")]
    assert (finding["kind"], finding["severity"]) == ("tool_hallucination", "error")
    assert (finding["span_id"], finding["message_index"]) == (None, 1)
    assert "track_parcel" in finding["evidence"]
    assert finding["message"]
    assert finding["remedy"]


def test_a_run_may_be_spread_over_lines_and_files_with_repeats():
    whole = analyze(write("whole.json", lines(otlp(root_span(), chat_span()))))
    first = write("a.json", lines(otlp(root_span())))
    second = write("b.json", gzip.compress(lines(otlp(chat_span()), otlp(chat_span()))))
    download = write("jaeger.json", lines({"data": [samples.jaeger_trace()]}))
    (run,) = runs(whole)
    assert runs(analyze(first, second)) == runs(analyze(second, first)) == [run]
    assert runs(analyze(download)) == [run]
    finding = run["findings"][rules(run).index("unknown-tool")]
    assert run["run"] == samples.TRACE
    assert (finding["span_id"], finding["message_index"]) == (samples.CHAT, None)


def test_a_folder_gives_each_of_its_recordings_once():
    write("runs/a.jsonl", lines(transcript("a")))
    write("runs/day/b.JSON.gz", gzip.compress(lines(transcript("b"))))
    write("runs/README.md", "notes")
    write("runs/.cache/c.json", "{}")
    result = analyze("runs", "./runs/a.jsonl")
    assert (result.exit_code, [run["run"] for run in runs(result)]) == (0, ["a", "b"])


def test_a_folder_without_recordings_is_bad_input():
    write("notes/README.md", "notes")
    result = analyze("notes")
    assert result.exit_code == 2
    assert "notes: the folder has no file that ends in .json" in result.stderr


def test_standard_input_is_read():
    result = execute("analyze", "--format", "json", "-", input=lines(failing()).decode() + "{")
    assert [run["run"] for run in runs(result)] == ["bad"]
    assert "standard input, line 2: the JSON is cut off" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "input.json: cannot be opened: No such file"),
        (b"", "input.json, line 1: the file is empty"),
        (b"\n" + lines(transcript())[:50], "input.json, line 2: the JSON is cut off"),
        (b'{"name": "package"}', "input.json, line 1: not a recording"),
    ],
)
def test_a_bad_file_is_named_and_the_others_are_still_reported(content, message):
    if content is not None:
        write("input.json", content)
    result = analyze("--fail-on", "error", "input.json", write("ok.json", lines(failing())))
    assert result.exit_code == 2
    assert message in result.stderr
    assert [run["run"] for run in runs(result)] == ["bad"]


def test_spans_of_no_agent_do_not_pass_for_a_clean_result():
    result = analyze(write("web.json", lines(otlp(samples.span(samples.ROOT, "", {})))))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "web.json: holds no spans of an agent" in result.stderr


def test_log_records_without_their_spans_are_named_as_the_cause():
    body = {"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": "Hi"}}]}}
    ids = {"traceId": "5b" * 16, "spanId": "ee" * 8}
    record = {**ids, "eventName": "gen_ai.user.message", "body": body}
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    result = analyze(write("logs.json", lines(logs)))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "logs.json: holds log records but none of their spans" in result.stderr


def test_a_root_lost_with_a_cut_line_is_not_blamed_on_the_agent():
    unfinished = lines(otlp(chat_span("get_order")))
    (silent,) = runs(analyze(write("killed.json", unfinished), "missing.json"))
    (cut,) = runs(analyze(write("cut.json", unfinished + lines(otlp(root_span()))[:99])))
    assert "abandoned-run" in rules(silent)
    assert (cut["verdict"], cut["findings"]) == ("incomplete", [])


@pytest.mark.parametrize(
    ("record", "statuses"),
    [(transcript(), [0, 0, 0]), (otlp(chat_span("get_order")), [0, 1, 0]), (failing(), [0, 1, 1])],
    ids=["clean", "warning", "error"],
)
def test_fail_on_trips_at_that_severity_or_worse(record, statuses):
    file = write("run.json", lines(record))
    options = [[], ["--fail-on", "warning"], ["--fail-on", "ERROR"]]
    assert [invoke("analyze", *option, file).exit_code for option in options] == statuses


@pytest.mark.parametrize("option", ["--format=json", "--all"])
def test_a_closed_pipe_is_quiet(option):
    command = [*COMMAND, "analyze", option, write("many.jsonl", lines(failing()) * 2000)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
