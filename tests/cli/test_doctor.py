"""Each test names an endpoint that it holds itself, so the default one is never probed."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version

import grpc
import pytest

from agentotel.sdk import doctor, patching
from tests.cli.conftest import execute, invoke

SECRET = "s3cr3t-t0ken-value"


class Backend(BaseHTTPRequestHandler):
    def do_POST(self):
        allowed = self.headers.get("x-key") in (None, "right")
        found = self.path.split("?")[0] in ("/v1/traces", "/ui/v1/traces")
        self.send_response(
            401 if not allowed else 200 if found else 404, str(self.headers["x-key"])
        )
        self.send_header("Content-Type", "text/html" if "ui" in self.path else "application/json")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def addresses():
    handler = grpc.method_handlers_generic_handler(
        "opentelemetry.proto.collector.trace.v1.TraceService",
        {"Export": grpc.unary_unary_rpc_method_handler(lambda request, context: b"")},
    )
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as http, socket.socket() as closed:
        threading.Thread(target=http.serve_forever, args=[0.02], daemon=True).start()
        closed.bind(("127.0.0.1", 0))
        ports = {"grpc": port, "http": http.server_port, "closed": closed.getsockname()[1]}
        yield {name: f"127.0.0.1:{number}" for name, number in ports.items()}
        http.shutdown()
    server.stop(None).wait()


@pytest.fixture(autouse=True)
def healthy_environment(clean_environment, monkeypatch, addresses):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{addresses['http']}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def problems():
    return [line for line in invoke("doctor").stdout.splitlines() if line.startswith("problem")]


def test_a_healthy_set_up_has_no_problem(monkeypatch, addresses):
    output = invoke("doctor").stdout
    assert "accepts OTLP over HTTP" in output
    assert f"openai {version('openai')} is traced" in output
    assert "No problem found" in output
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{addresses['grpc']}")
    assert "accepts OTLP over gRPC" in invoke("doctor").stdout


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"ENDPOINT": "http://{closed}"}, "cannot be reached"),
        ({"ENDPOINT": "http://{closed}", "PROTOCOL": "grpc"}, "cannot be reached"),
        ({"ENDPOINT": "http://{grpc}"}, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"),
        ({"PROTOCOL": "grpc"}, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"),
        ({"ENDPOINT": "{grpc}", "PROTOCOL": "grpc"}, "has no TLS"),
        ({"ENDPOINT": "https://{http}"}, "TLS handshake"),
        ({"ENDPOINT": "{http}"}, "must begin with http://"),
        ({"ENDPOINT": "http://{http}x"}, "malformed"),
        ({"ENDPOINT": "http://{http}/v1/traces"}, "Remove /v1/traces"),
        ({"TRACES_ENDPOINT": "http://{http}"}, "Add /v1/traces"),
        ({"ENDPOINT": "http://{http}/ui"}, "a web page"),
        ({"HEADERS": "x-key=wrong"}, "refuses the credentials"),
        ({"HEADERS": "x-key: right"}, "A header is dropped"),
        ({"CERTIFICATE": "missing.pem"}, "names no file"),
    ],
)
def test_an_endpoint_problem_comes_with_its_fix(monkeypatch, addresses, settings, advice):
    for name, value in settings.items():
        monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", value.format(**addresses))
    (problem,) = problems()
    assert advice in problem


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AGENTOTEL_DISABLED", "1"),
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_TRACES_EXPORTER", "otpl"),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off"),
    ],
)
def test_a_setting_that_stops_spans_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    (problem,) = problems()
    assert name in problem


def test_each_library_is_named_with_how_it_is_traced(monkeypatch):
    known = patching.available()
    known["mcp"] = replace(known["mcp"], policy="reported")
    monkeypatch.setattr(patching, "available", lambda: known)
    monkeypatch.setattr(doctor, "_OTHER_LIBRARIES", {"pytest", "not-installed"})
    monkeypatch.setenv("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS", "agentotel_anthropic")
    lines = {line.split()[1]: line for line in invoke("doctor").stdout.splitlines() if line}
    assert "handoffs and guardrails. A policy is enforced." in lines["openai-agents"]
    assert "A policy is only reported" in lines["mcp"]
    assert "is switched off" in lines["anthropic"]
    assert "has no integration" in lines["pytest"]
    assert "not-installed" not in lines


def test_an_unsupported_library_version_is_named(monkeypatch):
    old = replace(patching.available()["openai"], oldest="0.1", below="0.2")
    monkeypatch.setattr(patching, "available", lambda: {"openai": old})
    (problem,) = problems()
    assert "openai>=0.1,<0.2" in problem


@pytest.mark.parametrize("missing", ["openai._base_client:_gone", "openai._gone:request"])
def test_a_release_that_lacks_what_we_wrap_is_named(monkeypatch, missing):
    needed = ("openai._base_client:request", missing)
    changed = replace(patching.available()["openai"], private_functions=needed)
    monkeypatch.setattr(patching, "available", lambda: {"openai": changed})
    (problem,) = problems()
    assert f"lacks {missing}" in " ".join(problem.split())


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_secrets_are_never_printed(monkeypatch, addresses, protocol):
    endpoint = f"http://me:{SECRET}@{addresses['http']}/{SECRET}/v1/traces?key={SECRET}"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"x-key={SECRET},Bearer {SECRET}")
    result = execute("doctor")
    assert addresses["http"] in result.stdout
    assert SECRET not in result.stdout + result.stderr
