"""Sends the metrics of `/metrics` to the next hop, under the same names."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from typing import Any
from uuid import uuid4

from google.protobuf.message import Message
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.metrics.v1 import metrics_pb2
from prometheus_client.metrics_core import Metric
from prometheus_client.samples import Sample

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp.refusal import Refusal
from agentotel.collector.otlp.request import METRICS, Destination, Export
from agentotel.model.attributes import SCOPE
from agentotel.model.faults import Guard

_CUMULATIVE = metrics_pb2.AGGREGATION_TEMPORALITY_CUMULATIVE
_UNITS = {"seconds": "s", "bytes": "By"}


class MetricsSender:
    """Totals are cumulative, so the next request makes up for one that was lost."""

    def __init__(self, hop: Destination, metrics: Metrics, guard: Guard, seconds: float) -> None:
        self._hop = hop
        self._metrics = metrics
        self._guard = guard
        self._start = time.time_ns()
        resource = {"service.name": "agentotel", "service.instance.id": str(uuid4())}
        self._resource = _attributes(resource)
        self._sender = asyncio.create_task(self._send_every(seconds))

    async def close(self, seconds: float) -> None:
        self._sender.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._send(), seconds)

    async def _send_every(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self._send()

    async def _send(self) -> None:
        with self._guard, suppress(Refusal):
            for request in self._requests():
                await self._hop.send(Export(METRICS, request.SerializeToString()))

    def _requests(self) -> list[Message]:
        """Returns as few requests as stay well within the 4 MiB of a default gRPC server."""
        times = {"start_time_unix_nano": self._start, "time_unix_nano": time.time_ns()}
        groups: list[list[metrics_pb2.Metric]] = [[]]
        for family in self._metrics.registry.collect():
            if not family.samples:
                continue
            if sum(metric.ByteSize() for metric in groups[-1]) > 2**20:
                groups.append([])
            groups[-1].append(_metric(family, times))
        return [self._request(group) for group in groups]

    def _request(self, metrics: list[metrics_pb2.Metric]) -> Message:
        scope = {"scope": {"name": SCOPE}, "metrics": metrics}
        content: Any = {"resource": {"attributes": self._resource}, "scope_metrics": [scope]}
        return ExportMetricsServiceRequest(resource_metrics=[content])


def _metric(family: Metric, times: dict[str, int]) -> metrics_pb2.Metric:
    data: dict[str, Any]
    if family.type == "histogram":
        points = [_histogram_point(samples) | times for samples in _series(family.samples)]
        data = {"histogram": {"data_points": points, "aggregation_temporality": _CUMULATIVE}}
    else:
        points = [_number_point(sample) | times for sample in family.samples]
        data = {"gauge": {"data_points": points}}
        if family.type == "counter":
            total = {"aggregation_temporality": _CUMULATIVE, "is_monotonic": True}
            data = {"sum": data["gauge"] | total}
    unit = _UNITS.get(family.name.rpartition("_")[2], "")
    return metrics_pb2.Metric(name=family.name, description=family.documentation, unit=unit, **data)


def _number_point(sample: Sample) -> dict[str, Any]:
    attributes = _attributes(sample.labels)
    return {"attributes": attributes, "as_double": sample.value, "exemplars": _exemplars([sample])}


def _series(samples: list[Sample]) -> list[list[Sample]]:
    series = defaultdict(list)
    for sample in samples:
        series[tuple(value for key, value in sample.labels.items() if key != "le")].append(sample)
    return list(series.values())


def _histogram_point(samples: list[Sample]) -> dict[str, Any]:
    *buckets, count, total = samples
    running = [0, *(int(bucket.value) for bucket in buckets)]
    return {
        "attributes": _attributes(count.labels),
        "count": int(count.value),
        "sum": total.value,
        "explicit_bounds": [float(bucket.labels["le"]) for bucket in buckets[:-1]],
        "bucket_counts": [after - before for before, after in pairwise(running)],
        "exemplars": _exemplars(buckets),
    }


def _exemplars(samples: list[Sample]) -> list[dict[str, Any]]:
    return [
        {
            "as_double": exemplar.value,
            "time_unix_nano": int(float(exemplar.timestamp or 0) * 1e9),
            "trace_id": bytes.fromhex(exemplar.labels["trace_id"]),
            "span_id": bytes.fromhex(exemplar.labels["span_id"]),
        }
        for sample in samples
        if (exemplar := sample.exemplar)
    ]


def _attributes(labels: dict[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"string_value": value}} for key, value in labels.items()]
