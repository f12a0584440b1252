"""Sets of tools, written as names, patterns and families. Letter case does not matter."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence


class ToolSet:
    def __init__(self, entries: Iterable[str], families: Mapping[str, Sequence[str]]) -> None:
        self.entries = [
            member
            for entry in entries
            for member in (families.get(entry[1:], ()) if entry.startswith("$") else [entry])
        ]
        self.names = dict.fromkeys(entry.lower() for entry in self.entries if "*" not in entry)
        patterns = [re.escape(e.lower()).replace(r"\*", ".*") for e in self.entries if "*" in e]
        self._pattern = re.compile("|".join(patterns), re.DOTALL) if patterns else None
        self.sole = next(iter(self.names)) if len(self.names) == 1 and not patterns else None
        """The name, if the set is of one tool, as most are."""

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __contains__(self, name: str) -> bool:
        name = name[:256].lower()
        return name in self.names or bool(self._pattern and self._pattern.fullmatch(name))

    def among(self, lowered: Collection[str]) -> list[str]:
        if self._pattern is None:
            return [name for name in self.names if name in lowered]
        return [name for name in list(lowered) if name in self]

    def __str__(self) -> str:
        return " or ".join(f"`{entry}`" for entry in self.entries) or "no tool"
