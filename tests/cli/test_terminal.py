import os
from dataclasses import replace

from agentotel.analysis.recorded import check_transcript
from agentotel.cli import progress
from agentotel.formats import transcript as transcripts
from agentotel.report.terminal import make_console, print_finding
from agentotel.report.tree import print_run
from tests.cli.conftest import execute, invoke, runs, write
from tests.formats.samples import exchange, failing, lines, otlp, span, transcript

HOSTILE = "[bold red]x[/] [/nothing] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e"


def shown(*records, options=()):
    return invoke("analyze", *options, write("runs.jsonl", lines(*records))).stdout


def checked(record):
    return check_transcript("run", transcripts.read(record, "").steps)


def test_a_finding_hangs_under_its_step_with_evidence_and_remedy():
    rows = shown(failing()).splitlines()
    at = next(i for i, row in enumerate(rows) if "ERROR unknown-tool" in row)
    assert rows[0].startswith("Run bad: failed")
    assert rows[at - 1].startswith("├── #1 model assistant -> track_parcel(")
    assert rows[at].startswith("│   ")
    assert "Evidence: " in rows[at + 1]
    assert "Remedy: " in rows[at + 2]


def test_a_later_finding_names_the_first_cause(capsys):
    run = checked(failing())
    first = run.findings[0]
    second = replace(first, id="2", rule="second", span_id="2", cause=first.id)
    run.findings = [first, second, replace(first, id="3", rule="third", span_id="3", cause="2")]
    print_run(make_console(), run)
    assert capsys.readouterr().out.count(f"Root cause: {first.rule} at #1") == 2


def test_what_went_unchecked_comes_with_its_fix():
    output = shown(transcript() | {"tools": None})
    (line,) = [row for row in output.splitlines() if "add `tools` to the transcript" in row]
    assert line.startswith("Not checked (")
    assert "unknown-tool" in line


def test_many_runs_get_a_summary_and_the_riskiest_trees():
    records = [transcript(f"good-{n}") for n in range(30)] + [failing("bad-1"), failing("bad-2")]
    output = shown(*records)
    assert "32 runs: 2 failed, 30 clean" in output
    assert ["tool_hallucination", "2", "2", "0"] in [row.split()[:4] for row in output.splitlines()]
    assert "Run bad-2" in output
    assert "Run good" not in output
    assert shown(*records, options=["--all"]).count("Run good") == 30


def test_a_long_run_is_folded_around_its_findings():
    looks = [exchange("get_order", result=f'{{"page": {n}}}') for n in range(40)]
    record = transcript("long", *looks[:20], exchange("track_parcel"), *looks[20:])
    folded = shown(record)
    assert "#41 model" in folded
    assert "unknown-tool" in folded
    assert "steps with no finding" in folded
    assert "#21 model" not in folded
    assert "#21 model" in shown(record, options=["--all"])


def test_runs_from_several_files_name_theirs():
    files = write("a.json", lines(failing())), write("b.json", lines(transcript()))
    assert "(b.json)" in invoke("analyze", *files).stdout


def test_deep_and_circular_parents_are_shown():
    def tool(number, parent):
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": f"t{number}"}
        return span(f"{number:016x}", f"{parent:016x}", attributes)

    chain = [tool(number, number - 1) for number in range(2, 1200)]
    output = shown(otlp(tool(1, 2), *chain), options=["--all"])
    assert output.count(" tool t") == 1199


def test_recorded_text_stays_text(capsys):
    record = transcript(HOSTILE, exchange(HOSTILE, result=HOSTILE), question=HOSTILE)
    print_finding(make_console(), replace(checked(failing()).findings[0], evidence=HOSTILE))
    missing = invoke("analyze", HOSTILE).stderr
    as_json = shown(record, options=["--format", "json"])
    for output in (shown(record), capsys.readouterr().out, missing, as_json):
        assert "[bold red]x[/] [/nothing] :smile:" in output
        assert all(row.isprintable() for row in output.splitlines())


def test_a_terminal_without_unicode_is_no_crash():
    file = write("run.json", lines(failing()).replace(b"Here", rb"\ud83d"))
    result = execute("analyze", file, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stderr) == (0, "")
    assert "ERROR unknown-tool" in result.stdout


def test_progress_goes_to_standard_error_and_only_on_a_terminal(monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    arguments = "analyze", "--format", "json", write("run.json", lines(failing()))
    assert invoke(*arguments).stderr == ""
    monkeypatch.setenv("FORCE_COLOR", "1")  # Makes rich take any stream for a terminal.
    result = invoke(*arguments)
    assert "Checking runs" in result.stderr
    assert len(runs(result)) == 1
