from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.collector.support import collect, free_addresses
from tests.stack.support import CONFIGS, configs, server


@pytest.fixture(scope="module")
def stack():
    """Collector, then `agentotel collect`, then Jaeger."""
    with ExitStack() as running:
        jaeger = free_addresses("JAEGER_OTLP_HTTP", "JAEGER_QUERY_HTTP", "JAEGER_QUERY_GRPC")
        running.enter_context(server("jaeger", configs("jaeger.yaml"), jaeger))
        options = "--config", CONFIGS / "agentotel.yaml"
        forward = "--forward", f"http://{jaeger['JAEGER_OTLP_HTTP']}"
        processor = running.enter_context(collect(*options, *forward))
        collector = free_addresses("COLLECTOR_HTTP", "COLLECTOR_GRPC")
        log = running.enter_context(
            server("otelcol", configs("collector.yaml"), collector, PROCESSOR_GRPC=processor.grpc)
        )
        yield SimpleNamespace(
            collector=f"http://{collector['COLLECTOR_HTTP']}",
            collector_log=log,
            processor=f"http://{processor.http}",
            jaeger=f"http://{jaeger['JAEGER_QUERY_HTTP']}",
        )
