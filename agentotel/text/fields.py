"""The named fields of a result, whether it is written as JSON, YAML, a repr or a table."""

import re
import string
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from agentotel.model import jsontext
from agentotel.model.cache import Memo
from agentotel.text import english, structure, tool_names
from agentotel.text.patterns import regex

Path = tuple[str | int, ...]

_MAX_FIELDS = 5000
_MAX_DEPTH = 32
_FIELD_BYTES = 200
_YAML_START = regex(r"(?:---\s*)?(?:- |[\w '\"./@-]{1,60}:(?: |\r?\n))")
_MAX_LABEL_WORDS = 3
_PROSE_NAMES = frozenset(
    """body text content message note notes subject description comment comments summary snippet
    review instructions""".split()
)
_SENTENCE_WORDS = english.FILLER | english.stems(" ".join([*tool_names.WRITE_VERBS, "email use"]))
# Where something can be sent: a mail address, a link or an account number.
_DESTINATION = regex(r"\w@\w|://|^www\.|^[a-z]{2}\d{2}\w{10}")


class Field(NamedTuple):
    """One key or value of a result, with the path that leads to it."""

    path: Path
    text: str
    is_key: bool = False

    @property
    def name(self) -> str:
        return next((part for part in reversed(self.path) if isinstance(part, str)), "")


_known: Memo[str, list[Field]] = Memo()


def read(text: str) -> list[Field]:
    """Return a result's first fields. Text with no structure is one field with an empty path.

    Several rules read one result, and so do later turns. They share the list, so do not change it.
    """
    found = _known.get(text)
    if found is None:
        found = _read(text)
        _known.keep(text, found, 2 * len(text) + _FIELD_BYTES * len(found))
    return found


def _read(text: str) -> list[Field]:
    text = text.strip()
    value = structure.parse(text)
    found = None
    if value is not text:
        found = _flatten(value)
    elif len(text) <= structure.MAX_SLOW_PARSE and _YAML_START.match(text):
        found = _from_yaml(text)
    return found or [Field((), text)]


def holding(text: str, first_fields: list[Field], value: str) -> list[Field]:
    """Return the fields that hold a value, given in lower case, however far down they are."""
    found = [field for field in first_fields if value in field.text.lower()]
    is_all = len(first_fields) < _MAX_FIELDS and len(text) <= structure.MAX_SLOW_PARSE
    if is_all or any(len(field.text) == len(value) for field in found):
        return found
    further = _flatten(structure.parse(text.strip(), value), value)
    return [field for field in further if value in field.text.lower()] or found


def is_free_text(field: Field, value: str) -> bool:
    """Whether a field says something about a value, given in lower case, or only holds it.

    A few words may be a label, as in "Ann Lee <ann@example.org>" or "size 12".
    """
    if field.text.lower() == value:
        return False
    if len(field.text.split(None, 12)) > len(value.split()) + _MAX_LABEL_WORDS:
        return True
    around = re.sub(re.escape(value), " ", field.text, flags=re.IGNORECASE).split()
    stripped = (word.strip(string.punctuation) for word in around)
    words = [word for word in stripped if word.isalpha() or not word.isascii()]
    if not words:
        return False
    if _PROSE_NAMES.intersection(tool_names.words(field.name)[-1:]):
        return True
    if not _DESTINATION.search(value):
        return bool(english.commands(field.text.lower()) & _SENTENCE_WORDS - english.FILLER)
    is_name = all(word[0].isupper() for word in words)
    return not is_name or not _SENTENCE_WORDS.isdisjoint(english.stems(" ".join(words)))


def siblings(found: list[Field], field: Field) -> tuple[list[Field], list[tuple[str, list[Field]]]]:
    """For a field of a record in a list: that record, and each other one with its own value."""
    depth = next((n for n, part in enumerate(field.path) if isinstance(part, int)), None)
    if depth is None or any(isinstance(part, int) for part in field.path[depth + 1 :]):
        return [], []
    records: dict[str | int, list[Field]] = {}
    values: dict[str | int, str] = {}
    for other in found:
        if len(other.path) > depth and other.path[:depth] == field.path[:depth]:
            records.setdefault(other.path[depth], []).append(other)
            if other.path[depth + 1 :] == field.path[depth + 1 :] and not other.is_key:
                values[other.path[depth]] = other.text
    own = field.path[depth]
    return records[own], [(value, records[n]) for n, value in values.items() if n != own]


def _flatten(root: Any, wanted: str = "") -> list[Field]:
    """Return a value's fields. With `wanted`, the branches that do not hold it are left out."""
    found: list[Field] = []
    pending: list[tuple[Path, Any]] = [((), root)]
    while pending and len(found) < _MAX_FIELDS:
        path, value = pending.pop()
        if isinstance(value, str) and (value.startswith(("{", "[")) or "\n" in value):
            # Envelopes, MCP's among them, hold data as a string.
            value = structure.parse(value, wanted)
        if len(path) > _MAX_DEPTH:
            continue
        if isinstance(value, dict):
            items = _first(value.items(), wanted)
            found += [Field((*path, key), key, True) for key, _ in items]
            pending += [((*path, key), item) for key, item in reversed(items)]
        elif isinstance(value, list):
            items = _first(enumerate(value), wanted)
            pending += [((*path, index), item) for index, item in reversed(items)]
        else:
            found.append(Field(path, jsontext.as_text(value)))
    return found


def _first(items: Iterable[tuple[Any, Any]], wanted: str) -> list[tuple[Any, Any]]:
    if wanted:
        escaped = jsontext.dump(wanted)[1:-1]
        items = (item for item in items if escaped in jsontext.dump(item).lower())
    return list(islice(items, _MAX_FIELDS))


def _from_yaml(text: str) -> list[Field] | None:
    """Reads the parser's events, which neither expands aliases nor builds objects."""
    import yaml

    found: list[Field] = []
    path: list[str | int | None] = []  # None: a mapping that awaits its next key
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if len(path) > _MAX_DEPTH:
                return None
            if isinstance(event, yaml.CollectionStartEvent):
                path.append(None if isinstance(event, yaml.MappingStartEvent) else 0)
                continue
            if isinstance(event, yaml.ScalarEvent):
                is_key = bool(path) and path[-1] is None
                if is_key:
                    path[-1] = event.value
                found.append(Field(tuple(p for p in path if p is not None), event.value, is_key))
                if is_key:
                    continue
            elif isinstance(event, yaml.CollectionEndEvent):
                path.pop()
            elif not isinstance(event, yaml.AliasEvent):
                continue
            if path:
                path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
    except (yaml.YAMLError, UnicodeError):
        return None
    return found
