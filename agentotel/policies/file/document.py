"""YAML as plain data that remembers its lines, and the mistakes found in it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml

Path = tuple[str | int, ...]

_MAX_VALUES = 100_000
_MAX_DEPTH = 16
_MAX_SHOWN = 20
_QUOTE = "quote a value that starts with `!`, `*`, `{`, `[` or a quote, or that holds `: `"


class Mistake(NamedTuple):
    line: int | None
    cause: str


class PolicyError(ValueError):
    """A policy cannot be used. The message has one line for each mistake."""

    def __init__(self, source: str, mistakes: Iterable[Mistake]) -> None:
        self.source = source
        self.mistakes = sorted(set(mistakes), key=lambda m: (m.line or 0, m.cause))
        super().__init__(source, self.mistakes)

    def __str__(self) -> str:
        lines = []
        for line, cause in self.mistakes[:_MAX_SHOWN]:
            lines.append(f"{self.source}:{line}: {cause}" if line else f"{self.source}: {cause}")
        if more := len(self.mistakes) - len(lines):
            lines.append(f"and {more} more")
        return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


class Document:
    """Every scalar stays text, so that `no` can be a word and `1.10` a revision."""

    def __init__(self, text: str | bytes, source: str) -> None:
        self._source = source
        self._lines: dict[Path, int] = {}
        self._mistakes: list[Mistake] = []
        try:
            self.data = self._plain(yaml.compose(text, yaml.BaseLoader), ())
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            cause = f"not YAML: {error.problem}"
            if error.context_mark:
                cause += f" {error.context} on line {error.context_mark.line + 1}"
            cause += "; indent with spaces" if "'\\t'" in str(error.problem) else f"; {_QUOTE}"
            self._mistakes.append(Mistake(mark.line + 1 if mark else None, cause))
        except yaml.reader.ReaderError as error:
            cause = f"not UTF-8 text: {error.reason} at position {error.position}"
            self._mistakes.append(Mistake(None, cause))
        except RecursionError:
            self._mistakes.append(Mistake(None, "it is nested too deeply"))
        self.raise_mistakes()

    def complain(self, path: Path, cause: str) -> None:
        while path and path not in self._lines:
            path = path[:-1]
        self._mistakes.append(Mistake(self._lines.get(path, 1), cause))

    def raise_mistakes(self) -> None:
        if self._mistakes:
            raise PolicyError(self._source, self._mistakes)

    def _plain(self, node: yaml.Node | None, path: Path) -> Any:
        if node is None:
            return {}
        self._lines.setdefault(path, node.start_mark.line + 1)
        if len(path) > _MAX_DEPTH or len(self._lines) > _MAX_VALUES:
            self.complain(path, f"a policy has at most {_MAX_VALUES:,} values, {_MAX_DEPTH} deep")
            self.raise_mistakes()
        # YAML takes the `!` of `!called("x")` for a tag, and would drop it from the value.
        if _starts_with_tag(node):
            self.complain(path, "YAML reads a leading `!` as a tag; put the value in quotes")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*path, n)) for n, item in enumerate(node.value)]
        return self._mapping(node, path) if isinstance(node, yaml.MappingNode) else node.value

    def _mapping(self, node: yaml.MappingNode, path: Path) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else "?"
            here = (*path, name)
            self._lines[here] = key.start_mark.line + 1
            item = self._plain(value, here)
            empty = item in ("", "~", "null") and value.style is None
            if name in own:
                self.complain(here, f"`{name}` is given twice")
            elif name == "<<" and isinstance(item, dict):
                merged = item
            elif not empty:
                own[name] = item
            elif path:
                self.complain(here, f"`{name}` has no value")
        return merged | own


def _starts_with_tag(node: yaml.Node) -> bool:
    mark = node.start_mark
    return isinstance(node, yaml.ScalarNode) and str(mark.buffer).startswith("!", mark.pointer)
