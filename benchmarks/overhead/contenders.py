"""Each SDK, set up as its own docs say, with everything but the export to our sink switched off."""

import atexit
import functools
import inspect
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from opentelemetry import trace

ENVIRONMENT = {
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "LANGSMITH_TRACING": "false",
    "LANGFUSE_MEDIA_UPLOAD_ENABLED": "false",
    "TRACELOOP_METRICS_ENABLED": "false",
    "TRACELOOP_TELEMETRY": "false",
}


def _flush_global_provider():
    trace.get_tracer_provider().force_flush()


class Contender(NamedTuple):
    tool: Callable = lambda function: function
    flush: Callable = _flush_global_provider
    langchain_config: Callable = dict
    sdk: ModuleType | None = None
    """agentotel itself, for the workloads that only it runs."""


def stock_provider():
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def _agentotel(**options):
    import agentotel

    agentotel.init(strict=True, **options)
    return Contender(agentotel.tool, lambda: agentotel.flush(30), sdk=agentotel)


def agentotel_tracing(_):
    return _agentotel(capture_content=True, detect=False)


def agentotel_defaults(_):
    return _agentotel()


def agentotel_with_metrics(_):
    del os.environ["OTEL_METRICS_EXPORTER"]
    return _agentotel()


def agentotel_keeping_failures(_):
    return _agentotel(keep_failures=_temporary_folder())


def agentotel_with_risk_model(_):
    """The model has as many terms as one that was fitted to a few hundred runs."""
    from agentotel.analysis.risk_model import BUCKETS, RiskModel

    terms = dict.fromkeys(range(0, BUCKETS, max(BUCKETS // 5000, 1)), 0.01)
    file = _temporary_folder() / "risk.json"
    file.write_text(RiskModel(-2.0, {"errors": 1.0}, terms).as_text())
    return _agentotel(risk_model=file)


def agentotel_with_own_rules(_):
    return _agentotel(rules="benchmarks.own_rules")


def _temporary_folder():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def official(_):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    from opentelemetry.instrumentation.genai.langchain import LangChainInstrumentor
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    from opentelemetry.util.genai.handler import TelemetryHandler

    stock_provider()
    OpenAIInstrumentor().instrument()
    LangChainInstrumentor().instrument()
    handler = TelemetryHandler()

    def tool(function):
        """It has no decorator, so this is the thinnest one that records the same."""
        names = list(inspect.signature(function).parameters)

        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            with handler.tool(function.__name__) as invocation:
                invocation.arguments = dict(zip(names, args, strict=False), **kwargs)
                result = invocation.tool_result = function(*args, **kwargs)
                return result

        return wrapper

    return Contender(tool)


def openlit(sink):
    import openlit

    # Without a file it downloads its prices.
    with tempfile.NamedTemporaryFile("w", suffix=".json") as prices:
        print("{}", file=prices, flush=True)
        openlit.init(
            otlp_endpoint=sink,
            pricing_json=prices.name,
            disable_metrics=True,
            disable_events=True,
            # The others make no span for an HTTP request.
            disabled_instrumentors=["httpx", "requests", "urllib", "urllib3", "aiohttp"],
        )
    return Contender(openlit.trace)


def langfuse(sink):
    from langfuse import Langfuse, observe

    client = Langfuse(public_key="pk", secret_key="sk", base_url=sink, otel_compression="none")
    import langfuse.openai  # noqa: F401
    from langfuse.langchain import CallbackHandler

    handler = CallbackHandler()
    return Contender(observe(as_type="tool"), client.flush, lambda: {"callbacks": [handler]})


def traceloop(sink):
    from traceloop.sdk import Traceloop
    from traceloop.sdk.decorators import tool
    from traceloop.sdk.instruments import Instruments

    Traceloop.init(
        app_name="benchmark",
        api_endpoint=sink,
        telemetry_enabled=False,
        traceloop_sync_enabled=False,
        instruments={Instruments.OPENAI, Instruments.LANGCHAIN},
    )
    return Contender(tool())


def openinference(_):
    from openinference.instrumentation import OITracer, TraceConfig
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    provider = stock_provider()
    OpenAIInstrumentor().instrument()
    LangChainInstrumentor().instrument()
    return Contender(OITracer(provider.get_tracer("benchmark"), TraceConfig()).tool)
