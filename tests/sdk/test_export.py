import socket
import time

import pytest
import trustme
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

import agentotel
from tests.sdk.chats import looping_run
from tests.sdk.receivers import Receiver, over_grpc, over_http, strings


def call_tools(count, result="ok"):
    tool = agentotel.tool("t")(lambda: result)
    for _ in range(count):
        tool()


def test_the_standard_variables_set_the_export(receiver, export_to, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "shop")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "team=payments")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=acme")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    export_to(receiver)
    looping_run()
    assert agentotel.flush(20)
    assert {"invoke_agent looper", "finding repeated-call"} < set(receiver.names)
    resource = strings(receiver.resource_spans[0].resource)
    assert (resource["service.name"], resource["team"]) == ("shop", "payments")
    assert receiver.headers["x-tenant"] == "acme"
    assert "gen_ai.invoke_agent.duration" in [metric.name for _, metric in receiver.metrics]


def test_spans_and_metrics_are_sent_without_a_flush(http, export_to, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "10")
    export_to(http)
    call_tools(1)
    deadline = time.monotonic() + 20
    while not (http.spans and http.metrics):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_bad_exporter_setting_is_named_and_costs_only_itself(
    http, export_to, monkeypatch, caplog
):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "zipkn,otlp")
    export_to(http)
    looping_run()
    assert not agentotel.flush(20)
    assert "'zipkn' is off" in caplog.text
    assert "finding repeated-call" in http.names


@pytest.mark.parametrize("compression", ["none", "", "GZIP", "zstd"])
def test_no_compression_setting_switches_the_export_off(
    receiver, export_to, monkeypatch, compression
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
    export_to(receiver, detect=False)
    call_tools(1)
    assert agentotel.flush(20)
    assert receiver.names == ["execute_tool t"]
    assert receiver.metrics


@pytest.mark.parametrize("serverless", [False, True])
def test_flush_reports_spans_that_the_backend_rejected(receiver, export_to, caplog, serverless):
    def reply(**partial_success):
        return ExportTraceServiceResponse(partial_success=partial_success).SerializeToString()

    export_to(receiver, detect=False, serverless=serverless)
    receiver.replies["traces"] = reply(rejected_spans=1, error_message="past retention")
    call_tools(3)
    assert not agentotel.flush(20)
    assert "rejected 1 spans: 'past retention'" in caplog.text
    receiver.replies["traces"] = reply(error_message="only a warning")
    call_tools(1)
    assert agentotel.flush(20)


@pytest.mark.parametrize(
    ("refusals", "delivered"), [([True] * 5, True), ([True] * 6, False), ([False], False)]
)
def test_only_a_passing_refusal_is_retried(receiver, export_to, refusals, delivered):
    export_to(receiver, detect=False)
    receiver.refusals = list(refusals)
    call_tools(1)
    assert agentotel.flush(20) is delivered
    assert (len(receiver.spans), receiver.refusals) == (delivered, [])


def test_the_variables_for_traces_come_before_the_general_ones(receiver, monkeypatch, export_to):
    path = "" if receiver.protocol == "grpc" else "/v1/traces"
    endpoint = receiver.environment["OTEL_EXPORTER_OTLP_ENDPOINT"] + path
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=all")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "x-tenant=a%20b")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "inf")
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "none")
    export_to(receiver, detect=False)
    call_tools(1)
    assert agentotel.flush(20)
    assert receiver.headers["x-tenant"] == "a b"


@pytest.mark.parametrize("serve", [over_http, over_grpc])
def test_the_variables_set_up_mutual_tls(serve, export_to, monkeypatch, tmp_path):
    authority = trustme.CA()
    both_ends = authority.issue_cert("127.0.0.1")
    pems = {
        "CERTIFICATE": authority.cert_pem,
        "CLIENT_KEY": both_ends.private_key_pem,
        "CLIENT_CERTIFICATE": both_ends.cert_chain_pems[0],
    }
    for name, pem in pems.items():
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", str(tmp_path / name))
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "none")
    with serve({name: tmp_path / name for name in pems}) as receiver:
        endpoint = f"https://127.0.0.1:{receiver.port}/v1/traces"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
        export_to(receiver, detect=False)
        call_tools(1)
        assert agentotel.flush(20)
        assert receiver.names == ["execute_tool t"]


def test_the_proxy_and_netrc_of_the_environment_are_used(http, export_to, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login user password word")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{http.port}")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "none")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}/v1/traces"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
        export_to(http, detect=False)
        for _ in range(2):
            call_tools(1)
            assert agentotel.flush(20)
    assert len(http.spans) == 2
    assert http.headers["authorization"] == "Basic dXNlcjp3b3Jk"


def test_large_spans_are_sent_in_requests_that_a_server_takes(receiver, export_to):
    export_to(receiver, capture_content=True, detect=False)
    call_tools(100, "🙂" * 25_000)
    call_tools(1, "x" * 5_000_000)
    assert agentotel.flush(30)
    assert len(receiver.spans) == 101


def test_a_serverless_run_has_arrived_when_its_handler_returns(http, export_to, monkeypatch):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "handler")
    export_to(http, detect=False)
    agentotel.agent("handler")(call_tools)(1)
    assert http.names == ["execute_tool t", "invoke_agent handler"]


def test_a_silent_endpoint_blocks_nothing_and_flush_says_so(receiver, export_to):
    export_to(receiver, detect=False)
    receiver.answering.clear()
    call_tools(600)
    assert not agentotel.flush(0.1)
    receiver.answering.set()
    assert agentotel.flush(20)
    assert len(receiver.spans) == 600


def test_a_full_queue_is_a_counted_loss(http, export_to, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "10")
    export_to(http, detect=False)
    http.answering.clear()
    call_tools(14)
    http.answering.set()
    assert not agentotel.flush(20)
    assert "4 spans lost" in caplog.text
    assert len(http.spans) == 10
    assert agentotel.flush(20)


BURST = """
    import time
    agentotel.init(detect=False, integrations=[])
    tool = agentotel.tool(lambda: 1)
    for _ in range(2500):
        tool()
    print(time.time())
"""


def test_nothing_is_lost_at_a_normal_exit(program, receiver):
    program(BURST, receiver.environment)
    assert len(receiver.spans) == 2500
    assert receiver.metrics[-1][1].histogram.data_points[0].count == 2500


@pytest.mark.parametrize(
    ("protocol", "listening"), [("http/protobuf", True), ("grpc", False)], ids=["hangs", "down"]
)
def test_exit_does_not_wait_for_a_dead_endpoint(program, protocol, listening):
    dead = Receiver(protocol)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        dead.port = port.getsockname()[1]
        if listening:
            port.listen()
        done = program(BURST, dead.environment | {"OTEL_EXPORTER_OTLP_TIMEOUT": "600"})
    assert time.time() - float(done.stdout) < 10  # The exporter itself would wait ten minutes.
    assert "spans that the endpoint did not take: 2500" in done.stderr
