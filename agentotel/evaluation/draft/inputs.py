"""Reads what a policy is drafted from. Each function raises `ValueError` for bad input."""

import codecs
from pathlib import Path

from agentotel.evaluation.draft.check import Sample, recorded_tools
from agentotel.evaluation.draft.drafting import Brief
from agentotel.evaluation.draft.prompt import result_fields
from agentotel.evaluation.learn.lesson import went_well
from agentotel.formats.messages.parts import read_tool
from agentotel.model import jsontext
from agentotel.model.messages import ToolSpec
from agentotel.runs.files import Recordings

_MAX_BYTES = 2**20


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"{path} cannot be opened: {error.strerror}") from None
    if len(data) > _MAX_BYTES:
        raise ValueError(f"{path} has more than 1 MiB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as plain text or Markdown") from None
    if not text.strip():
        raise ValueError(f"{path} is empty")
    return "\n".join(text.splitlines())


def read_tool_list(path: str) -> list[ToolSpec]:
    listed = jsontext.parse(read_text(Path(path)))
    if isinstance(listed, dict):
        listed = listed.get("tools")
    if isinstance(listed, list) and all(isinstance(entry, dict) for entry in listed):
        specs = [read_tool(entry) for entry in listed]
        if specs and all(spec.name for spec in specs):
            return specs
    raise ValueError(f"{path} is not a JSON list of tools in OpenAI's, Anthropic's or MCP's form")


def brief(text: str, tools: list[ToolSpec], runs: Recordings | None, send_fields: bool) -> Brief:
    samples = [Sample(run.steps, went_well(run)) for run in runs or ()]
    if runs and runs.bad_input:
        raise ValueError("the model was not asked, since some input could not be read")
    tools = tools or recorded_tools(samples)
    if not tools:
        raise ValueError(
            "no tool schemas were found; give --tools, --mcp, or recordings that hold them"
        )
    fields = result_fields(samples) if send_fields else {}
    return Brief(text, tools, samples, fields)
