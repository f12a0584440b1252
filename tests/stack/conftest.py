"""The real servers, started from the files in collector-config/ on free loopback ports."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.collector.support import collect

CONFIGS = Path(__file__).parents[2] / "collector-config"
SERVERS = os.environ.get("AGENTOTEL_TEST_SERVERS")


def free_addresses(*names):
    with ExitStack() as stack:
        held = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: f"127.0.0.1:{held[name].getsockname()[1]}" for name in names}


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as client:
        return client.connect_ex((host, int(port))) == 0


@contextmanager
def server(program, config, addresses, logs):
    log = logs / f"{program}.log"
    # Jaeger traces its own queries, and would send those spans to the standard port.
    environment = addresses | {"OTEL_TRACES_SAMPLER": "always_off"}
    command = [Path(SERVERS) / program, "--config", CONFIGS / config]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 60
            while not all(map(is_listening, addresses.values())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield log
        finally:
            process.kill()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Collector, then `agentotel collect`, then Jaeger."""
    assert SERVERS, "run these tests with `make test-stack`"
    logs = tmp_path_factory.mktemp("servers")
    with ExitStack() as running:
        jaeger = free_addresses("JAEGER_OTLP_HTTP", "JAEGER_QUERY_HTTP", "JAEGER_QUERY_GRPC")
        running.enter_context(server("jaeger", "jaeger.yaml", jaeger, logs))
        forward = f"http://{jaeger['JAEGER_OTLP_HTTP']}"
        processor = running.enter_context(collect("--forward", forward))
        collector = free_addresses("COLLECTOR_HTTP", "COLLECTOR_GRPC")
        collector["PROCESSOR_GRPC"] = processor.grpc
        log = running.enter_context(server("otelcol", "collector.yaml", collector, logs))
        yield SimpleNamespace(
            collector=f"http://{collector['COLLECTOR_HTTP']}",
            collector_log=log,
            processor=f"http://{processor.http}",
            jaeger=f"http://{jaeger['JAEGER_QUERY_HTTP']}",
        )
