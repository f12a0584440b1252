import json
import threading
from enum import Enum
from typing import Annotated, Literal

import pydantic
import pytest

import agentotel


class Size(Enum):
    SMALL = "s"


class Item(pydantic.BaseModel):
    sku: str


def test_a_tools_schema_comes_from_its_signature(traced):
    agentotel.init(capture_content=True)

    @agentotel.tool(effect="write")
    def order(
        items: "list[Item]",
        count: Annotated[int, pydantic.Field(gt=0)],
        lock: threading.Lock,
        size: Size = Size.SMALL,
        speed: Literal["fast", "slow"] = "fast",
        limit: float = 0,
        unknown: "NotDefined" = None,  # noqa: F821
    ):
        """Places an order."""

    with agentotel.agent(input="Order a pen"):
        order([Item(sku="pen")], 1, threading.Lock(), Size.SMALL, limit=float("inf"), unknown=1)
    definition = json.loads(traced.steps[0].attributes["agentotel.tool.definition"])
    assert (definition["description"], definition["effect"]) == ("Places an order.", "write")
    schema = definition["parameters"]
    assert schema["required"] == ["items", "count", "lock"]
    assert schema["additionalProperties"] is False
    assert schema["$defs"]["Item"]["required"] == ["sku"]
    properties = schema["properties"]
    assert properties["count"] == {"type": "integer", "exclusiveMinimum": 0}
    assert (properties["size"]["enum"], properties["speed"]["enum"]) == (["s"], ["fast", "slow"])
    assert properties["lock"] == properties["unknown"] == {}
    assert traced.findings == []


@pytest.mark.parametrize("arguments", [{"count": "two"}, {}, {"count": 2, "colour": "red"}])
def test_a_call_against_the_signature_is_a_finding(traced, arguments):
    @agentotel.tool
    def order(count: int):
        return count + 1

    with agentotel.agent(input="Order two"), pytest.raises(TypeError):
        order(**arguments)
    assert "invalid-arguments" in traced.rules
