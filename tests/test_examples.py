"""The examples run as their readers would run them."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import openai
import pytest

import agentotel
from examples import scripted_model

EXAMPLES = Path(__file__).parent.parent / "examples"
RULES = {
    "healthy": [],
    "invented-id": ["invented-argument"],
    "loop": ["repeated-call"],
    "false-success": ["false-success"],
    "unknown-tool": ["unknown-tool"],
    "skipped-step": ["skipped-prerequisite"],
}


def python(*arguments, **variables):
    quiet = {"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"}
    environment = os.environ | quiet | {"AGENTOTEL_STRICT": "1"} | variables
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=environment, cwd=EXAMPLES, capture_output=True, text=True, timeout=120
    )


def run_here(script, scenario, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [script, scenario])
    monkeypatch.setattr(agentotel, "init", lambda *_: None)  # The fixture has called it.
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")


@pytest.mark.parametrize("scenario", scripted_model.SCENARIOS)
@pytest.mark.parametrize("script", ["support_agent.py", "plain_loop.py"])
def test_each_scenario_is_one_run_with_its_finding(traced, monkeypatch, capsys, script, scenario):
    run_here(script, scenario, monkeypatch)
    # Only a decorator can declare a prerequisite.
    undeclared = (script, scenario) == ("plain_loop.py", "skipped-step")
    assert traced.rules == ([] if undeclared else RULES[scenario])
    assert len({span.context.trace_id for span in traced.spans}) == 1
    output = capsys.readouterr()
    assert "scripted" in output.err
    assert scripted_model.SCENARIOS[scenario][-1] in output.out


def test_the_agent_takes_its_endpoint_from_the_environment():
    with scripted_model.serve() as url:
        done = python("support_agent.py", "loop", OPENAI_BASE_URL=url, OPENAI_API_KEY="unused")
    assert done.returncode == 0, done.stderr
    assert "repeated-call" in done.stderr
    assert "scripted" not in done.stderr


def test_a_wrong_scenario_lists_the_right_ones(monkeypatch):
    with pytest.raises(SystemExit, match="healthy, invented-id"):
        run_here("plain_loop.py", "helthy", monkeypatch)


def test_the_scripted_model_answers_any_request():
    with scripted_model.serve() as url, openai.OpenAI(base_url=url, api_key="unused") as client:
        messages = [{"role": "user", "content": "Hi"}]
        with client.chat.completions.stream(model="any", messages=messages) as stream:
            texts = [stream.get_final_completion().choices[0].message.content]
        with client.responses.stream(model="any", input="Hi") as stream:
            texts.append(stream.get_final_response().output_text)
        texts.append(client.responses.create(model="any", input="Hi").output_text)
        assert len(client.embeddings.create(model="any", input=["a", "b"]).data) == 2
    assert texts == [scripted_model.GENERIC_REPLY] * 3
