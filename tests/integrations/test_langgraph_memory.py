"""A service that runs graphs all day."""

import gc
import sys
from contextlib import suppress

import pytest
from langchain_core.tools import tool

import agentotel
from agentotel.integration import LiveStep
from agentotel.sdk.preload import preloader
from examples import shop
from tests.integrations.langchain_parts import ask, line


@pytest.mark.slow
def test_memory_levels_off_over_ten_thousand_graphs(traced, caplog):
    caplog.set_level("CRITICAL", "agentotel")  # pytest keeps every log record.
    get_order = tool(shop.get_order)

    def work(state):
        get_order.invoke("A-1001")
        int(state["messages"][0].content)

    def blocks_after(rounds):
        for _ in range(rounds):
            graph.invoke(ask("1"))
            next(graph.stream(ask("1")))
            for _ in range(2):
                with suppress(ValueError):
                    graph.invoke(ask("x"))
            assert sum(span.name == "invoke_agent LangGraph" for span in traced.spans) == 4
            traced.exporter.clear()
            traced.findings.clear()
        gc.collect()
        return sys.getallocatedblocks()

    def open_steps():
        return sum(type(item) is LiveStep for item in gc.get_objects())

    agentotel.init(capture_content=True)
    preloader.wait()  # Prices and weights load once, but at no set time in a busy process.
    graph = line(work, ("more", lambda state: None))
    warm, held = blocks_after(500), open_steps()
    assert blocks_after(2000) - warm < 4000  # Under one object for every two graphs.
    assert open_steps() <= held
