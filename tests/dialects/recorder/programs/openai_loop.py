"""This program runs the agent as a hand-written loop on the OpenAI client."""

import json

import jsonschema
import shop
import telemetry
from openai import OpenAI
from openai.lib.streaming.chat import ChatCompletionStreamState
from opentelemetry import trace
from pydantic import TypeAdapter

job = telemetry.start()
tools = {tool.__name__: tool for tool in shop.TOOLS}
schemas = {name: TypeAdapter(tool).json_schema() for name, tool in tools.items()}
definitions = [
    {
        "type": "function",
        "function": {"name": name, "description": tool.__doc__, "parameters": schemas[name]},
    }
    for name, tool in tools.items()
]
if job.options.get("langfuse"):
    import langfuse.openai  # Importing it instruments the client.

    tools = {name: langfuse.observe(tool, as_type="tool") for name, tool in tools.items()}
client = OpenAI()


def ask(messages):
    request = {"model": job.model, "messages": messages, "tools": definitions}
    if not job.stream:
        return client.chat.completions.create(**request).choices[0].message
    state = ChatCompletionStreamState()
    usage = {"include_usage": True}
    for chunk in client.chat.completions.create(**request, stream=True, stream_options=usage):
        state.handle_chunk(chunk)
    return state.get_final_completion().choices[0].message


def run_tool(function):
    if function.name not in tools:
        raise LookupError(f"no such tool {function.name}")
    arguments = json.loads(function.arguments)
    try:
        jsonschema.validate(arguments, schemas[function.name])
    except jsonschema.ValidationError as error:
        raise ValueError(error.message) from error
    result = tools[function.name](**arguments)
    if isinstance(result, str):
        return result
    return json.dumps(result)


def result_of(call):
    try:
        return run_tool(call.function)
    except Exception as error:
        if not job.handle_errors:
            raise
        return f"Tool error: {error}"


def as_history(call):
    function = {"name": call.function.name, "arguments": call.function.arguments}
    return {"id": call.id, "type": "function", "function": function}


with trace.get_tracer("support-app").start_as_current_span("handle_ticket"):
    messages = [
        {"role": "system", "content": job.instructions},
        {"role": "user", "content": job.question},
    ]
    while calls := ask(messages).tool_calls:
        messages.append({"role": "assistant", "tool_calls": [as_history(call) for call in calls]})
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result_of(call)})
