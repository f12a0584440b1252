"""The API for integrations, ours and anyone else's."""

from agentotel.formats.fields import Json, first, pick, pick_objects
from agentotel.formats.messages import anthropic as anthropic_messages
from agentotel.formats.messages import bedrock as bedrock_messages
from agentotel.formats.messages import gemini as gemini_messages
from agentotel.formats.messages import langchain as langchain_messages
from agentotel.formats.messages import openai_responses as responses_items
from agentotel.formats.messages import react as react_messages
from agentotel.formats.messages import smolagents as smolagents_messages
from agentotel.formats.messages.blocks import tool_result
from agentotel.formats.messages.openai_chat import read_content as read_chat_content
from agentotel.formats.messages.openai_chat import read_message as read_chat_message
from agentotel.formats.messages.parts import finish_reason, read_tool, read_tools, tools_in
from agentotel.integration.agents import (
    agent_step,
    framework_model_step,
    reraise_denial,
    rewriting_chats,
    set_conversation,
)
from agentotel.integration.calls import (
    named_arguments,
    start_call,
    trace_async_generator,
    trace_calls,
    trace_streams,
)
from agentotel.integration.clients import trace_client
from agentotel.integration.endpoints import Assembler, Endpoint
from agentotel.integration.events import EventSplitter, TextRuns
from agentotel.integration.exchange import Exchange, record_provider_error
from agentotel.integration.model_calls import ModelCalls, request_step, start_exchange
from agentotel.integration.other_clients import ModelClasses, ModelTurn
from agentotel.integration.repeats import read_changed
from agentotel.integration.streams import Streams
from agentotel.integration.tools import ToolTracer, ToolUse, record_failure
from agentotel.model.cache import read_each_once, read_once, read_tools_once
from agentotel.model.errors import UNDEFINED_FUNCTION
from agentotel.model.faults import guard
from agentotel.model.jsontext import as_text
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.model.token_counts import add_uncounted_tokens, add_up, read_usage, reasoning_tokens
from agentotel.sdk.content.capture import record_input, record_output
from agentotel.sdk.declared import pauses
from agentotel.sdk.patching import Integration, Patches
from agentotel.sdk.runtime import is_on, start
from agentotel.sdk.tracing.enforcement import admit, is_enforced, tool_error
from agentotel.sdk.tracing.recorded_answer import RecordedAnswer
from agentotel.sdk.tracing.step import LiveStep, describe_failure, enclosing
from agentotel.sdk.tracing.wrappers import (
    Call,
    Inside,
    await_call,
    first_resumption,
    run_call,
    traced_async_generator,
    traced_generator,
)

__all__ = [
    "UNDEFINED_FUNCTION",
    "Assembler",
    "Call",
    "Endpoint",
    "EventSplitter",
    "Exchange",
    "Inside",
    "Integration",
    "Json",
    "LiveStep",
    "Message",
    "ModelCalls",
    "ModelClasses",
    "ModelTurn",
    "Patches",
    "RecordedAnswer",
    "Step",
    "StepKind",
    "Streams",
    "TextRuns",
    "ToolCall",
    "ToolSpec",
    "ToolTracer",
    "ToolUse",
    "add_uncounted_tokens",
    "add_up",
    "admit",
    "agent_step",
    "anthropic_messages",
    "as_text",
    "await_call",
    "bedrock_messages",
    "describe_failure",
    "enclosing",
    "finish_reason",
    "first",
    "first_resumption",
    "framework_model_step",
    "gemini_messages",
    "guard",
    "is_enforced",
    "is_on",
    "langchain_messages",
    "named_arguments",
    "pauses",
    "pick",
    "pick_objects",
    "react_messages",
    "read_changed",
    "read_chat_content",
    "read_chat_message",
    "read_each_once",
    "read_once",
    "read_tool",
    "read_tools",
    "read_tools_once",
    "read_usage",
    "reasoning_tokens",
    "record_failure",
    "record_input",
    "record_output",
    "record_provider_error",
    "request_step",
    "reraise_denial",
    "responses_items",
    "rewriting_chats",
    "run_call",
    "set_conversation",
    "smolagents_messages",
    "start",
    "start_call",
    "start_exchange",
    "tool_error",
    "tool_result",
    "tools_in",
    "trace_async_generator",
    "trace_calls",
    "trace_client",
    "trace_streams",
    "traced_async_generator",
    "traced_generator",
]
