"""CEL expressions, and the names that they can use."""

import logging
import re
import threading
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, Protocol

import cel
from cel.stdlib import STDLIB_FUNCTIONS

from agentotel.model.run import UncheckedReason
from agentotel.policies.file import cel_repairs
from agentotel.text.suggestions import unknown

VARIABLES = ("args", "tool", "agent", "phase", "request", "said", "attributes", "trusted", "answer")
HISTORY_FUNCTIONS = ("called", "calls", "result", "results")
_LIBRARY: dict[str, Callable[..., Any]] = {**STDLIB_FUNCTIONS, "sum": sum}
_NATIVE_FUNCTIONS = """size contains startsWith endsWith matches string int uint double bytes dyn
    type duration timestamp getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear
    getHours getMinutes getSeconds getMilliseconds has all exists exists_one existsOne map filter
    value hasValue orValue""".split()
_TYPES = "int uint double bool string bytes list map null_type".split()
_NAMESPACES = {name.partition(".")[0] for name in _LIBRARY if "." in name}
_FUNCTIONS = [*HISTORY_FUNCTIONS, *_NATIVE_FUNCTIONS, *(n.rpartition(".")[2] for n in _LIBRARY)]
MACRO = "all|exists|exists_one|existsOne|map|filter"
BINDING = re.compile(rf"(\.\s*(?:{MACRO})\s*\()\s*(\w+)\s*,")
STRING = r"""(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')"""
_HISTORY_CALL = re.compile(rf"\b(?:{'|'.join(HISTORY_FUNCTIONS)})\s*\(")
_TOOL = re.compile(rf"{_HISTORY_CALL.pattern}\s*{STRING}\s*[,)]")
_ARGUMENT = re.compile(r"(?<![\w.])args\.(\w+)\b(?!\s*\()")
_PATTERN = re.compile(rf"\.matches\(\s*r?{STRING}\s*\)")
_SYNTAX = re.compile(r"ERROR: <input>:\d+:(\d+): (?:Syntax error: )?(.*?)(?: expecting .*)?$", re.M)


class Unknown(Exception):
    """A rule lacks what it needs to decide."""

    def __init__(self, why: UncheckedReason) -> None:
        self.why = why


class Scope(Protocol):
    def variable(self, name: str) -> Any: ...
    def function(self, name: str, *arguments: Any) -> Any: ...


class Condition:
    def __init__(self, text: str) -> None:
        """Raises `ValueError` with the cause."""
        self.text = text
        try:
            cel.compile(text)  # A mistake is reported in the text as it was written.
            self.program = cel.compile(cel_repairs.repaired(text))
        except ValueError as error:
            found = _SYNTAX.search(str(error))
            cause = f"{found[2]} at column {found[1]}" if found else "it cannot be parsed"
            words = re.search(r"\b(?:and|or|not)\b|(?<![=!<>])=(?!=)", re.sub(STRING, "", text))
            hint = "; CEL writes `&&`, `||`, `!` and `==`" if words else ""
            raise ValueError(f"not CEL: {cause}{hint}") from None
        self.variables = set(self.program.variables()) - {name for _, name in BINDING.findall(text)}
        self.functions = {name for name in self.program.functions() if name[0].isalpha()}
        self.is_plain = self.variables <= {"args"} and self.functions <= set(_NATIVE_FUNCTIONS)
        """It needs only the arguments, and so runs without a call back into Python."""
        self.arguments: list[str] = _ARGUMENT.findall(text)
        self.tools: list[str] = [double or single for double, single in _TOOL.findall(text)]
        """The tools whose calls it asks about."""
        self.names_its_tools = len(self.tools) == len(_HISTORY_CALL.findall(text))

    def mistakes(self, defined: Collection[str]) -> Iterator[str]:
        for name in self.variables - {*VARIABLES, *defined, *_TYPES, *_NAMESPACES}:
            yield unknown("variable", name, [*VARIABLES, *defined])
        for name in self.functions - {*_FUNCTIONS, *_LIBRARY, *cel_repairs.FUNCTIONS}:
            yield unknown("function", name, _FUNCTIONS)
        for pattern in _PATTERN.finditer(self.text):
            try:
                cel.evaluate(f'""{pattern[0]}')
            except RuntimeError as error:
                cause = str(error).rpartition("error: ")[2].partition(".")[0]
                yield f"not a regular expression: {cause}"


class _Current(threading.local):
    scope: Scope | None = None


_current = _Current()
# The library logs a function's exception, whose text may quote an argument.
logging.getLogger("cel").addFilter(lambda _: _current.scope is None)


def _variable(name: str) -> Any:
    return _current.scope.variable(name) if _current.scope else None


def _function(name: str, *arguments: Any) -> Any:
    return _current.scope.function(name, *arguments) if _current.scope else None


class Evaluator(threading.local):
    """A context takes longer to build than a condition to run, so each thread keeps one."""

    def __init__(self, used: Collection[str]) -> None:
        functions = {name: f for name, f in _LIBRARY.items() if name.rpartition(".")[2] in used}
        functions |= {name: partial(_function, name) for name in HISTORY_FUNCTIONS if name in used}
        self._context = cel.Context(functions=functions | cel_repairs.FUNCTIONS)
        self._context.set_variable_resolver(_variable)

    def value(self, condition: Condition, scope: Scope) -> Any:
        outer, _current.scope = _current.scope, scope
        try:
            return condition.program.execute(self._context)
        except Exception:
            raise Unknown(UncheckedReason.CONDITION) from None
        finally:
            _current.scope = outer
