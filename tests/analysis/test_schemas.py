"""Checking arguments against the schemas that tools declare."""

import pytest

from agentotel.analysis.history.schemas import violations

ADDRESS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def faults(schema, value):
    whole = {"properties": {"field": schema}, "required": ["field"], "$defs": {"address": ADDRESS}}
    return [(found.name, found.keyword) for found in violations(whole, {"field": value})]


@pytest.mark.parametrize(
    ("schema", "wrong", "keyword"),
    [
        ({"type": "string"}, 7, "type"),
        ({"type": ["string", "boolean"]}, 7, "type"),
        ({"type": "string", "enum": ["red", "green"]}, "blue", "enum"),
        ({"$ref": "#/$defs/address"}, {}, "required"),
        ({"allOf": [{"$ref": "#/$defs/address"}]}, {"city": 7}, "type"),
        ({"oneOf": [{"type": "string"}, {"type": "integer"}]}, [], "oneOf"),
    ],
)
def test_nullable_allows_null_and_nothing_more(schema, wrong, keyword):
    assert faults(schema, None)
    assert faults(schema | {"nullable": False}, None)
    assert faults(schema | {"nullable": True}, None) == []
    assert faults(schema | {"nullable": True}, wrong) == [("field", keyword)]


def test_nullable_holds_at_any_depth_and_under_any_name():
    row = {"properties": {"default": {"type": "string", "nullable": True}}}
    assert faults({"type": "array", "items": row}, [{"default": None}]) == []


def test_a_listed_value_is_not_taken_for_a_schema():
    column = {"type": "string", "nullable": True}
    assert faults({"enum": [column]}, column) == []


def test_every_amount_in_cents_is_a_multiple_of_a_cent():
    price = {"type": "number", "multipleOf": 0.01}
    assert not any(faults(price, cents / 100) for cents in range(-2000, 2000))
    assert faults(price, 19.995) == [("field", "multipleOf")]
