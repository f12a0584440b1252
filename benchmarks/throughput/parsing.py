"""A loop that only parses spans and the JSON in their attributes, to compare the processor with."""

import time

import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def cpu_seconds(bodies, is_json):
    texts_in = _texts_in_json if is_json else _texts_in_protobuf
    before = time.process_time()
    for body in bodies:
        for attributes in texts_in(body):
            for text in attributes.values():
                if text.startswith(("{", "[")):
                    try:  # noqa: SIM105  `suppress` would cost as much as the parsing.
                        orjson.loads(text)
                    except orjson.JSONDecodeError:
                        pass
    return time.process_time() - before


def _texts_in_protobuf(body):
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                yield {pair.key: pair.value.string_value for pair in span.attributes}


def _texts_in_json(body):
    for resource in orjson.loads(body)["resourceSpans"]:
        for scope in resource["scopeSpans"]:
            for span in scope["spans"]:
                pairs = span.get("attributes", ())
                yield {pair["key"]: pair["value"].get("stringValue", "") for pair in pairs}
