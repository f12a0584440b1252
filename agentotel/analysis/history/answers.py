"""Answers that come as data: in the arguments of a tool call, or as a reply in JSON."""

from collections.abc import Iterator
from typing import Any

from agentotel.analysis.history.calls import Call
from agentotel.model import jsontext
from agentotel.text import tool_names

_ANSWER_WORDS = frozenset(
    "answer result response output respond finish done completion complete".split()
)
# These may stand beside one of those in a name, as in `set_model_response`.
_NEUTRAL_WORDS = frozenset(
    "final structured json model task attempt submit set give provide return to user tool".split()
)
_OUTCOME_WORDS = frozenset("success successful succeeded ok done complete completed".split())
_MAX_DEPTH = 8


def carries_answer(call: Call, returned: str | None) -> bool:
    """Whether a call that ends a turn is the answer. `returned` is the agent's own result."""
    if call.failed or call.unknown:
        return False
    words = tool_names.words(call.name)
    if tool_names.is_final_answer(call.name):
        return True
    if _ANSWER_WORDS.intersection(words) and (_ANSWER_WORDS | _NEUTRAL_WORDS).issuperset(words):
        return True
    if call.arguments and call.arguments == jsontext.parse(returned):
        return not (call.execution and call.writes)
    # Libraries take structured output through a tool that is named after its class, and never run.
    is_class_name = len(words) > 1 and call.name[0].isupper() and "_" not in call.name
    return is_class_name and not call.done and call.effect is None


def in_words(text: str) -> str:
    """Returns the fields of a JSON answer as lines of text, and any other answer as it is."""
    data = jsontext.parse(text) if text.lstrip().startswith("{") else None
    if not isinstance(data, dict):
        return text
    return "\n".join(_lines("", data, 0)) or text


def _lines(key: str, value: Any, depth: int) -> Iterator[str]:
    if depth > _MAX_DEPTH:
        yield jsontext.dump(value)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _lines(name, item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(key, item, depth + 1)
    elif isinstance(value, bool):
        if _OUTCOME_WORDS.intersection(tool_names.words(key)[-1:]):
            yield _outcome(succeeded=value)
    elif isinstance(value, str) and value.lower() in _OUTCOME_WORDS:
        yield _outcome(succeeded=True)
    elif isinstance(value, str) and value:
        yield value
    elif isinstance(value, int | float) and not 0 < value < 1:  # A fraction is the model's score.
        yield f"{key}: {value}"


def _outcome(succeeded: bool) -> str:
    if succeeded:
        return "It has been completed successfully."
    return "It could not be completed."
