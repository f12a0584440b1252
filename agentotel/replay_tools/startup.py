"""How a source of tools is started, and the error when it cannot be."""

import os

START_SECONDS = 120
# A replayed call is nobody's traffic, and a policy would judge it outside its run.
_UNTRACED = {
    "AGENTOTEL_DISABLED": "true",
    "OTEL_SDK_DISABLED": "true",
    **{f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")},
    **{f"LANG{s}_TRACING{v}": "false" for s in ("SMITH", "CHAIN") for v in ("", "_V2")},
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
}


class ToolsError(ValueError):
    """A source of tools cannot be used. The text is for the user."""


def untraced_environment() -> dict[str, str]:
    return dict(os.environ) | _UNTRACED
