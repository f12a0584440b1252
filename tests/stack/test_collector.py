"""The Collector's files beyond collector.yaml carry traffic."""

import asyncio
import random

import pytest
import yaml

from benchmarks.collector_scale_out import compare
from tests.collector.conftest import hop, unstarted  # noqa: F401
from tests.collector.runs import support_run
from tests.collector.support import PROTOBUF, encode, free_addresses, until
from tests.stack.support import CONFIGS, configs, server, succeeds

pytestmark = pytest.mark.stack


async def test_three_processors_find_what_one_finds():
    one, three, shares = await compare(120)
    assert {rule for _, rule, _ in one} >= {"repeated-call", "invented-argument", "false-success"}
    assert three == one
    assert sum(shares) == 120
    assert min(shares) > 10


async def test_tail_sampling_keeps_every_run_with_a_finding(unstarted, hop):  # noqa: F811
    rng, port = random.Random(1), free_addresses("SAMPLER_HTTP")
    failed = [support_run("false-success", rng=rng) for _ in range(10)]
    variables = {"BACKEND_HTTP": hop.url.removeprefix("http://"), "DECISION_WAIT": "8s"}
    with server("otelcol", configs("tail-sampling.yaml"), port, **variables):
        await unstarted.start(forward=f"http://{port['SAMPLER_HTTP']}")
        healthy = [support_run(rng=rng) for _ in range(50)]
        await unstarted.post(encode([span for run in healthy + failed for span in run]))
        whole = {span.span_id for run in failed for span in run}
        await until(lambda: whole <= {span.span_id for span in hop.spans})
        await asyncio.sleep(1)
        await unstarted.stop()
    assert len(hop.findings("false-success")) == len(failed)
    assert 0 < len({span.trace_id for span in hop.spans}) - len(failed) < len(healthy) / 3


async def test_applications_metrics_go_to_prometheus_and_spans_to_the_processor(unstarted, hop):  # noqa: F811
    await unstarted.start()
    ports = free_addresses("COLLECTOR_HTTP", "COLLECTOR_GRPC")
    variables = {
        "PROCESSOR_GRPC": str(unstarted.bound["grpc"]),
        "PROMETHEUS_HTTP": hop.url.removeprefix("http://"),
    }
    files = configs("collector.yaml", "collector-prometheus.yaml")
    with server("otelcol", files, ports, **variables):
        unstarted.bound = {"http": ports["COLLECTOR_HTTP"]}
        gauge = '{"name": "queue", "gauge": {"dataPoints": [{"asInt": 1}]}}'
        metrics = f'{{"resourceMetrics": [{{"scopeMetrics": [{{"metrics": [{gauge}]}}]}}]}}'
        await unstarted.post(metrics, "application/json", signal="metrics")
        await unstarted.post(encode(support_run("loop")), PROTOBUF)
        await until(lambda: "/api/v1/otlp/v1/metrics" in [path for path, *_ in hop.requests])
        await until(lambda: hop.findings("repeated-call"))


async def test_the_collector_takes_our_own_metrics_and_events_over_grpc(unstarted, hop, tmp_path):  # noqa: F811
    port = free_addresses("COLLECTOR_GRPC")
    route = {"receivers": ["otlp"], "exporters": ["otlp_http"]}
    config = {
        "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": port["COLLECTOR_GRPC"]}}}},
        "exporters": {"otlp_http": {"endpoint": hop.url}},
        "service": {
            "pipelines": dict.fromkeys(("traces", "metrics", "logs"), route),
            "telemetry": {"metrics": {"level": "none"}},
        },
    }
    (tmp_path / "sink.yaml").write_text(yaml.safe_dump(config))
    with server("otelcol", configs(tmp_path / "sink.yaml"), port):
        await unstarted.start(forward=f"grpc://{port['COLLECTOR_GRPC']}")
        await unstarted.post(encode(support_run("loop")))
        await unstarted.stop()
        await until(lambda: hop.findings("repeated-call") and hop.log_records)
        await until(lambda: b"agentotel_collector_findings" in str(hop.bodies("metrics")).encode())


@pytest.mark.parametrize(
    ("transport", "compression"),
    [("http", name) for name in ("zstd", "snappy", "x-snappy-framed", "zlib", "lz4")]
    + [("grpc", name) for name in ("gzip", "zstd", "snappy")],
)
async def test_the_collectors_compressions_are_read_or_refused_by_name(
    unstarted,  # noqa: F811
    hop,  # noqa: F811
    tmp_path,
    transport,
    compression,
):
    await unstarted.start()
    port = free_addresses("COLLECTOR_HTTP")
    exporter = {
        "endpoint": f"http://{unstarted.bound[transport]}",
        "compression": compression,
        "tls": {"insecure": True},
        "sending_queue": {"enabled": False},
    }
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": port["COLLECTOR_HTTP"]}}}},
        "exporters": {f"otlp_{transport}": exporter},
        "service": {
            "pipelines": {"traces": {"receivers": ["otlp"], "exporters": [f"otlp_{transport}"]}},
            "telemetry": {"metrics": {"level": "none"}},
        },
    }
    (tmp_path / "source.yaml").write_text(yaml.safe_dump(config))
    with server("otelcol", configs(tmp_path / "source.yaml"), port):
        unstarted.bound = {"http": port["COLLECTOR_HTTP"]}
        response = await unstarted.post(encode(support_run("loop")))
        if transport == "grpc" and compression != "gzip":
            assert b"grpc-encoding" in response.body
        else:
            assert response.status == 200, response.body
            await until(lambda: hop.findings("repeated-call"))


def test_the_load_balancing_file_is_valid_apart_from_that_exporter(tmp_path):
    """Our build lacks the exporter, so the one that it wraps gets its shared settings."""
    config = yaml.safe_load((CONFIGS / "scale-out.yaml").read_text())
    balancer = config["exporters"].pop("load_balancing")
    assert balancer.pop("routing_key") == "traceID"
    endpoint = "{hostname}:{port}".format(**balancer.pop("resolver")["dns"])
    each = {"endpoint": endpoint, **balancer.pop("protocol")["otlp"]}
    assert each["sending_queue"] == each["retry_on_failure"] == {"enabled": False}
    config["exporters"] = {"otlp_grpc": each | balancer, "otlp_grpc/each": each}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config).replace("load_balancing", "otlp_grpc"))
    succeeds("otelcol", "validate", *configs(tmp_path / "c.yaml"))
