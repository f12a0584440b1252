import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agentotel.evaluation.chat_client import ChatClient, ChatError
from tests.cli.conftest import invoke
from tests.evaluation.scoring.conftest import (
    LOOK_UP,
    as_json,
    evaluate,
    expect,
    lines,
    outcome,
    score,
    transcript,
)

SHIPPED = {"calls": expect(LOOK_UP), "answer": "The kettle is on its way to you."}
RUN = transcript(LOOK_UP, "Northwind has picked it up.")
HELLO = [{"role": "user", "content": "Hello"}]


def says(text):
    return 200, {"choices": [{"finish_reason": "stop", "message": {"content": text}}]}


def verdict(correct=True, grounded=True):
    return says(json.dumps({"reason": "Because.", "correct": correct, "grounded": grounded}))


class Endpoint(BaseHTTPRequestHandler):
    """Gives the server's `replies` in order, and then the last one again."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        replies = self.server.replies
        status, reply = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.replies = [], [verdict()]
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.options = "--judge", server.url, "--judge-model", "grader"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_nothing_is_sent_unless_a_judge_is_named(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert outcome(SHIPPED, RUN) == "not_judged"
    assert evaluate([], [], "--judge-model", "grader").exit_code == 2
    assert not server.requests


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (verdict(), "passed"),
        (verdict(correct=False), "answer"),
        (verdict(grounded=False), "answer"),
        (says('<think>{"a"}</think>```json\n{"correct": "yes", "grounded": true}\n```'), "passed"),
        (says("It looks fine to me."), "not_judged"),
        (verdict(correct="partly"), "not_judged"),
        ((400, {"error": {"message": "the context is too long"}}), "not_judged"),
        ((200, {"choices": []}), "not_judged"),
        ((200, ["no completion"]), "not_judged"),
    ],
)
def test_the_judge_decides_the_answer_and_its_error_is_no_zero(server, reply, expected):
    server.replies = [reply]
    assert outcome(SHIPPED, RUN, *server.options) == expected


def test_the_judge_sees_the_case_as_data_and_only_when_it_matters(server):
    assert outcome({"calls": ["refund"], "answer": "x"}, RUN, *server.options) == "tool_choice"
    assert not server.requests
    score(SHIPPED, RUN, *server.options)
    ((path, _, body),) = server.requests
    case = json.loads(body["messages"][-1]["content"])
    assert (path, body["model"], body["temperature"]) == ("/v1/chat/completions", "grader", 0)
    assert (case["answer"], case["reference_answer"]) == (
        "Northwind has picked it up.",
        SHIPPED["answer"],
    )
    assert "Northwind" in case["sources"][-1]["text"]


def test_sources_too_long_for_the_judge_are_checked_by_provenance(server):
    long = ("get_manual", {}, "Descale it monthly. " * 4000)
    run = transcript(LOOK_UP, long, "It is on its way, with the tracking id ZX-448812.")
    assert score(SHIPPED, run, *server.options)["reason"].endswith("supports ZX-448812.")
    assert json.loads(server.requests[0][2]["messages"][-1]["content"])["sources"] is None


def test_verdicts_are_cached_and_errors_are_not(server):
    server.replies = [says("?"), verdict(), verdict(correct=False)]
    outcomes = [outcome(SHIPPED, RUN, *server.options) for _ in range(3)]
    assert (outcomes, len(server.requests)) == (["not_judged", "passed", "passed"], 2)
    assert outcome(SHIPPED, RUN, *server.options, "--no-cache") == "answer"
    assert outcome(SHIPPED, RUN, *server.options[:3], "another-model") == "answer"


def test_a_refused_key_is_not_tried_for_every_run(server, monkeypatch):
    monkeypatch.setenv("AGENTOTEL_API_KEY", "sk-mine")
    server.replies = [(401, {"error": {"message": "Incorrect key sk-mine."}})]
    result = evaluate(
        [{"task_id": "t", **SHIPPED}], [RUN] * 30, *server.options, "--format", "json"
    )
    assert (as_json(result)["score"], as_json(result)["not_judged"]) == (None, 30)
    assert "set AGENTOTEL_API_KEY" in result.stdout
    assert "sk-mine" not in result.output
    assert len(server.requests) <= 4


def test_openais_key_goes_only_to_its_own_endpoint(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    ChatClient(server.url, "m").complete(HELLO)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    ChatClient(server.url + "/chat/completions", "m").complete(HELLO)
    assert [headers["Authorization"] for _, headers, _ in server.requests] == [
        None,
        "Bearer sk-openai",
    ]


def test_the_client_retries_a_busy_server_and_drops_a_refused_temperature(server):
    server.replies = [(429, {}), (400, {"error": "temperature is not supported"}), says("Hi")]
    assert ChatClient(server.url, "m").complete(HELLO) == "Hi"
    assert ["temperature" in body for *_, body in server.requests] == [True, True, False]


def test_the_client_follows_no_redirect(server):
    server.replies = [(307, {})]
    with pytest.raises(ChatError, match="answered 307"):
        ChatClient(server.url, "m").complete(HELLO)
    assert len(server.requests) == 1


def test_the_client_names_a_closed_port_without_the_urls_secrets():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(ChatError) as raised:
            ChatClient(f"http://me:secret@{place}?key=secret", "m", retries=0).complete(HELLO)
    assert str(raised.value) == f"cannot reach http://{place}: Connection refused"


def test_an_endpoint_must_be_a_url():
    with pytest.raises(ChatError, match="must be a URL"):
        ChatClient("a-model-name", "m")


def test_a_judge_that_always_refuses_is_said_to_have_failed_and_decides_no_gate(server):
    server.replies = [(401, {"error": {"message": "bad key"}})]
    lines("references.jsonl", {"task_id": RUN["task_id"], **SHIPPED})
    arguments = [*server.options, "-r", "references.jsonl", "--fail-under", "0.9"]
    result = invoke("evaluate", "--format", "json", *arguments, lines("runs.jsonl", RUN))

    evaluation = json.loads(result.stdout)
    assert (result.exit_code, evaluation["gate"]["result"]) == (2, "undecided")
    assert (evaluation["judging"]["decided"], evaluation["judging"]["failed"]) == (0, 1)
    assert "401" in evaluation["judging"]["error"]


def test_a_server_that_refuses_a_schema_is_asked_without_one(server):
    server.replies = [(400, {"error": "response_format is not supported"}), verdict()]
    client = ChatClient(server.url, "grader")

    assert "Because" in client.complete(HELLO, {"type": "object"})
    assert ["response_format" in body for _, _, body in server.requests] == [True, False]
