"""A hand-written tool loop with no span around it is one run."""

import asyncio
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

import agentotel
from agentotel.sdk.tracing import tool_loops
from tests.integrations import openai_wire as wire
from tests.integrations.openai_wire import FLAT_TOOLS, MODEL, QUESTION, TOOLS, Server, call, result

ROOT = "invoke_agent tool_loop"


def script(second="A-1002", form=wire.completion):
    return Server(form(None, call()), form(None, call(second, "call_2")), form("Both shipped."))


def loop(client, messages=QUESTION, run_tool=lambda: None, turns=10):
    messages = list(messages)
    for _ in range(turns):
        completion = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
        messages.append(reply := completion.choices[0].message)
        if not reply.tool_calls:
            break
        run_tool()
        messages += [result(request.id) for request in reply.tool_calls]
    return messages


def runs(traced):
    """The number of steps under each root."""
    roots = {span.context.span_id for span in traced.steps if span.name == ROOT}
    children = Counter(s.parent and s.parent.span_id for s in traced.steps if s.name != ROOT)
    assert children.keys() == roots
    return sorted(children.values())


@agentotel.tool
def get_order(order_id):
    return {"state": "shipped"}


def test_a_loop_is_one_run_that_ends_with_its_answer(traced):
    loop(script().client())
    assert runs(traced) == [3]
    assert traced.span(ROOT).end_time == traced.steps[-2].end_time
    assert traced.findings == []


def test_each_turn_of_a_conversation_is_a_run(traced):
    history = loop(script("A-7342").client())
    loop(script().client(), [*history, {"role": "user", "content": "And now?"}])
    assert runs(traced) == [3, 3]
    assert traced.rules == ["invented-argument"]


def test_a_call_without_tools_needs_no_root(traced):
    Server(wire.completion("Hi.")).client().chat.completions.create(model=MODEL, messages=QUESTION)
    assert [span.name for span in traced.steps] == [f"chat {MODEL}"]


def test_decorated_tools_join_the_loop(traced):
    orders = iter(["A-1001", "A-1002"])
    loop(script().client(), run_tool=lambda: get_order(next(orders)))
    assert runs(traced) == [5]
    assert traced.findings == []


def test_a_loop_stays_under_the_applications_span(traced):
    with traced.provider.get_tracer("web").start_as_current_span("GET /") as request:
        loop(script().client())
    assert traced.span(ROOT).parent.span_id == request.get_span_context().span_id
    assert runs(traced) == [3]


def assert_kept_apart(traced, count):
    assert runs(traced) == [3] * count
    models = {(s.context.trace_id, s.name) for s in traced.steps if s.name != ROOT}
    assert len(models) == count
    assert traced.findings == []


def test_threads_with_the_same_question_and_call_ids_stay_apart(traced):
    barrier = threading.Barrier(8, timeout=30)

    def work(number):
        client, messages = script().client(), list(QUESTION)
        for _ in range(3):
            reply = client.chat.completions.create(
                model=f"m{number}", messages=messages, tools=TOOLS
            )
            message = reply.choices[0].message
            messages += [message, *(result(request.id) for request in message.tool_calls or ())]
            barrier.wait()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert_kept_apart(traced, 8)


@pytest.mark.parametrize("own_task", [False, True])
async def test_tasks_with_the_same_call_ids_stay_apart(traced, own_task):
    async def work(number):
        create = script().async_client().chat.completions.create
        # A call in a task of its own leaves nothing in the context, so only its history tells.
        messages = [{"role": "system", "content": f"Customer {number}" * own_task}, *QUESTION]
        for _ in range(3):
            pending = create(model=f"m{number}", messages=messages, tools=TOOLS)
            reply = await (asyncio.create_task(pending) if own_task else pending)
            message = reply.choices[0].message
            messages += [message, *(result(request.id) for request in message.tool_calls or ())]
            await asyncio.sleep(0.002 * (8 - number))

    await asyncio.gather(*map(work, range(8)))
    assert_kept_apart(traced, 8)


@pytest.mark.parametrize("stops_at_finish_reason", [False, True])
def test_a_streamed_loop_is_one_run(traced, stops_at_finish_reason):
    client, messages = script("A-7342", wire.chunks).client(), list(QUESTION)
    for asked in call(), call("A-7342", "call_2"), None:
        stream = client.chat.completions.create(
            model=MODEL, messages=messages, tools=TOOLS, stream=True
        )
        for chunk in stream:
            if stops_at_finish_reason and chunk.choices[0].finish_reason:
                break
        if asked:
            messages += [{"role": "assistant", "tool_calls": [asked]}, result(asked["id"])]
    stream.close()
    assert runs(traced) == [3]
    assert traced.rules == ["invented-argument"]
    assert not any("agentotel.step.interruption" in span.attributes for span in traced.steps)


@pytest.mark.parametrize("history", ["previous_response_id", "resent", "paired"])
@pytest.mark.parametrize(("last", "rules"), [("B-2002", []), ("B-7342", ["invented-argument"])])
def test_a_responses_loop_is_one_run(traced, history, last, rules):
    client = Server(
        wire.response(None, call("A-1001", "a"), call("A-1002", "b")),
        wire.response(None, call(last, "c")),
        wire.response("Both shipped."),
    ).client()
    request = {"input": list(QUESTION)}
    for _ in range(3):
        response = client.responses.create(model=MODEL, tools=FLAT_TOOLS, **request)
        calls = [item for item in response.output if item.type == "function_call"]
        output = {"type": "function_call_output", "output": '{"replaced_by": "B-2002"}'}
        results = [output | {"call_id": item.call_id} for item in calls]
        if history == "previous_response_id":
            request = {"input": results, "previous_response_id": response.id}
        elif history == "resent":
            request["input"] += calls + results
        else:
            request["input"] += [item for pair in zip(calls, results, strict=True) for item in pair]
    assert runs(traced) == [3]
    assert traced.rules == rules


def test_a_retried_call_stays_in_its_run(traced):
    server = script()
    server.replies.insert(1, wire.httpx.Response(500, json={}))
    messages = loop(server.client(), turns=1)
    with pytest.raises(openai.InternalServerError):
        loop(server.client(), messages)
    loop(server.client(), messages)
    assert runs(traced) == [4]
    assert traced.findings == []


def test_an_idle_loop_is_closed_as_abandoned(traced, monkeypatch):
    monkeypatch.setattr(tool_loops, "IDLE_SECONDS", 0.5)
    server = script()
    server.replies.insert(0, wire.completion(None, call(id="call_0")))
    loop(server.client(), turns=3)
    deadline = time.monotonic() + 30
    while not any(span.name == ROOT for span in traced.spans) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert traced.span(ROOT).attributes["agentotel.step.interruption"] == "idle"
    assert traced.rules == ["abandoned-run"]


def answering():
    function = {"name": "final_result", "arguments": '{"message": "It has shipped."}'}
    return wire.completion(None, call(id="call_9") | {"function": function})


def test_a_loop_that_answers_through_a_tool_ends_soon(traced, monkeypatch):
    monkeypatch.setattr(tool_loops, "ANSWERED_SECONDS", 0.05)
    loop(Server(wire.completion(None, call()), answering()).client(), turns=2)
    deadline = time.monotonic() + 30
    while not any(span.name == ROOT for span in traced.spans) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert "agentotel.step.interruption" not in traced.span(ROOT).attributes


def test_an_answer_may_be_sent_back_and_flush_ends_the_loop(traced, monkeypatch):
    monkeypatch.setattr(tool_loops, "ANSWERED_SECONDS", 600)
    loop(Server(wire.completion(None, call()), answering(), answering()).client(), turns=3)
    agentotel.flush()
    assert runs(traced) == [3]


@pytest.mark.parametrize(("turns", "rules"), [(1, []), (2, ["abandoned-run"])])
def test_shutdown_closes_open_loops(traced, turns, rules):
    """One unanswered call is how structured output is often asked for."""
    loop(script().client(), turns=turns)
    agentotel.shutdown()
    assert runs(traced) == [turns]
    assert traced.rules == rules


EXITING = """
import agentotel
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from tests.integrations.test_bare_loops import MODEL, QUESTION, Server, loop, script, wire

provider = TracerProvider()
show = lambda span: f"{span.name}: {span.attributes.get('error.type')}\\n"
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(formatter=show)))
agentotel.init(tracer_provider=provider, strict=True, on_finding=lambda f: print(f.rule))
create = Server(wire.chunks("Hello.")).client().chat.completions.create
next(stream := create(model="unread", messages=QUESTION, stream=True))
loop(script().client(), run_tool=lambda: {}["no such tool"])
"""


def test_a_crash_ends_the_loop_and_open_streams():
    done = subprocess.run(
        [sys.executable, "-c", EXITING],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OTEL_METRICS_EXPORTER": "none"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stderr.count("Traceback") == 1
    assert {f"{ROOT}: KeyError", "chat unread: None", "crashed-run"} <= {*done.stdout.splitlines()}
