"""Names in a policy, whose letter case does not matter, and sets of tools made of them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence


def spelled(name: str, declared: Collection[str]) -> str:
    """Returns a name as it was declared, or unchanged if it was not."""
    if name in declared:
        return name
    return next((each for each in declared if each.lower() == name.lower()), name)


def is_among(name: str, names: Collection[str]) -> bool:
    return spelled(name, names) in names


class ToolSet:
    """Tools, written as names, patterns and families."""

    def __init__(self, entries: Iterable[str], families: Mapping[str, Sequence[str]]) -> None:
        self.entries: list[str] = []
        for entry in entries:
            if entry.startswith("$"):
                self.entries += families.get(spelled(entry[1:], families), ())
            else:
                self.entries.append(entry)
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
