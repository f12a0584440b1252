import asyncio
import contextlib

import pytest
from opentelemetry import trace

import agentotel


def current_name():
    return getattr(trace.get_current_span(), "name", None)


def test_a_generator_is_lazy_and_takes_send_throw_and_return(traced):
    seen = []

    @agentotel.tool
    def talk():
        seen.append(current_name())
        try:
            yield (yield "first")
        except KeyError:
            yield "caught"
        return "done"

    talking = talk()
    assert seen == []
    assert next(talking) == "first"
    assert (seen, current_name()) == (["execute_tool talk"], None)
    assert talking.send("echo") == "echo"
    assert talking.throw(KeyError()) == "caught"
    assert traced.steps == []
    with pytest.raises(StopIteration, match="done"):
        next(talking)
    assert "error.type" not in traced.span("execute_tool talk").attributes


async def test_an_async_generator_takes_asend_and_athrow(traced):
    @agentotel.tool
    async def talk():
        try:
            yield (yield "first")
        except KeyError:
            yield "caught"

    talking = talk()
    assert await anext(talking) == "first"
    assert await talking.asend("echo") == "echo"
    assert await talking.athrow(KeyError()) == "caught"
    with pytest.raises(OSError, match="uncaught"):
        await talking.athrow(OSError("uncaught"))
    assert traced.span("execute_tool talk").attributes["error.type"] == "OSError"


@pytest.mark.parametrize("close", [True, False], ids=["closed", "dropped"])
def test_a_generator_left_early_cleans_up_and_keeps_what_it_yielded(traced, close):
    agentotel.init(capture_content=True)
    cleaned = []

    @agentotel.agent
    def words():
        try:
            yield from ("a", "b", "c")
        finally:
            cleaned.append(current_name())

    stream = words()
    next(stream), next(stream)
    if close:
        stream.close()
    else:
        del stream
    assert cleaned == ["invoke_agent words"]
    (span,) = traced.steps
    assert span.attributes["agentotel.step.output"] == "ab"
    assert span.status.is_ok
    assert traced.findings == []


async def test_an_async_generator_may_be_closed_by_another_task(traced, caplog):
    @agentotel.agent
    async def stream():
        with agentotel.run_attributes(user="u"), agentotel.tool("inner"):
            yield 1

    async def consume(action):
        with agentotel.agent("consumer"):
            await action
            return current_name()

    items = stream()
    for action in (anext(items), items.aclose()):
        assert await asyncio.create_task(consume(action)) == "invoke_agent consumer"
    assert traced.span("execute_tool inner").parent == traced.span("invoke_agent stream").context
    assert caplog.records == []


async def test_blocks_in_an_undecorated_generator_leave_the_closing_task_alone(traced):
    async def stream():
        with agentotel.run_attributes(user="u"), agentotel.tool("inner"):
            yield 1

    async def take_one():
        await anext(items)

    items = stream()
    await asyncio.create_task(take_one())
    with agentotel.agent("closer"):
        await items.aclose()
        assert current_name() == "invoke_agent closer"
    assert len(traced.steps) == 2


def test_the_event_loop_closes_an_abandoned_async_generator_once(traced, caplog):
    cleaned, kept = [], []

    @agentotel.tool
    async def stream():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    async def main():
        kept.append(stream())
        await anext(kept[0])

    asyncio.run(main())
    assert (cleaned, len(traced.steps), caplog.records) == ([True], 1, [])


def test_a_context_manager_still_suppresses_its_exception(traced):
    @contextlib.contextmanager
    @agentotel.tool
    def forgiving():
        with contextlib.suppress(KeyError):
            yield

    with forgiving():
        raise KeyError
    assert traced.steps[0].status.is_ok


def test_a_long_stream_is_not_kept_whole(traced):
    agentotel.init(capture_content=True)
    assert sum(agentotel.tool(lambda: (yield from range(30_000)))()) == sum(range(30_000))
    attributes = traced.steps[0].attributes
    assert attributes["agentotel.step.partial"]
    assert "29999" not in attributes["gen_ai.tool.call.result"]


def test_a_block_left_open_in_a_generator_does_not_swallow_later_runs(traced):
    def stream():
        with agentotel.tool("inner"):
            yield 1

    with agentotel.agent("first"):
        items = stream()
        next(items)
    assert current_name() is None
    items.close()
    with agentotel.agent("second"):
        pass
    assert traced.span("invoke_agent second").parent is None


def test_nested_generators_that_are_abandoned_as_the_loop_stops_close_quietly(traced, caplog):
    closed = []

    async def inner():
        try:
            yield "piece"
        finally:
            await asyncio.sleep(0)
            closed.append("inner")

    @agentotel.agent
    async def answer():
        async with contextlib.aclosing(inner()) as pieces:
            async for piece in pieces:
                yield piece

    async def read_first():
        async for _ in answer():
            break

    asyncio.run(read_first())
    assert closed == ["inner"]
    assert caplog.text == ""
    assert len(traced.steps) == 1
