import dataclasses
import gzip
import json
import re

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans import steps
from agentotel.formats.spans.span import Span
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import Step, StepKind
from tests.collector.support import JSON, PROTOBUF, SECRET, agent_run, encode
from tests.dialects.support import BLIND, EMITTERS, recording

SENTENCE = f"Please look up {SECRET} and then tell me where it is"
UNKNOWN_FIELD = b"\xfa\x07\x0d" + SECRET.encode()


def pair(key, text=SECRET):
    return {"key": key, "value": {"string_value": text}}


def everything_sent(hop):
    return b"".join(body for s in ("traces", "logs", "metrics") for body, _ in hop.bodies(s))


@pytest.mark.parametrize("content_type", [PROTOBUF, JSON])
async def test_findings_go_out_and_content_does_not(unstarted, hop, tmp_path, content_type):
    out = tmp_path / "spans.jsonl"
    await unstarted.start(strip_content=True, keep_attributes=["app.*"], out=out)
    run = agent_run()
    run[0].resource["process.command_args"] = ["agent.py", SECRET]
    run[0].attributes |= {"new.vendor.prompt": SECRET, "nested": {"a": [SECRET]}, "app.plan": "pro"}
    run[0].attributes |= {"error.type": SENTENCE, "http.response.status_code": 504}
    run[1].name, run[1].status_message = SENTENCE, SECRET
    request = otlp_proto.write(run)
    scope = request.resource_spans[0].scope_spans[0]
    scope.scope.attributes.add(**pair("key"))
    scope.spans[0].events.add(name="exception", attributes=[pair("exception.message")])
    scope.spans[0].events.add(name=f"got {SECRET}", attributes=[pair("content")])
    scope.spans[0].links.add(attributes=[pair("why")])
    body = otlp_json.line(request) if content_type == JSON else request.SerializeToString()
    body += b"" if content_type == JSON else UNKNOWN_FIELD

    response = await unstarted.post(gzip.compress(body), content_type, "gzip")
    assert (response.status, response.content_type) == (200, content_type)
    await unstarted.stop()
    assert SECRET.encode() not in everything_sent(hop) + out.read_bytes()
    assert [span.span_id for span in hop.spans[: len(run)]] == [span.span_id for span in run]
    assert hop.spans[0].resource == {"service.name": "shop"}
    assert hop.spans[0].attributes == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "get_order",
        "app.plan": "pro",
        "http.response.status_code": 504,
    }
    (finding,) = hop.findings("repeated-call")
    assert "`get_order` was called" in finding.status_message
    assert finding.status_message in str(hop.log_records)


async def test_all_content_of_the_sdk_goes_and_its_structure_stays(unstarted, hop):
    await unstarted.start(strip_content=True)
    texts = "input output error_text trusted goal decision reason mention chosen".split()
    message, tool = Message("user", SECRET), ToolSpec("t", SECRET)
    full = Step(StepKind.TOOL, "name", "a" * 32, "b" * 16, **dict.fromkeys(texts, SECRET))
    full.input_messages, full.reply, full.tools, full.spec = [message], message, [tool], tool
    full.plan, full.candidates = [SECRET], {SECRET: 0.5}
    every_kind = [dataclasses.replace(full, kind=kind) for kind in StepKind]
    spans = [steps.to_span(step, steps.content(step), {}) for step in every_kind]
    spans[0].attributes["agentotel.finding.evidence"] = SECRET
    await unstarted.post(encode(spans))
    assert hop.spans[: len(spans)] == [steps.to_span(step, {}, {}) for step in every_kind]


async def test_log_records_and_metrics_are_stripped(unstarted, hop):
    await unstarted.start(strip_content=True)
    record = {"body": {"string_value": SECRET}, "attributes": [pair("q")], "severity_number": 9}
    logs = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])
    await unstarted.call(logs.SerializeToString(), "logs.v1.LogsService")
    secret = {"key": "input.value", "value": {"stringValue": SECRET}}
    route = {"key": "route", "value": {"stringValue": "/orders"}}
    point = {"attributes": [secret, route], "exemplars": [{"filteredAttributes": [secret]}]}
    metrics = [{"scopeMetrics": [{"metrics": [{"sum": {"dataPoints": [point]}}]}]}]
    await unstarted.post(json.dumps({"resourceMetrics": metrics}), JSON, signal="metrics")
    assert [record.severity_number for record in hop.log_records] == [9]
    assert SECRET.encode() not in everything_sent(hop)
    assert b"/orders" in everything_sent(hop)


async def test_free_text_in_a_metric_label_goes_and_its_series_stay_apart(unstarted, hop):
    await unstarted.start(strip_content=True)
    texts = ["refund for grace", "https://shop.test/?user=grace", "grace@shop.test"]
    points = [{"attributes": [{"key": "q", "value": {"stringValue": text}}]} for text in texts * 2]
    metrics = [{"scopeMetrics": [{"metrics": [{"sum": {"dataPoints": points}}]}]}]
    await unstarted.post(json.dumps({"resourceMetrics": metrics}), JSON, signal="metrics")
    assert b"grace" not in everything_sent(hop)
    assert len(set(re.findall(rb"\[stripped\] \w{12}", everything_sent(hop)))) == len(texts)


async def test_every_emitter_is_checked_and_then_stripped(unstarted, hop):
    """Those that keep their messages in log records among them."""
    await unstarted.start(strip_content=True)
    received, loops = b"", set()
    for emitter in EMITTERS:
        if not (path := recording(f"{emitter}/retry_loop")).exists():
            continue
        for line in gzip.decompress(path.read_bytes()).splitlines():
            signal = "logs" if "resourceLogs" in json.loads(line) else "traces"
            assert (await unstarted.post(line, JSON, signal=signal)).status == 200
            received += line
        if "retry_loop" not in BLIND.get(emitter, ()):
            loops.add(emitter)
    await unstarted.stop()
    assert {"otel-openai-events", "otel-openai-v2-logs"} < loops
    assert len(hop.findings("repeated-call")) == len(loops)
    for content in (b"testy@example.com", b"ORD-1001"):
        assert content in received
        assert content not in everything_sent(hop)


@pytest.mark.parametrize(
    ("name", "attributes", "kept"),
    [
        ("Refund Grace Hopper", {}, "[stripped]"),
        ("田中さんの注文を返金してください", {}, "[stripped]"),
        ("grace@example.com", {}, "[stripped]"),
        ("shop.example/users/grace", {}, "[stripped]"),
        ("order-55512345", {}, "[stripped]"),
        ("POST /users/grace", {"http.route": "/users/{id}"}, "POST"),
        ("POST /users/{id}", {"http.route": "/users/{id}"}, "POST /users/{id}"),
        ("SELECT * FROM grace", {}, "SELECT"),
        ("invoke_agent Find Grace", {}, "invoke_agent"),
        ("invoke_agent 客服", {"gen_ai.agent.name": "客服"}, "invoke_agent 客服"),
        ("chat a/b-20250101", {"gen_ai.request.model": "a/b-20250101"}, "chat a/b-20250101"),
        ("shop.Cart/Get", {"rpc.service": "shop.Cart", "rpc.method": "Get"}, "shop.Cart/Get"),
        ("ChatOpenAI.chat", {}, "ChatOpenAI.chat"),
    ],
)
async def test_a_span_name_keeps_only_names(unstarted, hop, name, attributes, kept):
    await unstarted.start(strip_content=True)
    await unstarted.post(encode([Span("a" * 32, "b" * 16, None, name, 1, 2, attributes, {})]))
    assert hop.spans[0].name == kept


async def test_events_and_links_keep_no_text(unstarted, hop):
    await unstarted.start(strip_content=True)
    request = otlp_proto.write(agent_run(failing=False))
    span = request.resource_spans[0].scope_spans[0].spans[0]
    span.events.add(name="https://example.com/grace")
    span.events.add(name="graceさんに返金しました")
    span.links.add(trace_state="user=grace,ot=th:8")
    await unstarted.post(request.SerializeToString())
    assert b"grace" not in everything_sent(hop)
    assert b"ot=th:8" in everything_sent(hop)


async def test_a_refused_tool_name_is_in_no_span_finding_or_metric(unstarted, hop):
    await unstarted.start(strip_content=True)
    run = agent_run()
    for span in run[:-1]:
        span.name = span.attributes["gen_ai.tool.name"] = "fire_grace"
        span.attributes["gen_ai.tool.call.result"] = "Error: no such tool"
    await unstarted.post(encode(run))
    await unstarted.stop()
    assert hop.findings("repeated-call")
    assert hop.spans[0].name == "_unknown"
    assert b"grace" not in everything_sent(hop)


@pytest.mark.parametrize("emitter", EMITTERS)
async def test_no_emitter_keeps_an_invented_tool_name(unstarted, hop, emitter):
    if not (path := recording(f"{emitter}/unknown_tool")).exists():
        pytest.skip("not recorded")
    await unstarted.start(strip_content=True)
    for line in gzip.decompress(path.read_bytes()).splitlines():
        signal = "logs" if "resourceLogs" in json.loads(line) else "traces"
        await unstarted.post(line, JSON, signal=signal)
    await unstarted.stop()
    assert hop.spans
    assert b"issue_store_credit" not in everything_sent(hop)
