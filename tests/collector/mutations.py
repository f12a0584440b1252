"""Requests that are nearly right, which reach deeper into a reader than noise does."""

import gzip
import json
from contextlib import suppress

from agentotel.collector.otlp.refusal import Refusal
from agentotel.collector.otlp.request import Export
from tests.collector.runs import SCENARIOS, STYLES, support_run
from tests.collector.support import JSON, PROTOBUF, encode

_ODD = json.loads("""[
    null, true, 0, -1, 1e308, 18446744073709551616, NaN, "", " ", "-1", "\\ud800", "\\u0000", "é`{",
    "0000000000000000", "tool", "assistant", "chat", "execute_tool", "invoke_agent", "error",
    [], [[]], [null], [1, "a"], {}, {"": {}}, {"type": "text"}, {"$ref": "#"}, {"type": 5},
    {"stringValue": "{"}, {"intValue": "-5"}, {"doubleValue": "NaN"}, {"boolValue": true},
    {"bytesValue": "AA=="}, {"arrayValue": {"values": [{}]}}, {"kvlistValue": {}}
]""")
_TEXTS = ("[" * 2000, "[" * 300 + "]" * 300, "a" * 50_000, "1," * 20_000, " " * 50_000, "9" * 5000)


def seeds(rng):
    """OTLP JSON requests, one for each scenario and style."""
    return [encode(support_run(s, style, rng=rng), JSON) for s in SCENARIOS for style in STYLES]


def mutated(seed, rng):
    """A body, its content type and its encoding. It has a new trace id, so it is a new run."""
    document, trace_id = json.loads(seed), rng.randbytes(16).hex()
    for parent, key in list(_places(document)):
        if key == "traceId":
            parent[key] = trace_id
    for _ in range(rng.randint(1, 4)):
        _mutate(document, rng)
    body, content_type = json.dumps(document).encode(), JSON
    if rng.random() < 0.5:
        with suppress(Refusal):
            request = Export("traces", body, JSON).message()
            body, content_type = request.SerializeToString(), PROTOBUF
    encoding = "gzip" if rng.random() < 0.1 else None
    body = gzip.compress(body, 1) if encoding else body
    if rng.random() < 0.15:
        at = rng.randrange(len(body) + 1)
        body = body[:at] + rng.randbytes(rng.randint(0, 2)) + body[at + rng.choice((1, 9, 10**6)) :]
    return body, content_type, encoding


def _places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from _places(node[key])


def _mutate(document, rng):
    places = list(_places(document))
    if not places:
        return
    # Mostly attribute values, since the envelope around them soon refuses a change.
    values = [place for place in places if place[1] in ("stringValue", "value")]
    parent, key = rng.choice(values if values and rng.random() < 0.7 else places)
    old, roll = parent[key], rng.random()
    if isinstance(old, str) and old.startswith(("[{", '{"')) and roll < 0.8:
        with suppress(ValueError):
            _mutate(inner := json.loads(old), rng)
            parent[key] = json.dumps(inner)
    elif roll < 0.15:
        del parent[key]
    elif roll < 0.4:
        other, other_key = rng.choice([place for place in places if place[1] == key])
        parent[key] = json.loads(json.dumps(other[other_key]))
    else:
        parent[key] = json.loads(json.dumps(rng.choice(_TEXTS if roll < 0.5 else _ODD)))
