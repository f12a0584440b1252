"""Which fields of spans, events and log records are content, in every dialect.

A span's status message is content too, except on a finding span.
"""

import re
from functools import lru_cache

from agentotel.formats.spans.steps import TEXT_CONTENT
from agentotel.model import attributes as names

# Each entry also covers the keys below it, as `llm.input_messages.0.message.content`.
_CONTENT = {
    "agentotel": (
        *(attribute for table in TEXT_CONTENT.values() for attribute in table.values()),
        names.TOOL_DEFINITION,
        names.PLAN,
        names.CONTENT_LENGTH,
        names.EARLIER_SPAN,
        names.EARLIER_MESSAGES,
        names.EARLIER_TOOLS,
        names.FINDING_EVIDENCE,
    ),
    "OpenTelemetry": """
        gen_ai.input gen_ai.output.messages gen_ai.system_instructions gen_ai.tool.definitions
        gen_ai.tool.description gen_ai.agent.description gen_ai.prompt gen_ai.completion
        gen_ai.event.content gen_ai.evaluation.explanation gen_ai.memory.records
        gen_ai.memory.query exception.message exception.stacktrace error.message
        """.split(),
    "OpenInference": """
        input.value output.value input.images output.images metadata llm.input_messages
        llm.output_messages llm.prompts llm.choices llm.prompt_template llm.function_call
        llm.invocation_parameters llm.tools tool.description tool.parameters tool.json_schema
        tool_call.function.arguments retrieval.documents reranker.query reranker.input_documents
        reranker.output_documents embedding.embeddings embedding.text embedding.vector
        embedding.invocation_parameters document audio image
        """.split(),
    "OpenLLMetry": """
        traceloop.entity.input traceloop.entity.output traceloop.association.properties
        traceloop.prompt.template traceloop.prompt.template_variables gen_ai.task.input
        gen_ai.task.output llm.request.functions gen_ai.request.structured_output_schema
        gen_ai.guardrail.input gen_ai.guardrail.output mcp.request.argument mcp.response.value
        db.query.result db.query.embeddings
        """.split(),
    "Langfuse": """
        langfuse.observation.input langfuse.observation.output langfuse.observation.metadata
        langfuse.observation.status_message langfuse.observation.model.parameters
        langfuse.trace.input langfuse.trace.output langfuse.trace.metadata
        langfuse.experiment.item.expected_output langfuse.experiment.item.metadata
        """.split(),
    "Vercel AI": """
        ai.prompt ai.response.text ai.response.reasoning ai.response.toolCalls ai.response.object
        ai.response.files ai.response.providerMetadata ai.result ai.toolCall.args ai.toolCall.input
        ai.toolCall.result ai.toolCall.output ai.value ai.values ai.embedding ai.embeddings
        ai.documents ai.schema ai.request.headers ai.telemetry.metadata ai.settings.context
        """.split(),
    "pydantic-ai": """
        pydantic_ai.all_messages pydantic_ai.instructions pydantic_ai.tool.deferral.metadata
        all_messages_events events final_result model_request_parameters tool_arguments
        tool_response logfire.msg request_data response_data
        """.split(),
    "Strands": "system_prompt gen_ai.tool.json_schema tool.result".split(),
    "Google ADK": """
        gcp.vertex.agent.llm_request gcp.vertex.agent.llm_response gcp.vertex.agent.tool_call_args
        gcp.vertex.agent.tool_response gcp.vertex.agent.data
        """.split(),
}
_KEYS = "|".join(re.escape(key) for keys in _CONTENT.values() for key in keys)
_IS_CONTENT = re.compile(rf"(?:{_KEYS})(?:\.|\Z)")
_STRUCTURE = re.compile(
    r"(?:role|id|index|finish_reason|event\.name|error\.type|server\.\w+|gen_ai\.[\w.]+)\Z"
)


@lru_cache(4096)
def is_content(key: str, event: str = "") -> bool:
    """Whether an attribute is content: of a span, or of the event or log record named `event`."""
    if _IS_CONTENT.match(key):
        return True
    return carries_messages(event) and not _STRUCTURE.match(key)


def carries_messages(event: str) -> bool:
    """Whether a span event or log record of this name is a model's. Its body is content."""
    return event.startswith(("gen_ai.", "llm.", "memory."))
