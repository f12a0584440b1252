import json
import math

from google.protobuf.json_format import MessageToDict

from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Span


def test_a_line_differs_from_protobufs_own_json_only_in_its_ids():
    values = ["é", "", 0, -(2**63), 1.5, math.inf, -math.inf, math.nan, True, b"\xff", [], {"a": 1}]
    attributes = {str(place): value for place, value in enumerate([*values, values])}
    span = Span(
        "ab" * 16, "cd" * 8, "ef" * 8, "name", 1, 2**63, attributes, {"a": "b"}, failed=True
    )
    request = otlp_proto.write([span])
    expected = MessageToDict(request, use_integers_for_enums=True)
    ids = {"traceId": span.trace_id, "spanId": span.span_id, "parentSpanId": span.parent_id}
    expected["resourceSpans"][0]["scopeSpans"][0]["spans"][0] |= ids

    assert json.loads(otlp_json.line(request)) == expected
