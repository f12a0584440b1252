"""Export requests made from the recordings of real emitters, with new ids in every run."""

import gzip
import json
import os
from functools import cache
from itertools import count, islice, zip_longest
from random import Random
from string import ascii_lowercase

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentotel.formats.otlp import otlp_proto, transcoding
from agentotel.formats.spans.span import Span
from tests.dialects.support import recordings_of, scenario

BATCH = 512
"""The most that an SDK puts in one request by default."""
_numbers = count(1)


@cache
def _recorded(path):
    """One run as a single request. Log records are left out."""
    request = ExportTraceServiceRequest()
    with gzip.open(path) as lines:
        for line in lines:
            request.MergeFrom(transcoding.from_json(json.loads(line), ExportTraceServiceRequest))
    return request.SerializeToString()


def _spans(request):
    return [
        (resource.resource, scope.scope, span)
        for resource in request.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


def _another_run(body):
    """Runs share their instructions, tools and error texts, as an application's runs do.

    Their requests, arguments, results and figures differ, so no cache has seen those.
    """
    number = next(_numbers)
    mark = b"%04x" % (number % 2**16)
    word = bytes(Random(number).choices(ascii_lowercase.encode(), k=6))
    renamed = {
        b"CUST-0001": b"CUST-%04d" % (number % 10_000),
        b"ORD-1001": b"ORD-%04d" % (1000 + number % 6000),
        b"REF-9001": b"REF-%04d" % (number % 10_000),
        b"42.5": b"%d.%d" % (10 + number % 89, 1 + number % 9),
        b"toy rocket": b"toy " + word,
        b"refund policy": b"refund " + word,
        b"McFakeface": b"McFa" + word,
        b"call_fake": b"call_" + mark,
        b"chatcmpl-": b"cmpl" + mark + b"-",
    }
    for old, new in renamed.items():
        body = body.replace(old, new)  # Of equal length, so the encoding stays valid.
    spans = _spans(otlp_proto.decode(body))
    for *_, span in spans:
        span.trace_id = number.to_bytes(4) + span.trace_id[4:]
    return spans


def agent_runs(emitter, spans, only=None):
    """Each recorded scenario in turn, but for the one that only closes after ten idle minutes."""
    paths = [path for path in recordings_of(emitter) if scenario(path) != "killed"]
    bodies = [_recorded(path) for path in paths if only in (None, scenario(path))]
    runs, total = [], 0
    while total < spans:
        runs.append(_another_run(bodies[len(runs) % len(bodies)]))
        total += len(runs[-1])
    return runs


def web_requests(spans):
    """Traces of a web server: a request and four queries."""
    resource = {"service.name": "shop", "telemetry.sdk.language": "python", "host.name": "web-1"}
    made = []
    for number in range(spans // 5):
        trace, root, start = os.urandom(16).hex(), os.urandom(8).hex(), 10**18 + number * 10**7
        query = {
            "db.system.name": "postgresql",
            "db.namespace": "shop",
            "db.operation.name": "SELECT",
            "db.query.text": "SELECT id, total, status FROM orders WHERE customer_id = $1",
            "server.address": "db.internal",
            "server.port": 5432,
        }
        served = {
            "http.request.method": "GET",
            "http.route": "/orders/{id}",
            "http.response.status_code": 200,
            "url.path": f"/orders/{number}",
            "url.scheme": "https",
            "client.address": "10.1.2.3",
            "network.protocol.version": "1.1",
            "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0",
        }
        times = start, start + 10**6
        made += [
            Span(trace, os.urandom(8).hex(), root, "SELECT orders", *times, query, resource)
            for _ in range(4)
        ]
        made.append(Span(trace, root, None, "GET /orders/{id}", *times, served, resource))
    return [otlp_proto.write(batch) for batch in _batches(made)]


def _batches(items, size=BATCH):
    items = iter(items)
    return iter(lambda: list(islice(items, size)), [])


def requests(runs, scattered=False, size=BATCH):
    """With `scattered`, a request holds one span from each of `size` runs, as when they are slow.

    A recording lists each batch's spans by scope, so these are first put in the order they ended.
    """
    if scattered:
        runs = [sorted(run, key=lambda member: member[2].end_time_unix_nano) for run in runs]
        waves = (wave for group in _batches(runs, size) for wave in zip_longest(*group))
        return [_request(list(filter(None, wave))) for wave in waves]
    return [_request(batch) for batch in _batches((span for run in runs for span in run), size)]


def _request(spans):
    request, scopes = ExportTraceServiceRequest(), {}
    target = request.resource_spans.add(resource=spans[0][0])
    for _, scope, span in spans:
        if scope.name not in scopes:
            scopes[scope.name] = target.scope_spans.add(scope=scope)
        scopes[scope.name].spans.append(span)
    return request


def span_count(requests):
    return sum(len(_spans(request)) for request in requests)
