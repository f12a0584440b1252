"""Gemini's function declarations, whose schemas are OpenAPI's and not JSON Schema."""

from typing import Any

from pydantic.alias_generators import to_camel

from agentotel.integration import Json, ToolSpec, first, pick, read_tool, read_tools_once

# Gemini's JSON has these as strings.
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


def _read_declaration(declaration: Json) -> ToolSpec:
    schema = first(declaration, "parametersJsonSchema", "parameters_json_schema")
    if schema is None:
        schema = _json_schema(pick(dict, declaration, "parameters"))
    return read_tool(declaration | {"parameters": schema})


read_declaration = read_tools_once(_read_declaration)


@read_tools_once
def read_declarations(declarations: list[Json]) -> list[ToolSpec]:
    return list(map(read_declaration, declarations))


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    converted: Json = {}
    for spelling, value in schema.items():
        key = to_camel(spelling) if "_" in spelling else spelling
        if key == "properties":
            converted[key] = {name: _json_schema(inner) for name, inner in value.items()}
        elif key == "anyOf":
            converted[key] = list(map(_json_schema, value))
        elif key in ("items", "additionalProperties"):
            converted[key] = _json_schema(value)
        elif key in _COUNTS:
            converted[key] = int(value)
        elif key != "type":
            converted[key] = value
        elif value != "TYPE_UNSPECIFIED":
            converted[key] = value.lower()
    if converted.get("type") != "string":
        converted.pop("enum", None)  # Its members are strings, whatever the type.
    if converted.pop("nullable", False):
        return {"anyOf": [converted, {"type": "null"}]}
    return converted
