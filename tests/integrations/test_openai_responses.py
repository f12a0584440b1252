"""What only the Responses API has: stored history, namespaces, results' statuses, compaction."""

import json

import pytest
from langchain_openai import ChatOpenAI

import agentotel
from tests.integrations import openai_wire as wire
from tests.integrations.openai_wire import FLAT_TOOLS, MODEL, Server

REQUEST = "Cancel order A-1001."
STORED = {
    "conversation": {"conversation": "conv_1", "tools": FLAT_TOOLS},
    "prompt": {"conversation": "conv_1", "prompt": {"id": "pmpt_1"}},
}


def failing_loop(attempts, **request):
    calls = [wire.response(None, wire.call(id=f"call_{n}")) for n in range(attempts)]
    server = Server(*calls, wire.response("I have cancelled order A-1001."))
    create = server.client().responses.create
    [item] = create(model=MODEL, input=REQUEST, **request).output
    while item.type == "function_call":
        result = {"type": "function_call_output", "call_id": item.call_id}
        result["output"] = '{"error": "timed out"}'
        [item] = create(model=MODEL, input=[result], **request).output


@pytest.mark.parametrize("stored", STORED)
def test_a_loop_is_halted_when_openai_stores_the_history(traced, stored):
    agentotel.init(halt_on=["recovery_loop"])
    with pytest.raises(agentotel.RunHalted):
        failing_loop(6, **STORED[stored])
    assert traced.rules == ["repeated-call"]
    assert len({span.context.trace_id for span in traced.steps}) == 1


@pytest.mark.parametrize("setting", ["model_kwargs", "extra_body"])
@pytest.mark.parametrize("fields", [{"conversation": "conv_1"}, {"prompt": {"id": "pmpt_1"}}])
def test_a_langchain_model_may_name_the_stored_history(traced, setting, fields):
    model = ChatOpenAI(
        model=MODEL,
        api_key="unused",
        base_url="https://model.test/v1",
        use_responses_api=True,
        http_client=Server(wire.response(None, wire.call("A-7342"))).client()._client,
        **{setting: fields},
    )
    with agentotel.agent("support", input="Where is it now?"):
        model.bind_tools(wire.TOOLS).invoke("Where is it now?")
    assert traced.span(f"chat {MODEL}").attributes["agentotel.model.remote_history"]
    assert "invented-argument" not in traced.rules


def namespace(name, argument):
    schema = {"type": "object", "properties": {argument: {}}, "required": [argument]}
    tool = {"type": "function", "name": "find", "parameters": schema}
    return {"type": "namespace", "name": name, "tools": [tool]}


@pytest.mark.parametrize(
    ("calls", "is_valid"),
    [
        ([("orders", "order")], True),
        ([("parcels", "parcel")], True),
        ([("orders", "order"), ("parcels", "parcel")], True),
        ([("orders", "parcel")], False),
        ([("orders", "order"), ("parcels", "order")], False),
    ],
)
def test_a_call_is_held_to_the_schema_of_its_own_namespace(traced, calls, is_valid):
    output = [
        {"type": "function_call", "call_id": space, "namespace": space, "name": "find"}
        | {"arguments": json.dumps({argument: "A-1001"})}
        for space, argument in calls
    ]
    tools = [namespace("orders", "order"), namespace("parcels", "parcel")]
    client = Server(wire.response(output=output)).client()
    with agentotel.agent("support", input=REQUEST):
        client.responses.create(model=MODEL, input=REQUEST, tools=tools)
    kinds = [finding.kind for finding in traced.findings]
    assert ("tool_hallucination" not in kinds) == is_valid


@pytest.mark.parametrize(
    ("spaces", "messages"),
    [
        (["orders", "parcels", "returns"], []),
        (["orders"] * 3, ["`orders.find` was called 3 times"]),
    ],
)
def test_one_name_in_several_namespaces_is_no_repeat(traced, spaces, messages):
    tools = [namespace(space, "order") for space in set(spaces)]
    history = [{"role": "user", "content": REQUEST}]
    with agentotel.agent("support", input=REQUEST):
        for number, space in enumerate(spaces):
            call = {"type": "function_call", "call_id": str(number), "namespace": space}
            call |= {"name": "find", "arguments": '{"order": "A-1001"}'}
            client = Server(wire.response(output=[call])).client()
            client.responses.create(model=MODEL, input=history, tools=tools)
            result = {"type": "function_call_output", "call_id": str(number), "output": "[]"}
            history = [*history, call, result]
        client = Server(wire.response("I could not find it.")).client()
        client.responses.create(model=MODEL, input=history, tools=tools)
    assert [finding.message.partition(" with")[0] for finding in traced.findings] == messages


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ({"type": "function_call_output", "output": "no", "status": "completed"}, False),
        ({"type": "function_call_output", "output": "no", "status": "incomplete"}, True),
        ({"type": "apply_patch_call_output", "output": "no", "status": "failed"}, True),
        ({"type": "shell_call_output", "output": [{"outcome": {"type": "timeout"}}]}, True),
    ],
)
def test_a_results_own_mark_of_failure_is_read(traced, result, failed):
    agentotel.init(capture_content=True)
    client = Server(wire.response("Sorry.")).client()
    client.responses.create(model=MODEL, input=[result | {"call_id": "call_1"}])
    assert wire.parts(traced.span(f"chat {MODEL}"), "input")[0].get("is_error", False) == failed


def test_compaction_is_priced_and_is_not_an_answer(traced):
    compacted = wire.response(output=[{"type": "compaction", "encrypted_content": "x"}])
    client = Server(wire.response("Hello."), compacted).client()
    with agentotel.agent("support", input="Hi"):
        client.responses.create(model=MODEL, input="Hi")
        client.responses.compact(model=MODEL, input="Hi")
    assert traced.span(f"compact {MODEL}").attributes["agentotel.model.cost"] > 0
    assert traced.span("run summary").attributes["agentotel.run.verdict"] == "clean"
