"""How today's result differs from the recorded one."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import islice, zip_longest
from typing import Any

from agentotel.evaluation.replay.result import Difference, Outcome
from agentotel.model import jsontext

MAX_DIFFERENCES = 1000
CUT = "…"
_MAX_DEPTH = 64
_MAX_REPR = 2**20
_ABSENT = object()
_INDEX = re.compile(r"\[\d+\]")
# What the SDK records in place of a credential, of media and of an object that is not data.
_STAND_IN = re.compile(r'\[masked\]|\[[\w.+-]+/[\w.+-]+, \d+ bytes\]|"<[A-Z_]\w*>"')


def has_stand_in(text: str) -> bool:
    return _STAND_IN.search(text) is not None


def between(was: Outcome, now: Outcome, failed: bool, ignored: Collection[str]) -> list[Difference]:
    """`failed` says that the recorded call did, whether it raised or not."""
    if was == now:
        return []
    if was.raised or now.raised:
        # Frameworks put their own words around an error's.
        if failed and (now.text in was.text or was.text in now.text):
            return []
        return [Difference("", _whole(was), _whole(now))]
    old, new = _value(was.text), _value(now.text)
    if isinstance(old, dict) and old.keys() == {"result"} and not isinstance(new, dict):
        old = old["result"]  # How some frameworks wrap what is no object.
    return list(islice(_walk(old, new, "", ignored, 0), MAX_DIFFERENCES))


def is_damaged(was: Outcome, now: Outcome, partial: bool) -> bool:
    """Whether the recording was cut or rewritten, in places that cannot be told."""
    if partial and (CUT in was.text or CUT in now.text or not has_stand_in(was.text)):
        return True
    broken = was.text.startswith(('{"', '[{"', '["')) and isinstance(_value(was.text), str)
    return broken and not (was.raised or now.raised) and not was.text.rstrip().endswith(("}", "]"))


def _whole(outcome: Outcome) -> str:
    return jsontext.dump({"raised": outcome.text} if outcome.raised else _value(outcome.text))


def _value(text: str) -> Any:
    """An application may give the model JSON, JSON in a string, or `str()` of its result."""
    value = jsontext.parse(text)
    if isinstance(value, str) and value is not text:
        return _value(value)
    if value is not text:
        return value
    text = text.strip()
    if len(text) <= _MAX_REPR and text.startswith(("{", "[", "(", "None", "True", "False")):
        try:
            with warnings.catch_warnings(action="ignore"):
                return jsontext.parse(jsontext.dump(ast.literal_eval(text)))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
    return text


def _walk(
    was: Any, now: Any, path: str, ignored: Collection[str], depth: int
) -> Iterator[Difference]:
    bare = _INDEX.sub("", path).lstrip(".") if ignored else ""
    if bare and any(fnmatchcase(f".{bare}", f"*.{pattern}") for pattern in ignored):
        return
    if isinstance(was, dict) and isinstance(now, dict) and depth < _MAX_DEPTH:
        for key in was | now:
            pair = was.get(key, _ABSENT), now.get(key, _ABSENT)
            yield from _walk(*pair, f"{path}.{key}" if path else key, ignored, depth + 1)
    elif isinstance(was, list) and isinstance(now, list) and depth < _MAX_DEPTH:
        for index, pair in enumerate(zip_longest(was, now, fillvalue=_ABSENT)):
            yield from _walk(*pair, f"{path}[{index}]", ignored, depth + 1)
    elif was != now or isinstance(was, bool) != isinstance(now, bool):
        old, new = (None if value is _ABSENT else jsontext.dump(value) for value in (was, now))
        # What stands in for a secret equals nothing, and today's secret must not be shown.
        if not (isinstance(was, str) and old and new and has_stand_in(old)):
            yield Difference(path, old, new)
