"""A real model behind llama.cpp's server, so that the path meets output that nobody scripted.

Needs `micromamba`. The server and the model are installed once, under the user's cache folder.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import openai
import pytest

import agentotel
from examples import shop
from tests.integrations.openai_wire import text_of

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentotel/real-model"
CONVERTER = ["gguf==0.19.0", "huggingface-hub==2.9.0", "ml-dtypes==0.7.0", "safetensors==0.8.0"]
CONTEXT = 1024


def run(*command, **options):
    subprocess.run(command, check=True, timeout=900, **options)


def installed_server():
    program = CACHE / "llama/bin/llama-server"
    if not program.exists():
        assert shutil.which("micromamba"), "this test installs llama.cpp with micromamba"
        channel = ["--override-channels", "--channel", "conda-forge"]
        run("micromamba", "create", "-qy", "-p", CACHE / "llama", *channel, "llama.cpp=9222=cpu*")
    return program


def installed_model(scratch):
    path = CACHE / "smollm2.gguf"
    if not path.exists():
        packages, unfinished = scratch / "packages", path.with_suffix(".part")
        run(sys.executable, "-m", "pip", "install", "-q", "--target", packages, *CONVERTER)
        settings = {"PYTHONPATH": str(packages), "HF_HUB_DISABLE_TELEMETRY": "1"}
        script = Path(__file__).parent / "real_model/fetch.py"
        run(sys.executable, script, MODEL, unfinished, env=os.environ | settings)
        unfinished.rename(path)
    return path


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("model")
    command = [installed_server(), "--model", installed_model(scratch), "--alias", MODEL]
    command += ["--host", "127.0.0.1", "--port", "0", "--ctx-size", str(CONTEXT)]
    command += ["--parallel", "1", "--threads", "1", "--offline"]
    log = scratch / "server.log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            yield openai.OpenAI(base_url=f"{address(server, log)}/v1", api_key="unused")
        finally:
            server.kill()


def address(server, log):
    deadline = time.monotonic() + 120
    while not (rest := log.read_text(errors="replace").partition("is listening on ")[2]):
        assert server.poll() is None, log.read_text(errors="replace")
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return rest.split()[0]


def ask(client, question, **options):
    messages = [{"role": "user", "content": question}] if isinstance(question, str) else question
    request = {"model": MODEL, "messages": messages, "temperature": 0, "max_tokens": 80}
    return client.chat.completions.create(**request | options)


def test_an_answer_is_recorded_as_it_came_and_is_clean(traced, client):
    agentotel.init(capture_content=True)
    completion = ask(client, "What is the capital of France?")
    (span,) = traced.spans
    assert "Paris" in text_of(span) == completion.choices[0].message.content
    assert span.attributes["gen_ai.usage.input_tokens"] == completion.usage.prompt_tokens
    assert span.attributes["gen_ai.usage.output_tokens"] == completion.usage.completion_tokens
    assert "agentotel.model.cost" not in span.attributes
    assert traced.findings == []


def test_a_stream_that_hits_the_limit_is_found_cut_off(traced, client):
    agentotel.init(capture_content=True)
    options = {"max_tokens": 12, "stream": True, "stream_options": {"include_usage": True}}
    chunks = list(ask(client, "Tell me a long story about a kettle.", **options))
    said = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
    (span,) = traced.steps
    assert (text_of(span), span.attributes["gen_ai.usage.output_tokens"]) == (said, 12)
    assert traced.rules == ["cut-off-output"]


def test_the_servers_own_overflow_error_is_found(traced, client):
    with pytest.raises(openai.BadRequestError):
        ask(client, "kettle " * CONTEXT)
    assert traced.rules == ["context-overflow"]
    assert b"kettle" not in traced.exported()


def test_the_judge_gives_a_verdict_or_says_that_it_failed(client, tmp_path):
    """So small a model is often wrong, so only our handling of what it writes is tested."""
    answers = {"right": "The capital of France is Paris.", "wrong": "It is Lyon, I believe."}
    question = {"role": "user", "content": "What is the capital of France?"}
    runs = [
        {"id": task, "messages": [question, {"role": "assistant", "content": answer}]}
        for task, answer in answers.items()
    ]
    references = [{"task_id": task, "answer": "Paris is its capital city."} for task in answers]
    for name, records in (("runs", runs), ("references", references)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    command = [sys.executable, "-m", "agentotel", "evaluate", "--format", "json", "--no-cache"]
    command += ["--judge", str(client.base_url), "--judge-model", MODEL]
    command += ["-r", "references.jsonl", "runs.jsonl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=600)

    evaluation = json.loads(done.stdout)
    assert evaluation["judging"] == {"decided": 2, "failed": 0, "error": None}
    assert evaluation["passed"] + evaluation["failed"] == 2


def test_a_tool_call_is_judged_by_what_the_model_really_wrote(traced, client):
    """The grammar makes the model name an order. Only the first question gives it one."""
    agentotel.init(capture_content=True)
    arguments = {"order_id": {"type": "string", "pattern": "^[A-Z]-[0-9]{4}$"}}
    schema = {"type": "object", "properties": arguments, "required": ["order_id"]}
    form = {"type": "json_schema", "json_schema": {"name": "get_order", "schema": schema}}
    get_order = agentotel.tool(shop.get_order)

    @agentotel.agent
    def support(question):
        completion = ask(client, question, response_format=form)
        return get_order(**json.loads(completion.choices[0].message.content))

    assert support("Write this order id as JSON: A-1001")["item"] == "kettle"
    assert traced.findings == []
    support("Where is my kettle?")
    assert traced.rules == ["invented-argument"]
