"""A step written as a span and read back is the same step."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans import steps
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind

text = st.text(max_size=12)
words = st.text(min_size=1, max_size=8)
integers = st.integers(-(2**63), 2**63 - 1)
floats = st.floats(allow_nan=False, allow_infinity=False)
scalars = text | st.booleans() | integers | floats
objects = st.dictionaries(text, scalars | st.lists(scalars, max_size=2), max_size=2)
span_ids = st.integers(1, 2**64 - 1).map("{:016x}".format)


def maybe(strategy):
    return st.none() | strategy


def tuples(strategy):
    return st.lists(strategy, max_size=2).map(tuple)


calls = st.builds(ToolCall.of, text, text, objects | text)


def message(*roles, **fields):
    # `builds` would fill in every field of a named tuple, also those of other roles.
    given = {"role": st.sampled_from(roles), "text": text, "name": text, "media": tuples(text)}
    return st.fixed_dictionaries(given | fields).map(lambda values: Message(**values))


replies = message("assistant", tool_calls=tuples(calls), reasoning=text)
messages = replies | message("system", "user") | message("tool", call_id=text, failed=st.booleans())
specs = st.builds(
    ToolSpec,
    words,
    text,
    maybe(objects),
    maybe(objects),
    st.sampled_from([None, "read", "write"]),
    tuples(text),
)
BY_TYPE = {str: words, int: integers, float: floats, bool: st.booleans()}
BY_TYPE[list] = st.lists(words, max_size=3)
OWN = {
    StepKind.MODEL: {
        "input_messages": st.lists(messages, max_size=3),
        "reply": replies,
        "tools": st.lists(specs, max_size=2),
        "finish_reason": st.sampled_from(["stop", "tool_calls", "length", "content_filter"]),
    },
    StepKind.TOOL: {"spec": specs},
    StepKind.REASONING: {"plan": st.lists(text, max_size=2)},
}


@st.composite
def steps_of(draw, kind):
    optional = {field: BY_TYPE[type_] for field, _, type_ in steps.FIELDS[kind]}
    optional |= dict.fromkeys(steps.TEXT_CONTENT[kind], text) | OWN.get(kind, {})
    optional["error_text"] = words  # An empty one reads back as none.
    optional |= {"parent_id": span_ids, "attributes": st.dictionaries(text, scalars, min_size=1)}
    step = Step(kind, draw(text), **{field: draw(maybe(s)) for field, s in optional.items()})
    step.trace_id, step.span_id, step.run_id = draw(span_ids) * 2, draw(span_ids), draw(span_ids)
    step.start, step.end = sorted(draw(st.integers(0, 2**64 - 1)) for _ in range(2))
    if kind is StepKind.AGENT:
        step.agent = step.name
    return step


@pytest.mark.parametrize("kind", [kind for kind in StepKind if kind is not StepKind.OTHER])
@settings(max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_step_survives_both_encodings(kind, data):
    step = data.draw(steps_of(kind))
    request = otlp_proto.write([steps.to_span(step, steps.content(step), {})])
    (from_protobuf,) = otlp_proto.read(otlp_proto.decode(request.SerializeToString()))
    (from_json,) = otlp_json.read(json.loads(otlp_json.line(request)))
    assert dialects.read(from_protobuf).body == step
    assert dialects.read(from_json).body == step
