"""With no agent around it, a call is judged in the tool loop that asked for it and in no other."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentotel
from agentotel import PolicyViolation
from tests.integrations import openai_wire as wire
from tests.policies.support import one_rule

pytestmark = pytest.mark.usefixtures("traced")
OFFER = [{"type": "function", "function": {"name": "cancel", "parameters": {"type": "object"}}}]


@agentotel.tool
def cancel(booking, notify=True):
    return "cancelled"


def enforce(demand="confirmed: true", tool="cancel"):
    agentotel.init(policy=one_rule(f"tools: {tool}", demand, "enforce: true"))


def asks(booking, answer="yes"):
    """The user answers a proposal, and the model asks to cancel, always under the same call id."""
    messages = [
        {"role": "user", "content": f"I do not need {booking} any more."},
        {"role": "assistant", "content": f"Shall I cancel {booking}?"},
        {"role": "user", "content": answer},
    ]
    function = {"name": "cancel", "arguments": json.dumps({"booking": booking})}
    with agentotel.model_call("m", messages=messages, tools=OFFER) as call:
        call.record({"role": "assistant", "tool_calls": [{"id": "call_0", "function": function}]})


def passes(booking, tool=cancel):
    try:
        tool(booking)
    except PolicyViolation:
        return False
    return True


def in_thread(function, *args):
    results = []
    thread = threading.Thread(target=lambda: results.append(function(*args)))
    thread.start()
    thread.join()
    return results[0]


def in_pool(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


def directly(function, *args):
    return function(*args)


@pytest.mark.parametrize("booking", ["K-1", "K-2"])
def test_a_yes_in_another_thread_is_not_lent(booking):
    enforce()
    in_thread(asks, "K-1")
    assert not passes(booking)


@pytest.mark.parametrize("run", [directly, in_thread, in_pool])
def test_users_who_make_the_same_call_each_get_their_own_verdict(run):
    enforce()
    answers = ["yes", "no", "yes", "no"]
    all_asked = threading.Barrier(len(answers), timeout=30)

    def serve(answer):
        asks("K-1", answer)
        all_asked.wait()
        return run(passes, "K-1")

    with ThreadPoolExecutor(len(answers)) as pool:
        assert list(pool.map(serve, answers)) == [True, False, True, False]


async def test_tasks_that_make_the_same_call_each_get_their_own_verdict():
    enforce()

    async def serve(answer):
        asks("K-1", answer)
        await asyncio.sleep(0)
        return await asyncio.get_running_loop().run_in_executor(None, passes, "K-1")

    assert await asyncio.gather(*map(serve, ["no", "yes", "yes"])) == [False, True, True]


async def test_a_model_call_in_a_helper_is_found_by_its_arguments():
    enforce()
    await asyncio.to_thread(asks, "K-1")
    await asyncio.to_thread(asks, "K-2", "no")
    assert [passes("K-3"), passes("K-2"), passes("K-1")] == [False, False, True]


def test_one_thread_serves_users_in_turn():
    enforce()
    asks("K-1", "no")
    asks("K-2")
    asks("K-3")
    assert [passes(f"K-{n}") for n in (4, 1, 2, 3)] == [False, False, True, True]


def test_a_request_is_good_for_one_call():
    enforce()
    asks("K-1")
    assert [passes("K-1"), passes("K-1")] == [True, False]


def test_equal_calls_in_one_thread_are_told_apart_by_their_conversation_only():
    enforce()
    for user, answer in ("ann", "no"), ("bo", "yes"):
        with agentotel.run_attributes(conversation_id=user):
            asks("K-1", answer)
    assert not passes("K-1")
    for user, allowed in ("ann", False), ("bo", True):
        with agentotel.run_attributes(conversation_id=user):
            assert passes("K-1") is allowed


def test_an_approval_goes_to_the_loop_that_asked():
    enforce("approved: true")
    asks("K-1")
    asks("K-2")
    agentotel.approval("cancel", {"booking": "K-1"})
    assert [passes("K-2"), passes("K-1")] == [False, True]


@pytest.mark.parametrize(
    ("demand", "allowed"), [("at_most: 1", False), ("require: args.booking != ''", True)]
)
def test_a_call_in_doubt_is_denied_only_by_rules_that_need_the_past(demand, allowed):
    enforce(demand)
    asks("K-1")
    assert passes("K-1")
    assert passes("K-1") is allowed


def test_a_call_made_before_its_stream_is_closed_is_in_the_loop():
    enforce("at_most: 1", "get_order")
    get_order = agentotel.tool(lambda order_id: "shipped", name="get_order")
    client = wire.Server(wire.chunks(None, wire.call("A-1001"))).client()
    stream = client.chat.completions.create(
        model=wire.MODEL, messages=wire.QUESTION, tools=wire.TOOLS, stream=True
    )
    next(chunk for chunk in stream if chunk.choices[0].finish_reason)
    assert [passes("A-1001", get_order), passes("A-1001", get_order)] == [True, False]
    stream.close()
