"""Newer clients make spans of their own. Ours take their place, so that a call counts once."""

from typing import Any

from opentelemetry import trace

from agentotel.integration import Patches, guard, is_on, pick
from agentotel_anthropic import messages

_MODULE = "anthropic._base_client"
_REPLACED = "agentotel.replaced"


def is_replaced(client: Any) -> bool:
    """A client that was given a provider of its own keeps sending its spans there."""
    options = getattr(client, "_open_telemetry", None)
    return is_on() and pick(object, options, "tracer_provider") is None


def replace_call_spans(patches: Patches) -> None:
    from anthropic import _base_client

    if hasattr(_base_client, "start_api_call_span"):
        patches.wrap(_MODULE, "SyncAPIClient.request", _mark)
        patches.wrap(_MODULE, "AsyncAPIClient.request", _mark)
        patches.wrap(_MODULE, "start_api_call_span", _start_span)


def _mark(wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
    with guard:
        options = kwargs["options"] if "options" in kwargs else args[1]
        if options.url.partition("?")[0] == messages.PATH and is_replaced(client):
            options.span_name = options.span_name and _REPLACED
    return wrapped(*args, **kwargs)


def _start_span(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    if not any(getattr(arg, "span_name", None) == _REPLACED for arg in args):
        return wrapped(*args, **kwargs)
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return None  # The client would have had no span, and sent no trace headers.
    return _StandIn(trace.get_current_span().get_span_context())


class _StandIn(trace.NonRecordingSpan):
    """The client still sends trace headers for it, and they name our span."""

    def get_span_context(self) -> trace.SpanContext:
        current = trace.get_current_span()
        if isinstance(current, _StandIn):
            return super().get_span_context()
        return current.get_span_context()
