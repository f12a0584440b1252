import asyncio
import runpy
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from langchain_core.tools import tool as langchain_tool

import agentotel
from agentotel.testing import Playback, RecordedCall
from tests.cli.conftest import invoke

HOSTILE = "Refund ORD-1001 ''' \"\"\" \\ {x}\r\n\u2028\u202e\x00\nimport os; os.abort()  # " * 3
DONE = "Done, your refund is on its way."
SORRY = "Sorry, the refund failed."
ran = []
is_mended = False


class CardDeclinedError(Exception):
    def __init__(self, card, reason):
        super().__init__(f"{card}: {reason}")


@dataclass
class Order:
    id: str
    note: str


@agentotel.tool
def get_order(order_id: str) -> Order:
    ran.append("get_order")
    return Order(order_id, HOSTILE)


@agentotel.tool
async def refund(order_id: str, api_key: str) -> dict:
    ran.append("refund")
    raise CardDeclinedError("visa", HOSTILE)


@agentotel.agent
async def support(question: str) -> str:
    try:
        await refund(get_order("ORD-1001").id, api_key="sk-live-abcdef1234567890")
    except CardDeclinedError:
        if is_mended:
            return SORRY
    return DONE


@pytest.fixture
def kept(traced, tmp_path):
    agentotel.init(keep_failures=tmp_path / "failures")
    with agentotel.trust(key="sk-live-abcdef1234567890"):
        asyncio.run(support(HOSTILE))
    assert agentotel.flush(60)
    ran.clear()
    return str(next((tmp_path / "failures").iterdir()))


def make(file, agent=f"{__name__}:support", out="test_refund.py"):
    return invoke("make-test", "--agent", agent, "-o", out, file)


def test_the_test_fails_until_the_agent_is_mended_and_runs_no_tool(kept, monkeypatch):
    assert make(kept).exit_code == 0
    written = runpy.run_path("test_refund.py")
    assert written["REQUEST"] == {"question": HOSTILE}
    with pytest.raises(AssertionError, match="there are findings: false-success"):
        written["test_false_success_is_gone"]()
    monkeypatch.setattr(sys.modules[__name__], "is_mended", True)
    written["test_false_success_is_gone"]()
    assert ran == []
    assert get_order("ORD-1").id == "ORD-1"
    assert ran == ["get_order"]


def test_bad_input_is_refused_and_nothing_is_replaced(kept):
    for agent in ("support", "a.py:support", "a:b; import os", "a:class"):
        assert "MODULE:FUNCTION" in make(kept, agent).stderr
    assert "cannot be opened" in make("absent.jsonl").stderr
    assert not Path("test_refund.py").exists()
    Path("test_refund.py").write_text("mine")
    assert make(kept).exit_code == 2
    assert Path("test_refund.py").read_text() == "mine"


@pytest.mark.parametrize("result", ["ok", "Error: timed out"])
def test_a_run_whose_tools_are_untraced_is_refused(traced, tmp_path, result):
    agentotel.init(keep_failures=tmp_path / "failures")
    asked = {"id": "1", "function": {"name": "get_order", "arguments": "{}"}}
    messages = [{"role": "user", "content": "Refund my order."}]
    with agentotel.agent("support", input="Refund my order."):
        for reply in ({"role": "assistant", "tool_calls": [asked]}, ""):
            with agentotel.model_call("model", messages=messages) as call:
                call.record(reply)
            messages = [*messages, reply, {"role": "tool", "tool_call_id": "1", "content": result}]
    assert agentotel.flush(60)
    assert "'get_order' ran untraced" in make("failures").stderr


def test_a_missing_call_fails_even_if_it_is_swallowed_in_another_thread():
    def careless():
        with suppress(BaseException):
            get_order("ORD-2")

    ran.clear()
    message = "no call of `get_order` with {'order_id': 'ORD-2'}. It has calls with .*ORD-1"
    thread = threading.Thread(target=careless)
    with (  # noqa: PT012
        pytest.raises(AssertionError, match=message),
        Playback([RecordedCall("get_order", {"order_id": "ORD-1"}, {})]),
    ):
        thread.start()
        thread.join()
    assert ran == []


def test_a_tool_block_cannot_be_answered_and_does_not_run():
    with (
        pytest.raises(AssertionError, match="cannot stand in for `send`"),
        Playback([RecordedCall("send", {}, "ok")]),
        suppress(Exception),
        agentotel.tool("send", input={}),
    ):
        pytest.fail("the block ran")


def test_results_come_in_order_for_generators_and_framework_tools():
    @agentotel.tool
    def pages():
        yield pytest.fail("it ran")

    @langchain_tool
    def status(job: str) -> str:
        """Says how the job is going."""
        pytest.fail("it ran")

    calls = [RecordedCall("status", {"job": "a"}, result) for result in ("queued", "done")]
    request = {"type": "tool_call", "id": "1", "name": "status", "args": {"job": "a"}}
    with Playback([*calls, RecordedCall("pages", {}, [1, 2])]):
        assert list(pages()) == [1, 2]
        assert status.invoke(request).content == "queued"
        assert asyncio.run(status.ainvoke({"job": "a"})) == "done"
        assert status.invoke({"job": "a"}) == "done"


def test_another_vendors_run_is_refused_since_its_tools_might_run():
    recordings = Path(__file__).parents[1] / "dialects" / "recordings"
    result = make(str(recordings / "openinference-langchain" / "false_success.jsonl.gz"))
    assert "might really run them" in result.stderr
    assert not Path("test_refund.py").exists()
