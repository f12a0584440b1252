"""Agents and retrievals have the attributes that tracing backends display."""

import json

import pytest

import agentotel
from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.model import jsontext


def shown(span, attribute):
    return [(m["role"], m["parts"][0]["content"]) for m in json.loads(span.attributes[attribute])]


def test_an_agent_has_its_request_and_answer_as_messages(traced):
    agentotel.init(capture_content=True)
    agentotel.agent(lambda question: "At nine.", name="desk")("When do you open?")
    span = traced.span("invoke_agent desk")
    assert shown(span, "gen_ai.input.messages") == [("user", "When do you open?")]
    assert shown(span, "gen_ai.output.messages") == [("assistant", "At nine.")]


def test_an_agent_has_no_messages_without_capture(traced):
    agentotel.agent(lambda question: "At nine.", name="desk")("When do you open?")
    assert not [name for name in traced.span("invoke_agent desk").attributes if "messages" in name]


def test_a_credential_is_masked_in_an_agents_messages(traced):
    agentotel.init(capture_content=True)
    agentotel.agent(lambda password: "Welcome.", name="desk")("tulip-garden")
    assert "tulip-garden" not in str(dict(traced.span("invoke_agent desk").attributes))


@pytest.mark.parametrize(
    ("found", "identifier", "score"),
    [
        (["Open at nine."], "0", None),
        ("Open at nine.", "0", None),
        ([{"id": 7, "score": 0.8, "text": "Open at nine."}], "7", 0.8),
        ([[{"page_content": "Open at nine.", "metadata": {"id": "faq"}}, 0.25]], "faq", 0.25),
    ],
)
def test_documents_are_objects_and_the_result_reads_back_whole(traced, found, identifier, score):
    agentotel.init(capture_content=True)
    agentotel.retrieval(lambda query: found, name="faq")("hours")
    documents = json.loads(traced.span("retrieval faq").attributes["gen_ai.retrieval.documents"])
    assert documents == [{"id": identifier, "score": score, "content": "Open at nine."}]
    spans = otlp_proto.read(otlp_proto.decode(traced.exported()))
    (step,) = [dialects.read(span).body for span in spans if span.name == "retrieval faq"]
    assert found in (step.output, jsontext.parse(step.output))
