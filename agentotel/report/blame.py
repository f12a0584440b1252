"""The tool that a finding is about, for the report's overview and the processor's metrics."""

import re
from collections.abc import Callable

from agentotel.model.finding import Finding

_QUOTED = re.compile(r"`([^`]+)`")


def tool_named(finding: Finding, is_tool: Callable[[str], bool]) -> str | None:
    """The step at fault is often a model call, and then only the message says which tool."""
    return next(filter(is_tool, _QUOTED.findall(finding.message)), None)
