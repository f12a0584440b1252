"""These are the parts that every tool loop written by hand needs."""

import shop
from pydantic import TypeAdapter

FUNCTIONS = {tool.__name__: tool for tool in shop.TOOLS}
SCHEMAS = {name: TypeAdapter(tool).json_schema() for name, tool in FUNCTIONS.items()}


def run_tool(name, arguments):
    """Return the result, and whether the tool raised."""
    try:
        return FUNCTIONS[name](**arguments), False
    except RuntimeError as error:
        return {"error": str(error)}, True
