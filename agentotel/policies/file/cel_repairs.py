"""Two places where the CEL library's answer is wrong for a policy.

Its `size()` counts a string's bytes, where CEL counts characters. And it refuses arithmetic on a
whole number and a fraction, though JSON does not tell 80 from 80.0 and an empty sum is neither.
The library lets us replace no built-in, so a condition is rewritten to call functions of ours.
"""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")
    | [bB]?(?P<quote>'''|\"\"\"|'|")(?:\\.|[^\\])*?(?P=quote)
    | 0[xX]\w+ | \d*\.?\d+(?:[eE][+-]?\d+)?[uU]? | \w+ | [<>=!]= | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
_LOOSER_THAN_ARITHMETIC = frozenset(", : ? || && == != < <= > >= in".split())
_BY_PRECEDENCE = (("+", "-"), ("*", "/", "%"))
_SIGNS = frozenset("+ - * / % !".split())
_INT_RANGE = range(-(2**63), 2**64)


def repaired(text: str) -> str:
    """Rewrites a condition that is known to compile."""
    tokens = [found[0] for found in _TOKEN.finditer(text) if not found[0].startswith("//")]
    for at, token in enumerate(tokens[:-1]):
        if token == "size" and tokens[at + 1] == "(":
            tokens[at] = "agentotel_size"
    return _group(iter(tokens))


def _group(tokens: Iterator[str]) -> str:
    """Rewrites the tokens up to a closing bracket, or to the end."""
    done: list[str] = []
    pending: list[str] = []
    for token in tokens:
        if token in ("(", "[", "{"):
            pending.append(token + _group(tokens))
        elif token in (")", "]", "}"):
            return " ".join([*done, _arithmetic(pending), token])
        elif token in _LOOSER_THAN_ARITHMETIC:
            done += [_arithmetic(pending), token]
            pending = []
        else:
            pending.append(token)
    return " ".join([*done, _arithmetic(pending)])


def _arithmetic(tokens: list[str], level: int = 0) -> str:
    """Turns `a + b` into `agentotel_calculate([a, '+', b])`."""
    if level == len(_BY_PRECEDENCE):
        return " ".join(tokens)
    parts: list[str] = []
    operand: list[str] = []
    for token in tokens:
        is_binary = operand and operand[-1] not in _SIGNS
        if token in _BY_PRECEDENCE[level] and is_binary:
            parts += [_arithmetic(operand, level + 1), f"'{token}'"]
            operand = []
        else:
            operand.append(token)
    last = _arithmetic(operand, level + 1)
    return f"agentotel_calculate([{', '.join([*parts, last])}])" if parts else last


def _divide(left: Any, right: Any) -> Any:
    """CEL rounds a quotient of whole numbers towards zero."""
    if type(left) is not int or type(right) is not int:
        return left / right
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _remainder(left: Any, right: Any) -> Any:
    return left - right * int(_divide(left, right))


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
}


def _calculate(parts: list[Any]) -> Any:
    value = parts[0]
    for sign, operand in zip(parts[1::2], parts[2::2], strict=True):
        # Python would also add booleans, and multiply a text.
        types = {type(value), type(operand)}
        if bool in types or (sign not in "+-" and not types <= {int, float}):
            raise TypeError(f"no such overload of {sign}")
        value = _OPERATORS[sign](value, operand)
        if type(value) is int and value not in _INT_RANGE:
            raise OverflowError("integer overflow")
    return value


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "agentotel_size": len,
    "agentotel_calculate": _calculate,
}
