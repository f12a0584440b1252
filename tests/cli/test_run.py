import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import COMMAND, execute, invoke, rules, runs, write

PLAIN_LOOP = Path(__file__).parents[2] / "examples" / "plain_loop.py"
AGENT = """
import agentotel, sys, time

@agentotel.tool
def look_up(city: str):
    return "sunny in " + city

@agentotel.agent
def forecast(question: str):
    answer = look_up("Oslo")
    if "wait" in sys.argv:
        try:
            print("ready", flush=True)
            time.sleep(60)
        except KeyboardInterrupt:
            time.sleep(0.2)
            sys.exit(7)
    return answer

print(forecast("Weather in Oslo?"))
"""


@pytest.mark.parametrize(
    ("scenario", "rule"),
    [
        ("healthy", None),
        ("invented-id", "invented-argument"),
        ("loop", "repeated-call"),
        ("false-success", "false-success"),
        ("unknown-tool", "unknown-tool"),
    ],
)
def test_an_undecorated_openai_loop_is_one_run_with_the_right_finding(scenario, rule):
    result = execute("run", "--format", "json", PLAIN_LOOP, scenario)
    (run,) = runs(result)
    assert result.returncode == 0
    assert "Agent: " in result.stderr
    assert rules(run).count(rule) == 1 if rule else run["verdict"] == "clean"
    assert all(finding["evidence"] for finding in run["findings"])


@pytest.mark.parametrize("program", [["app/main.py"], ["-m", "app.main"]])
def test_a_program_behaves_as_it_does_under_python(program):
    source = (
        "import sys\n"
        "print(__name__, __file__, sys.argv, sys.path[0], input())\n"
        "print(sys.modules['__main__'].__dict__ is globals())\n"
        "sys.exit(3)"
    )
    write("app/main.py", source)
    arguments = [*program, "--format", "x y", "--", "-m", "--help"]
    usual = subprocess.run([sys.executable, *arguments], input="hi", capture_output=True, text=True)
    ours = execute("run", *arguments, input="hi")
    assert (ours.returncode, ours.stdout) == (3, usual.stdout)
    assert "no model call or agent step was recorded" in ours.stderr


def test_a_crash_keeps_its_traceback_and_the_runs_before_it():
    result = execute("run", write("agent.py", AGENT + "raise KeyError('late')"))
    assert result.returncode == 1
    assert result.stdout.startswith("sunny in Oslo\n")
    assert "tool look_up" in result.stdout
    assert result.stderr.count('  File "') == 1
    assert result.stderr.endswith("KeyError: 'late'\n")


def test_out_records_content_privately_and_analyze_agrees():
    write("run.jsonl", "an older recording")
    result = execute("run", "--format", "json", "--out", "run.jsonl", write("agent.py", AGENT))
    assert "sunny in Oslo" in Path("run.jsonl").read_text()
    assert Path("run.jsonl").stat().st_mode & 0o077 == 0
    assert len(runs(result)) == 1
    assert runs(invoke("analyze", "--format", "json", "run.jsonl")) == runs(result)
    assert sorted(os.listdir()) == ["agent.py", "run.jsonl"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--out", "run.jsonl", "agnet.py"], 2, "no such file"),
        (["--out", "run.jsonl", "-m", "agnet"], 1, "No module named agnet"),
        (["--out", "agent.py", "run.jsonl"], 2, "is a program"),
        (["--out", ".", "agent.py"], 2, "not a regular file"),
        (["--out", "nowhere/run.jsonl", "agent.py"], 2, "cannot write nowhere/run.jsonl"),
    ],
)
def test_a_mistyped_command_destroys_nothing(arguments, status, message):
    files = {write("agent.py", AGENT): AGENT, write("run.jsonl", "precious"): "precious"}
    result = execute("run", *arguments)
    assert result.returncode == status
    assert message in result.stderr
    assert {name: Path(name).read_text() for name in os.listdir()} == files


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 7), (signal.SIGTERM, 143)])
def test_a_signal_reaches_the_program_and_its_run_is_still_shown(number, status):
    command = [*COMMAND, "run", write("agent.py", AGENT), "wait"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert "tool look_up" in process.communicate(timeout=30)[0]
    assert process.returncode == status


def test_a_child_interpreter_is_recorded_and_keeps_its_own_sitecustomize(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("CUSTOM = True")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    child = tmp_path / "child.py"
    child.write_text("from sitecustomize import CUSTOM\n" + AGENT)
    parent = tmp_path / "parent.py"
    parent.write_text(
        "import subprocess, sys; subprocess.check_call([sys.executable, sys.argv[1]])"
    )
    command = [*COMMAND, "run", "--format", "json", parent, child]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [json.loads(line)["agent"] for line in done.stdout.splitlines()] == ["forecast"]
