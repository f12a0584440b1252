import json
from types import SimpleNamespace

import pytest

import agentotel
from tests.sdk.chats import ask, offer, request, result


def test_a_model_call_follows_the_conventions(traced):
    agentotel.init(capture_content=True)
    usage = {"input_tokens": 10, "output_tokens": 5, "cached_tokens": 8}
    ask([{"role": "user", "content": "Hi"}], "Hello", finish_reason="end_turn", **usage)
    attributes = traced.span("chat small").attributes
    assert dict(attributes).items() >= {
        ("gen_ai.operation.name", "chat"),
        ("gen_ai.provider.name", "acme"),
        ("gen_ai.request.model", "small"),
        ("gen_ai.response.finish_reasons", ("stop",)),
        ("gen_ai.usage.input_tokens", 10),
        ("gen_ai.usage.output_tokens", 5),
        ("gen_ai.usage.cache_read.input_tokens", 8),
    }
    assert json.loads(attributes["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]}
    ]
    assert json.loads(attributes["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Hello"


def test_messages_may_be_text_or_hold_a_clients_objects(traced):
    agentotel.init(capture_content=True)
    call = SimpleNamespace(id="c1", function=SimpleNamespace(name="find", arguments="{}"))
    with agentotel.agent():
        ask("Find it", SimpleNamespace(content=None, tool_calls=[call]))
        ask(["Find it", {"role": "assistant", "tool_calls": [call]}], None)
    first, second, _ = (span.attributes for span in traced.steps)
    assert "Find it" in first["gen_ai.input.messages"]
    assert '"name":"find"' in first["gen_ai.output.messages"]
    assert '"name":"find"' in second["gen_ai.input.messages"]


def test_an_iterator_of_messages_is_left_for_the_real_call(traced):
    messages = iter(["Hi"])
    ask(messages, "Hello")
    assert list(messages) == ["Hi"]


def test_a_recorded_model_call_is_checked(traced):
    with agentotel.agent():
        ask(["Find it"], request("locate", {}), [offer("find")])
    assert "unknown-tool" in traced.rules


def test_a_long_conversation_drops_no_attribute(traced):
    agentotel.init(capture_content=True)
    labels = {f"label{n}": n for n in range(200)}
    with agentotel.run_attributes(conversation_id="c", **labels), agentotel.agent():
        tools = [offer(f"tool{n}") for n in range(50)]
        ask([f"message {n}" for n in range(200)], "Hello", tools, input_tokens=7)
    span = traced.span("chat small")
    assert span.dropped_attributes == 0
    assert len(json.loads(span.attributes["gen_ai.input.messages"])) == 200
    assert span.attributes["gen_ai.usage.input_tokens"] == 7
    assert span.attributes["gen_ai.conversation.id"] == "c"


@pytest.mark.parametrize(("returns", "mode"), [(False, "pass_control"), (True, "return_to_caller")])
def test_a_handoff_is_a_tool_span_with_a_target(traced, returns, mode):
    with agentotel.agent("triage"):
        agentotel.handoff("billing", {"topic": "refund"}, returns=returns)
    attributes = traced.span("execute_tool transfer_to_billing").attributes
    assert attributes["gen_ai.transfer.target.name"] == "billing"
    assert attributes["gen_ai.transfer.mode"] == mode
    assert attributes["gen_ai.agent.name"] == "triage"


def test_run_attributes_reach_every_step_of_their_run_only(traced):
    with agentotel.run_attributes(tenant="t", absent=None), agentotel.agent("first"):
        agentotel.run_attributes(conversation_id="c", version=3)
        with agentotel.tool("inner"):
            pass
    with agentotel.agent("second"):
        pass
    labels = [
        {name.rpartition(".")[2]: v for name, v in span.attributes.items() if ".attribute." in name}
        for span in traced.steps
    ]
    assert labels == [{"tenant": "t", "version": 3}] * 2 + [{}]
    assert [s.attributes.get("gen_ai.conversation.id") for s in traced.steps] == ["c", "c", None]


def test_a_trusted_value_is_not_an_invented_one(traced):
    @agentotel.agent
    def support(question):
        agentotel.tool("close")(lambda account_id: "closed")("ACC-48213")

    with agentotel.trust(account="ACC-48213"):
        support("Close my account")
    assert traced.rules == []
    support("Close my account")
    assert "invented-argument" in traced.rules


def test_a_declaration_that_reaches_no_run_is_pointed_out(traced, caplog):
    agentotel.trust(user="u")
    assert "need a `with` statement" in caplog.text


def test_before_init_records_do_nothing(caplog):
    with agentotel.run_attributes(user="u"), agentotel.trust(user="u"):
        ask(["Hi"], "Hello")
        agentotel.handoff("billing")
        agentotel.current_step().record(output=1)
    assert agentotel.flush()
    assert caplog.records == []


def test_a_tool_joins_the_loop_that_asked_for_it_under_a_prefixed_name(traced):
    tools = [{"name": "shop__get_stock", "parameters": {}}]
    question = {"role": "user", "content": "Any lamps left?"}
    asked = request("shop__get_stock", {"item": "lamp"})
    ask([question], asked, tools)
    with agentotel.tool("get_stock", input={"item": "lamp"}) as step:
        step.record(output="3")
    ask([question, asked, result("3")], "Three.", tools)
    assert len({span.attributes["agentotel.run.id"] for span in traced.steps}) == 1
