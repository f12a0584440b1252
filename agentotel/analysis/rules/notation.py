"""Reads a run that is written one event to a line, as the rules' examples are."""

import ast
import re
from dataclasses import replace
from typing import Any

from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind

HEADING = "Example (fails with the - lines, is healthy with the + lines):"
LINES = {
    "system: TEXT": "The system prompt.",
    "user: TEXT": "The user's message.",
    "agent: TEXT": "The agent's reply. With several agents, write `agent NAME: TEXT`.",
    "call: tool(key=VALUE) -> RESULT": "A tool call, with its result if it got one.",
    "tools: tool(key, optional=None), ...": "The offered tools. Without it, all that are called.",
    "declare: tool(requires=[...])": "A tool's `requires`, `returns` or `effect`.",
    "withheld: tool, ...": "Tools that are in the catalogue, but not on the shortlist.",
    "plan: STEP; ...": "A recorded plan.",
    "denied: check(key=VALUE)": "A policy check that denied.",
    "trim:": "The application drops the calls so far from the model's history.",
    "cut off: TEXT": "A reply that stopped at the token limit.",
    "model error: TEXT": "A model call that failed.",
    "exception: TYPE": "The exception with which the run ends.",
    "silence:": "The run never ends.",
}
_DECLARED = {"requires": list, "returns": dict}
_ARROW = re.compile(r"(?<=\))\s*->\s*")


class NotationError(ValueError):
    """A line is not in the notation. The message names the line."""


def read(text: str) -> list[Step]:
    """Return the run's steps in order, with its root last. A `message_index` is a line number."""
    run = _Run()
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        try:
            if line.strip():
                run.line = number
                run.read_line(line)
        except ValueError as error:
            raise NotationError(f"line {number} ({line.strip()}): {error}") from None
    return run.finish()


def examples(rule: type) -> tuple[str, str]:
    """Return the failing and the healthy run that end a rule's docstring."""
    lines = [line.strip() for line in (rule.__doc__ or "").partition(HEADING)[2].splitlines()]
    failing = [line.removeprefix("- ") for line in lines if line and not line.startswith("+ ")]
    healthy = [line.removeprefix("+ ") for line in lines if line and not line.startswith("- ")]
    return "\n".join(failing), "\n".join(healthy)


class _Run:
    """The run that the lines so far describe."""

    def __init__(self) -> None:
        self.line = 0
        self.root = Step(StepKind.AGENT, "example", "example", "root")
        self.steps: list[Step] = []
        self.messages: list[Message] = []
        self.listed: dict[str, ToolSpec] = {}
        self.called: dict[str, list[str]] = {}

    def read_line(self, line: str) -> None:
        label, colon, text = (part.strip() for part in line.partition(":"))
        if not colon:
            raise ValueError("a line starts with a label and a colon, such as `user:`")
        match label.lower().split():
            case ["system" | "user" as role]:
                self.messages.append(Message(role, text))
            case ["agent", *name]:
                self.reply(Message("assistant", text, name=" ".join(name)))
            case ["call"]:
                self.call(text)
            case ["tools"]:
                for node in _calls(text):
                    required = [ast.unparse(argument) for argument in node.args]
                    optional = [keyword.arg for keyword in node.keywords]
                    self.listed[node.func.id] = _tool(node.func.id, required, optional)
            case ["declare"]:
                self.declare(*_call(text))
            case ["withheld"]:
                catalogue = [*self.listed, *text.replace(",", " ").split()]
                self.add(StepKind.REASONING, "tools", shortlist=[*self.listed], catalogue=catalogue)
            case ["plan"]:
                self.add(StepKind.REASONING, "plan", plan=[s.strip() for s in text.split(";")])
            case ["denied"]:
                check, arguments = _call(text)
                checked = jsontext.as_text(arguments)
                self.add(StepKind.POLICY_CHECK, check, input=checked, allowed=False)
            case ["trim"]:
                self.messages = [m for m in self.messages if not m.tool_calls and m.role != "tool"]
            case ["cut", "off"]:
                self.reply(Message("assistant", text)).finish_reason = "length"
            case ["model", "error"]:
                self.chat(error="error", error_text=text)
            case ["exception"]:
                self.root.error = text or "Exception"
            case ["silence"]:
                self.root.interruption = "idle"
            case _:
                labels = ", ".join(form.partition(":")[0] + ":" for form in LINES)
                raise ValueError(f"a line starts with one of {labels}")

    def add(self, kind: StepKind, name: str, **fields: Any) -> Step:
        number = len(self.steps) + 1
        step = Step(kind, name, "example", str(number), "root", number, number, self.line, **fields)
        self.steps.append(step)
        return step

    def chat(self, **fields: Any) -> Step:
        history = list(self.messages)
        return self.add(StepKind.MODEL, "model", operation="chat", input_messages=history, **fields)

    def reply(self, message: Message) -> Step:
        step = self.chat(reply=message, agent=message.name or None)
        self.messages.append(message)
        return step

    def call(self, text: str) -> None:
        request, *results = _ARROW.split(text, maxsplit=1)
        name, arguments = _call(request)
        call = ToolCall.of(f"call_{self.line}", name, arguments)
        self.called.setdefault(name, []).extend(arguments)
        self.reply(Message("assistant", tool_calls=(call,)))
        if results:
            result = results[0]
            self.add(StepKind.TOOL, name, call_id=call.id, input=call.arguments, output=result)
            self.messages.append(Message("tool", result, call_id=call.id))

    def declare(self, name: str, facts: dict[str, Any]) -> None:
        if name not in self.listed:
            raise ValueError(f"list {name} in a `tools:` line first")
        for fact, value in facts.items():
            is_effect = fact == "effect" and value in ("read", "write")
            if not is_effect and not isinstance(value, _DECLARED.get(fact, ())):
                raise ValueError("a tool declares requires=[...], returns={...} or effect='read'")
        self.listed[name] = replace(self.listed[name], **facts)

    def finish(self) -> list[Step]:
        called = [_tool(name, [], arguments) for name, arguments in self.called.items()]
        offered = list(self.listed.values()) or called
        for step in self.steps:
            if step.is_chat:
                step.tools = offered or None
        self.root.end = len(self.steps) + 1
        self.root.message_index = self.line
        return [*self.steps, self.root]


def _calls(text: str) -> list[Any]:
    """Parse `a(...), b(...)` as Python, which is never run."""
    try:
        nodes = ast.parse(f"[{text}]", mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"write a tool as name(...): {error.msg}") from None
    calls = getattr(nodes, "elts", [nodes])
    if not all(isinstance(c, ast.Call) and isinstance(c.func, ast.Name) for c in calls):
        raise ValueError("write a tool as name(...)")
    return calls


def _call(text: str) -> tuple[str, dict[str, Any]]:
    """Return the name and the arguments of `name(key=VALUE)`."""
    calls = _calls(text)
    if len(calls) != 1 or calls[0].args:
        raise ValueError("write one call, as name(key=VALUE)")
    try:
        return calls[0].func.id, {k.arg: ast.literal_eval(k.value) for k in calls[0].keywords}
    except (ValueError, TypeError):
        raise ValueError("a value is a Python literal, so put text in quotes") from None


def _tool(name: str, required: list[str], optional: list[str]) -> ToolSpec:
    properties: dict[str, Any] = {key: {} for key in required + optional}
    return ToolSpec(name, parameters={"properties": properties, "required": required})
