"""Traces smolagents' `ToolCallingAgent` and `CodeAgent`, and the tools that they run."""

from collections.abc import Generator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from agentotel.integration import (
    Call,
    Integration,
    Message,
    ModelClasses,
    Patches,
    Step,
    ToolCall,
    ToolTracer,
    ToolUse,
    agent_step,
    guard,
    read_changed,
    read_chat_content,
    read_tool,
    record_output,
    reraise_denial,
    rewriting_chats,
    smolagents_messages,
    start_call,
    traced_generator,
)
from agentotel_smolagents import models, programs

_AGENTS = "smolagents.agents"
_TEXTS = ("system_prompt", "task", "model_output", "observations")


def _apply(patches: Patches) -> None:
    classes = ModelClasses(patches, generate=models.generate, generate_stream=models.stream)
    patches.wrap(_AGENTS, "MultiStepAgent._run_stream", partial(_run, classes))
    patches.wrap(_AGENTS, "MultiStepAgent._generate_planning_step", _plan)
    patches.wrap(_AGENTS, "MultiStepAgent.provide_final_answer", _answer_at_step_limit)
    patches.wrap(_AGENTS, "ToolCallingAgent._step_stream", partial(_step, _read_calling_chat))
    patches.wrap(_AGENTS, "CodeAgent._step_stream", partial(_step, _read_code_chat))
    patches.wrap("smolagents.tools", "Tool.__call__", ToolTracer(_describe_tool).run)


class _AgentRun(Call):
    def yielded(self, item: Any) -> None:
        if type(item).__name__ == "FinalAnswerStep":
            record_output(self.step, item.output)
            self.live.end()  # The reader of a stream may stop here.


def _run(classes: ModelClasses, wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    """`run` reads this generator, or returns it to an application that asks for a stream."""

    def begin(*_: Any, **__: Any) -> Call | None:
        classes.watch(agent.model)
        name = agent.name or type(agent).__name__
        call = start_call(lambda: agent_step(name, agent.task, uses_model=True))
        return _AgentRun(call.live) if call else None

    return traced_generator(wrapped, begin)(*args, **kwargs)


def _step(rewrite: Any, wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Generator[Any]:
    try:
        with rewriting_chats(partial(rewrite, agent)):
            yield from wrapped(*args, **kwargs)
    except Exception as error:
        reraise_denial(error)
        with guard:
            programs.record_undefined_call(agent, error)
        raise


def _plan(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Generator[Any]:
    return _step(_read_planning_chat, wrapped, agent, args, kwargs)


def _answer_at_step_limit(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    with rewriting_chats(partial(_read_memory, agent)):
        return wrapped(*args, **kwargs)


def _read_memory(agent: Any, step: Step) -> None:
    """The request itself gives results the user's role, and merges neighbouring messages."""
    memory = agent.memory.system_prompt, *agent.memory.steps
    step.input_messages = list(chain(*read_changed(memory, _fields_of, _read_remembered)))


def _fields_of(remembered: Any) -> list[Any]:
    """Callbacks may edit the memory, as when they remove old screenshots."""
    fields = vars(remembered)
    images = fields.get("observations_images") or fields.get("task_images") or ()
    calls = list(map(vars, fields.get("tool_calls") or ()))
    return [len(images), calls, str(fields.get("error")), *map(fields.get, _TEXTS)]


def _read_remembered(remembered: Any) -> list[Message]:
    if type(remembered).__name__ == "PlanningStep":
        return []  # A plan is the model's own text, so it is no source.
    messages = []
    for message in remembered.to_messages():
        text, media = read_chat_content(message.content)
        messages.append(Message(message.role.value, text, media=media))
    return smolagents_messages.read_history(messages)


def _read_planning_chat(_: Any, step: Step) -> None:
    """Planning is a conversation of its own, and the next action's call shows the memory."""
    if step.input_messages and len(step.input_messages) > 1:
        step.input_messages = step.input_messages[:1]


def _read_calling_chat(agent: Any, step: Step) -> None:
    _read_memory(agent, step)
    reply = step.reply
    if reply is None:
        return
    if not reply.tool_calls:
        from smolagents import ChatMessage

        with suppress(Exception):  # The agent asks the model again.
            parsed = agent.model.parse_tool_calls(ChatMessage("assistant", reply.text))
            functions = [call.function for call in parsed.tool_calls]
            calls = tuple(ToolCall.of("", call.name, call.arguments) for call in functions)
            reply = reply._replace(tool_calls=calls)
    step.reply = smolagents_messages.read_reply(reply)


def _read_code_chat(agent: Any, step: Step) -> None:
    _read_memory(agent, step)
    step.tools = [
        read_tool({"name": name, "description": tool.description, "parameters": _schema(tool)})
        for name, tool in (agent.tools | agent.managed_agents).items()
    ]
    smolagents_messages.mark_as_code(step)
    if type(agent.python_executor).__module__ == "smolagents.remote_executors":
        step.remote_history = True  # The tools run in a sandbox, where we cannot see them.


def _schema(tool: Any) -> dict[str, Any]:
    """Types are left out, since code may pass any Python object."""
    properties = {
        name: {"description": about["description"]} for name, about in tool.inputs.items()
    }
    required = [name for name, about in tool.inputs.items() if not about.get("nullable")]
    return {"type": "object", "properties": properties, "required": required}


def _describe_tool(tool: Any, /, *args: Any, **kwargs: Any) -> ToolUse | None:
    if tool.name == smolagents_messages.FINAL_ANSWER:
        return None
    kwargs.pop("sanitize_inputs_outputs", None)
    arguments = dict(zip(tool.inputs, args, strict=False)) | kwargs
    is_lone_dict = len(args) == 1 and not kwargs and isinstance(args[0], dict)
    if is_lone_dict and args[0].keys() <= tool.inputs.keys():
        arguments = args[0]
    return ToolUse(tool.name, arguments, tool.description, _schema(tool), tool.forward)


integration = Integration(
    "smolagents", "smolagents", "1.22", "2", _apply, traces="agents and tools", policy="enforced"
)
