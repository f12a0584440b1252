"""After `shutdown()`, no object that agentotel keeps alive holds content."""

import contextvars
import gc
import inspect
import sys
import types
import uuid

import pytest

import agentotel
from tests.integrations.scenarios import Call, Scenario
from tests.integrations.test_parity import DRIVERS
from tests.sdk import chats


def is_ours(module):
    return str(module).startswith("agentotel")


def holders_of(marker):
    """The paths to the marker from our modules and from our context variables."""
    pending = [(module, name) for name, module in sys.modules.copy().items() if is_ours(name)]
    context = contextvars.copy_context()
    pending += [(value, key.name) for key, value in context.items() if is_ours(key.name)]
    seen, found = set(), []
    while pending:
        item, path = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, str | bytes):
            if marker in str(item).lower():
                found.append(path)
        elif isinstance(item, types.ModuleType):
            members = vars(item).items() if is_ours(item.__name__) else ()
            pending += [(value, f"{path}.{name}") for name, value in members]
        elif isinstance(item, types.FunctionType):
            pending.append((item.__closure__, path))
        elif isinstance(item, dict):
            pending += [(part, path) for part in (*item, *item.values())]
        elif not isinstance(item, type | types.FrameType) or is_ours(type(item).__module__):
            pending += [(part, path) for part in gc.get_referents(item)]
    return sorted(set(found))


def forget(traced):
    agentotel.shutdown()
    # These are the application's own copies.
    traced.exporter.clear()
    traced.findings.clear()
    gc.collect()


@pytest.fixture
def marker(traced):
    agentotel.init(capture_content=True)
    return "zq" + uuid.uuid4().hex[:8]


@pytest.mark.parametrize("driver", DRIVERS)
async def test_shutdown_forgets_a_run(traced, marker, driver):
    calls = [Call("get_order", {"order_id": marker}), Call(marker, {marker: 1})]
    playing = driver(Scenario(f"Refund {marker}.", [*calls, f"I refunded {marker}."], []))
    if inspect.isawaitable(playing):
        await playing
    assert holders_of(marker)
    forget(traced)
    assert holders_of(marker) == []


def test_shutdown_forgets_an_open_loop_and_other_vendors_spans(traced, marker):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "find",
        "gen_ai.tool.call.arguments": marker,
    }
    tracer = traced.provider.get_tracer("vendor")
    with tracer.start_as_current_span("request"):
        tracer.start_span("find", attributes=attributes).end()
        chats.ask([marker], chats.request("find", {"what": marker}), [chats.offer("find")])
        assert holders_of(marker)
        forget(traced)
        assert holders_of(marker) == []
