"""A kept run answers the tools of the libraries in the development environment."""

import anthropic
import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from mcp import Client
from mcp.server import MCPServer

import agentotel
from agentotel.evaluation.regression import write_test
from agentotel.runs.files import Recordings
from agentotel.testing import Playback, RecordedCall
from tests.policies.test_frameworks import REQUEST, ask, chat, refunds


def test_a_graph_shows_its_problem_again(traced, tmp_path):
    ran = []

    class Manuals(BaseRetriever):
        def _get_relevant_documents(self, query):
            ran.append("manuals")
            return [Document("Refunds take a day.", metadata={"page": 3})]

    @tool
    def refund(amount: float) -> dict:
        """Refunds an order."""
        ran.append("refund")
        return {"error": "The card has expired."}

    @agentotel.agent
    def support(question):
        assert Manuals().invoke(question)[0].metadata == {"page": 3}
        model = chat(*refunds("all", 50), "Done, I have refunded you.")
        return create_agent(model, [refund]).invoke(ask(question))["messages"][-1].content

    agentotel.init(keep_failures=tmp_path)
    support(REQUEST)
    assert agentotel.flush(60)
    (run,) = Recordings([str(tmp_path)])
    written = {}
    exec(write_test(run, "os", "getcwd").text, written)
    with Playback(written["CALLS"]) as playback:
        playback.ask(support, written["REQUEST"])
    playback.assert_finding("false-success")
    assert ran == ["manuals", "refund"]


async def test_an_mcp_server_is_not_asked(traced):
    server = MCPServer("shop")

    @server.tool()
    def refund(order_id: str) -> str:
        return "it ran"

    async with Client(server) as client:
        with Playback([RecordedCall("refund", {"order_id": "1"}, None, "tool_error", "declined")]):
            result = await client.call_tool("refund", {"order_id": "1"})
    assert (result.is_error, result.content[0].text) == (True, "declined")


@pytest.mark.parametrize("kind", [KeyError, UnicodeDecodeError, anthropic.RateLimitError])
def test_an_exception_has_its_class_and_text_whatever_its_constructor_takes(kind):
    name = f"{kind.__module__}.{kind.__name__}".removeprefix("builtins.")
    look_up = agentotel.tool(lambda: None, name="look_up")
    with Playback([RecordedCall("look_up", {}, None, name, "no")]), pytest.raises(kind) as raised:
        look_up()
    assert str(raised.value) == "no"
