"""An agent whose work happens after it has returned, as its stream is read."""

import copy
import inspect
import pickle

import pytest
from starlette.responses import StreamingResponse

import agentotel

QUESTION = "Cancel loan LN-4021."


@agentotel.tool(effect="write")
def cancel_loan(loan_id: str):
    return {"error": "the ledger is locked"}


def work():
    cancel_loan("LN-4021")
    yield "Your loan has "
    yield "been cancelled."


async def events():
    for piece in work():
        yield f"data: {piece}\n\n".encode()
    yield b"data: [DONE]\n\n"


@agentotel.agent
def streams(question):
    yield from work()


def assert_is_one_checked_run(traced):
    assert len({span.context.trace_id for span in traced.spans}) == 1
    assert traced.rules == ["false-success"]


def test_a_returned_generator_is_part_of_the_run(traced):
    pieces = agentotel.agent(lambda question: work())(QUESTION)
    assert inspect.isgenerator(pieces)
    assert traced.steps == []
    assert list(pieces) == ["Your loan has ", "been cancelled."]
    assert_is_one_checked_run(traced)


@pytest.mark.parametrize("body", [work, events])
async def test_the_body_of_a_returned_response_is_part_of_the_run(traced, body):
    response = StreamingResponse(body())

    @agentotel.agent
    async def handler(question):
        return response

    assert await handler(QUESTION) is response
    assert len([piece async for piece in response.body_iterator]) >= 2
    assert_is_one_checked_run(traced)


@pytest.mark.parametrize("body", [work, events])
def test_a_stream_that_is_dropped_unread_ends_its_run(traced, body):
    agentotel.agent(lambda question: body(), name="desk")(QUESTION)
    assert traced.span("invoke_agent desk").attributes["agentotel.step.interruption"] == "cancelled"
    assert traced.rules == []


def test_a_generator_keeps_the_attributes_under_which_it_was_made(traced):
    class Desk:
        @agentotel.agent
        def answer(self, question, **options):
            assert options == {}
            yield from work()

    with agentotel.run_attributes(conversation_id="c1"):
        pieces = Desk().answer(QUESTION)
    list(pieces)
    list(streams(QUESTION))
    conversations = [span.attributes.get("gen_ai.conversation.id") for span in traced.steps]
    assert conversations == ["c1", "c1", None, None]


@pytest.mark.parametrize("body", [work, events])
async def test_a_body_keeps_the_attributes_under_which_its_response_was_made(traced, body):
    async def send(_):
        pass

    agentotel.init(integrations=["response-bodies"])
    with agentotel.run_attributes(conversation_id="c1"):
        response = StreamingResponse(body())
    for sent in (response, StreamingResponse(body())):
        await sent({"type": "http", "asgi": {"spec_version": "2.4"}}, None, send)
    assert [span.attributes.get("gen_ai.conversation.id") for span in traced.steps] == ["c1", None]


def test_a_generator_agent_still_behaves_as_a_function():
    assert inspect.isfunction(streams)
    assert inspect.isgeneratorfunction(streams)
    assert list(inspect.signature(streams).parameters) == ["question"]
    assert pickle.loads(pickle.dumps(streams)) is copy.deepcopy(streams) is streams
