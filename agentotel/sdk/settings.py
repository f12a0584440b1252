"""What `init()` and the environment decide."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from agentotel.model.finding import Finding
from agentotel.sdk.guard import logger
from agentotel.sdk.masking import Redactor

_BOOLEANS = dict.fromkeys(("true", "1", "yes", "on"), True)
_BOOLEANS |= dict.fromkeys(("false", "0", "no", "off"), False)
_STANDARD_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@dataclass(frozen=True, slots=True)
class Settings:
    service_name: str | None = None
    capture_content: bool = False
    detect: bool = True
    redact: Redactor | None = None
    on_finding: Callable[[Finding], object] | None = None
    serverless: bool = False
    strict: bool = False
    tracer_provider: TracerProvider | None = None
    meter_provider: MeterProvider | None = None
    export: bool = True
    """Whether a provider of our own gets exporters."""

    @property
    def destination(self) -> tuple[object, ...]:
        return self.service_name, self.tracer_provider, self.meter_provider, self.export


def from_environment() -> Settings:
    standard = os.environ.get(_STANDARD_CAPTURE, "").strip().upper()
    return Settings(
        capture_content=flag(
            "AGENTOTEL_CAPTURE_CONTENT", standard in ("SPAN_ONLY", "SPAN_AND_EVENT")
        ),
        detect=flag("AGENTOTEL_DETECT", True),
        serverless=flag("AGENTOTEL_SERVERLESS", "AWS_LAMBDA_FUNCTION_NAME" in os.environ),
        strict=flag("AGENTOTEL_STRICT", False),
    )


def disabled() -> bool:
    return flag("AGENTOTEL_DISABLED", False) or flag("OTEL_SDK_DISABLED", False)


def checked(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given. A switch may be text, and "false" must not count as true."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"capture_content", "detect", "serverless", "strict"}:
        given[name] = boolean(name, given[name], getattr(Settings(), name))
    if inspect.iscoroutinefunction(given.get("on_finding")):
        logger.warning("on_finding is ignored: it must be a plain function, not a coroutine")
        del given["on_finding"]
    return given


def flag(variable: str, default: bool) -> bool:
    return boolean(variable, os.environ.get(variable, ""), default)


def boolean(name: str, setting: object, default: bool) -> bool:
    value = str(setting).strip()
    if value and value.lower() not in _BOOLEANS:
        logger.warning("%s is %r, which is neither true nor false; using %s", name, value, default)
    return _BOOLEANS.get(value.lower(), default)
