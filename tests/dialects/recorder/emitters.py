"""The table of emitters has one entry for each folder of recordings."""

from dataclasses import dataclass, field

# Emitters share an environment unless their pins conflict.
PACKAGES = {
    "main": [
        "jsonschema==4.26.0",
        "langchain==1.7.1",
        "langchain-core==1.9.8",
        "langchain-openai==1.8.11",
        "langfuse==5.4.0",
        "langgraph==1.3.6",
        "openai==3.77.0",
        "openai-agents==0.30.0",
        "openinference-instrumentation==0.1.86",
        "openinference-instrumentation-langchain==0.1.90",
        "openinference-instrumentation-openai==0.1.81",
        "openinference-instrumentation-openai-agents==2.6.0",
        "openinference-semantic-conventions==0.1.48",
        "opentelemetry-exporter-otlp-proto-http==1.46.2",
        "opentelemetry-instrumentation-genai-langchain==1.3b0",
        "opentelemetry-instrumentation-genai-openai==1.3b0",
        "opentelemetry-instrumentation-genai-openai-agents==1.3b0",
        "opentelemetry-instrumentation-langchain==0.62.4",
        "opentelemetry-semantic-conventions-ai==0.5.1",
        "opentelemetry-util-genai==1.3b0",
        "pydantic-ai-slim==2.85.0",
    ],
    "older-openai": [
        "httpx==0.29.0",  # The openai-v2 instrumentation imports it without requiring it.
        "jsonschema==4.26.0",
        "openai==3.77.0",
        "opentelemetry-exporter-otlp-proto-http==1.46.2",
        "opentelemetry-instrumentation-openai==0.40.14",
        "opentelemetry-instrumentation-openai-v2==2.3b0",
        "wrapt==1.17.3",  # The openai-v2 instrumentation fails with wrapt 2.
    ],
    "adk-and-strands": [
        "google-adk==2.17.1",
        "litellm==1.115.1",
        "openai==3.77.0",
        "opentelemetry-exporter-otlp-proto-http==1.45.2",
        "strands-agents==1.72.0",
    ],
    "node": [
        "@ai-sdk/openai@4.0.145",
        "@ai-sdk/otel@1.0.185",
        "@opentelemetry/api@1.9.1",
        "@opentelemetry/exporter-trace-otlp-http@0.223.3",
        "@opentelemetry/resources@2.12.2",
        "@opentelemetry/sdk-trace-node@2.12.2",
        "ai@7.0.185",
        "zod@4.6.7",
    ],
}


@dataclass(frozen=True)
class Emitter:
    program: str
    environment: str
    instrumentors: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    options: dict[str, object] = field(default_factory=dict)
    logs: bool = False

    def can_run(self, scenario):
        return self.program == AGENTS or not scenario.handoff


ADK = "adk_agent.py"
AGENTS = "openai_agents.py"
LANGCHAIN = "langchain_agent.py"
LOOP = "openai_loop.py"
PYDANTIC_AI = "pydantic_ai_agent.py"
STRANDS = "strands_agent.py"
VERCEL = "vercel_agent.mjs"

OTEL_AGENTS = "opentelemetry.instrumentation.genai.openai_agents:OpenAIAgentsInstrumentor"
OTEL_LANGCHAIN = "opentelemetry.instrumentation.genai.langchain:LangChainInstrumentor"
OTEL_OPENAI = "opentelemetry.instrumentation.genai.openai:OpenAIInstrumentor"
OTEL_OPENAI_V2 = "opentelemetry.instrumentation.openai_v2:OpenAIInstrumentor"
OPENINFERENCE_AGENTS = "openinference.instrumentation.openai_agents:OpenAIAgentsInstrumentor"
OPENINFERENCE_LANGCHAIN = "openinference.instrumentation.langchain:LangChainInstrumentor"
OPENINFERENCE_OPENAI = "openinference.instrumentation.openai:OpenAIInstrumentor"
OPENLLMETRY_LANGCHAIN = "opentelemetry.instrumentation.langchain:LangchainInstrumentor"
OPENLLMETRY_OPENAI = "opentelemetry.instrumentation.openai:OpenAIInstrumentor"

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LENGTH_LIMIT = "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
OPT_IN = "OTEL_SEMCONV_STABILITY_OPT_IN"
ON_SPANS = {CAPTURE: "span_only"}
HIDE_TEXT = {"OPENINFERENCE_HIDE_INPUT_TEXT": "true", "OPENINFERENCE_HIDE_OUTPUT_TEXT": "true"}

EMITTERS = {
    "google-adk": Emitter(ADK, "adk-and-strands", variables={CAPTURE: "SPAN_ONLY"}),
    "google-adk-default": Emitter(ADK, "adk-and-strands"),
    "google-adk-legacy": Emitter(
        ADK, "adk-and-strands", variables={"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1"}
    ),
    "langfuse-langchain": Emitter(LANGCHAIN, "main", options={"langfuse": True}),
    "langfuse-openai": Emitter(LOOP, "main", options={"langfuse": True}),
    "openinference-capped": Emitter(
        LANGCHAIN, "main", [OPENINFERENCE_LANGCHAIN], {LENGTH_LIMIT: "60"}
    ),
    "openinference-hidden": Emitter(LOOP, "main", [OPENINFERENCE_OPENAI], HIDE_TEXT),
    "openinference-langchain": Emitter(LANGCHAIN, "main", [OPENINFERENCE_LANGCHAIN]),
    "openinference-openai": Emitter(LOOP, "main", [OPENINFERENCE_OPENAI]),
    "openinference-openai-agents": Emitter(AGENTS, "main", [OPENINFERENCE_AGENTS]),
    "openllmetry-langchain": Emitter(LANGCHAIN, "main", [OPENLLMETRY_LANGCHAIN]),
    "openllmetry-openai-flattened": Emitter(LOOP, "older-openai", [OPENLLMETRY_OPENAI]),
    "otel-capped": Emitter(LANGCHAIN, "main", [OTEL_LANGCHAIN], ON_SPANS | {LENGTH_LIMIT: "600"}),
    "otel-langchain": Emitter(LANGCHAIN, "main", [OTEL_LANGCHAIN], ON_SPANS),
    "otel-openai": Emitter(LOOP, "main", [OTEL_OPENAI], ON_SPANS),
    "otel-openai-agents": Emitter(AGENTS, "main", [OTEL_AGENTS, OTEL_OPENAI], ON_SPANS),
    "otel-openai-default": Emitter(LOOP, "main", [OTEL_OPENAI]),
    "otel-openai-events": Emitter(LOOP, "main", [OTEL_OPENAI], {CAPTURE: "event_only"}, logs=True),
    "otel-openai-v2-default": Emitter(LOOP, "older-openai", [OTEL_OPENAI_V2], logs=True),
    "otel-openai-v2-logs": Emitter(
        LOOP, "older-openai", [OTEL_OPENAI_V2], {CAPTURE: "true"}, logs=True
    ),
    "pydantic-ai": Emitter(PYDANTIC_AI, "main"),
    "pydantic-ai-no-content": Emitter(PYDANTIC_AI, "main", options={"include_content": False}),
    "pydantic-ai-v2": Emitter(PYDANTIC_AI, "main", options={"version": 2}),
    "strands": Emitter(STRANDS, "adk-and-strands"),
    "strands-latest-semconv": Emitter(
        STRANDS,
        "adk-and-strands",
        variables={OPT_IN: "gen_ai_latest_experimental,gen_ai_tool_definitions"},
    ),
    "strands-redacted": Emitter(
        STRANDS, "adk-and-strands", variables={OPT_IN: "gen_ai_unredacted_attributes="}
    ),
    "twice-openinference": Emitter(
        LANGCHAIN, "main", [OPENINFERENCE_LANGCHAIN, OPENINFERENCE_OPENAI]
    ),
    "twice-otel": Emitter(LANGCHAIN, "main", [OTEL_LANGCHAIN, OTEL_OPENAI], ON_SPANS),
    "vercel-ai": Emitter(VERCEL, "node"),
    "vercel-ai-legacy": Emitter(VERCEL, "node", options={"legacy": True}),
}
