"""With the default settings, no content is in anything that leaves the process."""

import contextlib
import logging

import pytest

import agentotel
from agentotel.policies import parse
from tests.sdk.chats import ask, looping_run, offer, request, result

PLACES = [
    *("question", "prompt", "argument", "argumentkey", "result", "resultkey", "invented"),
    *("exception", "answer", "goal", "plan", "decision", "query", "document", "reason"),
    *("brief", "trusted", "yielded", "loop", "docstring"),
]


def marker(place):
    return f"zq9_{place}_7"


@agentotel.tool(description=marker("docstring"))
def lookup(order_id: str):
    return {marker("resultkey"): marker("result")}


@agentotel.agent
def support(question):
    agentotel.trust(user=marker("trusted"))
    looping_run(marker("loop"))
    with agentotel.reasoning("think", goal=marker("goal")) as step:
        step.record(plan=[marker("plan")], decision=marker("decision"))
    agentotel.retrieval(lambda query: [marker("document")])(marker("query"))
    agentotel.policy_check(lambda: agentotel.Decision(False, marker("reason")))()
    list(agentotel.tool(lambda: (yield marker("yielded")))())
    messages, tools = [marker("prompt")], [offer("lookup")]
    messages += [request(marker("invented"), {}), result("No such tool")]
    ask(messages[:1], messages[1], tools)
    # A dispatcher that names its step after whatever the model asked for.
    with contextlib.suppress(KeyError), agentotel.tool(marker("invented"), input={}):
        raise KeyError(marker("invented"))
    ask(messages, marker("answer"), tools)
    lookup(marker("argument"))
    with contextlib.suppress(TypeError):
        lookup(**{marker("argumentkey"): 1})
    agentotel.handoff("billing", marker("brief"))
    raise RuntimeError(marker("exception"))


def everything_sent(receiver, caplog):
    findings = []
    agentotel.init(on_finding=findings.append)
    caplog.set_level(logging.DEBUG)
    with pytest.raises(RuntimeError):
        support(marker("question"))
    assert agentotel.flush(20)
    rules = {finding.rule for finding in findings}
    assert rules >= {"unknown-tool", "invalid-arguments", "repeated-call"}
    assert "finding unknown-tool" in receiver.names
    assert "agentotel.findings" in [metric.name for _, metric in receiver.metrics]
    assert "unknown-tool" in caplog.text
    local = repr([findings, [vars(record) for record in caplog.records]]).encode()
    return b"".join(receiver.bodies["traces"]), b"".join(receiver.bodies["metrics"]) + local


def test_by_default_no_marker_leaves(receiver, export_to, caplog):
    export_to(receiver)
    spans, metrics_and_logs = everything_sent(receiver, caplog)
    assert b"zq9" not in (spans + metrics_and_logs).lower()


def test_with_capture_on_every_marker_is_in_the_spans_and_only_there(http, export_to, caplog):
    export_to(http, capture_content=True)
    spans, metrics_and_logs = everything_sent(http, caplog)
    assert [place for place in PLACES if marker(place).encode() not in spans] == []
    assert b"zq9" not in metrics_and_logs


def test_an_invented_name_is_not_in_a_policys_finding_or_exception(traced, caplog):
    rules = "version: 1\nrules: [{name: listed, allow_only: [lookup], enforce: raise}]"
    agentotel.init(policy=parse(rules))
    with agentotel.agent("clerk"):
        ask(["Hello"], request(marker("invented"), {}), [offer("lookup")])
        with pytest.raises(agentotel.PolicyViolation) as denied, agentotel.tool(marker("invented")):
            pass
    assert "listed" in traced.rules
    assert "zq9" not in f"{denied.value!r} {caplog.text} {traced.exported()}"


def test_an_invented_name_is_hidden_outside_the_run_that_asked_for_it(traced):
    with agentotel.agent("clerk"):
        ask(["Hello"], request(marker("invented"), {}), [offer("lookup")])
    with agentotel.tool(marker("invented")):
        pass
    assert traced.span("execute_tool _unknown")
    assert b"zq9" not in traced.exported()
