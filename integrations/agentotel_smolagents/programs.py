"""A `CodeAgent`'s program that calls a function which does not exist."""

import builtins
import re
import sys
from typing import Any

from agentotel.integration import UNDEFINED_FUNCTION, ToolUse, start

_REFUSAL = re.compile(
    r"Code execution failed at line '(?P<statement>.*)' due to: InterpreterError: "
    r"Forbidden function evaluation: '(?P<name>\w+)'",
    re.DOTALL,
)


def record_undefined_call(agent: Any, error: Exception) -> None:
    """The interpreter stops before it reads the arguments, so the statement stands for them."""
    refusal = _REFUSAL.match(str(error))
    if refusal is None or _is_pythons(refusal["name"], agent.authorized_imports):
        return
    step = ToolUse(refusal["name"], {"code": refusal["statement"]}, unlisted=True).step()
    step.error = UNDEFINED_FUNCTION
    step.error_text = "The function is not defined."
    if live := start(step):
        live.end()


def _is_pythons(name: str, modules: list[str]) -> bool:
    """A forbidden builtin or a forgotten import is a slip in the program, and no invented tool."""
    loaded = [builtins, *filter(None, map(sys.modules.get, modules))]
    return any(name in vars(module) for module in loaded)
