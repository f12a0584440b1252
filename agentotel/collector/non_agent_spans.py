"""Keeps non-agent spans encoded until their trace turns out to have an agent."""

from collections import defaultdict
from collections.abc import Iterable

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names

# The conventions' own mark is the last dialect's, and the likeliest.
_MARKS = [n.encode() for n in (*reversed(dialects.DIALECTS), names.RUN_VERDICT, names.FINDING_ID)]
_SPAN_OVERHEAD = 300

EncodedSpan = tuple[bytes, str, bytes]
"""A span's resource, its scope's name, and the span itself."""


class NonAgentSpans:
    """The non-agent spans of one request, by trace. `count` and `size` include those taken."""

    def __init__(self) -> None:
        self.traces: defaultdict[bytes, list[EncodedSpan]] = defaultdict(list)
        self.count = self.size = 0

    def sort_out(self, request: ExportTraceServiceRequest) -> list[Span]:
        """Returns the spans of each scope that may hold agent spans, and keeps the others."""
        spans = []
        for resource_spans in request.resource_spans:
            resource = resource_spans.resource.SerializeToString()
            attributes = None
            self.size += len(resource)
            for scope_spans in resource_spans.scope_spans:
                scope = scope_spans.scope.name
                members = scope_spans.spans[:]
                encoded = _encoded_if_no_agents(members)
                if encoded is None:
                    attributes = attributes or _read_resource(resource)
                    spans += [otlp_proto.read_span(span, attributes, scope) for span in members]
                    continue
                self.count += len(members)
                self.size += len(scope) + sum(map(len, encoded)) + _SPAN_OVERHEAD * len(members)
                for span, body in zip(members, encoded, strict=True):
                    self.traces[otlp_proto.trace_id_of(span)].append((resource, scope, body))
        return spans

    def take(self, trace_ids: Iterable[str]) -> list[Span]:
        return decode(
            [span for id_ in trace_ids for span in self.traces.pop(bytes.fromhex(id_), ())]
        )


def _encoded_if_no_agents(spans: list[trace_pb2.Span]) -> list[bytes] | None:
    """Encodes a scope's spans, unless one may be an agent's. The first mostly shows that."""
    if spans and _has_mark(spans[0].SerializeToString()):
        return None
    encoded = [span.SerializeToString() for span in spans]
    return None if _has_mark(b"".join(encoded)) else encoded


def _has_mark(encoded: bytes) -> bool:
    return any(mark in encoded for mark in _MARKS)


def decode(spans: list[EncodedSpan]) -> list[Span]:
    """Decodes the spans, and each of their resources once."""
    resources = {body: _read_resource(body) for body in {span[0] for span in spans}}
    return [
        otlp_proto.read_span(trace_pb2.Span.FromString(body), resources[resource], scope)
        for resource, scope, body in spans
    ]


def _read_resource(body: bytes) -> dict[str, object]:
    return otlp_proto.read_attributes(Resource.FromString(body).attributes)
