"""Regular expressions that are compiled at their first use.

The rules have hundreds, and a short script needs few. Compiling them all would be a third of
the time that the rules take to load.
"""

import re
from typing import Any, cast

_defined: list["_LazyPattern"] = []


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags
        self._compiled: re.Pattern[str] | None = None

    def compile(self) -> re.Pattern[str]:
        self._compiled = self._compiled or re.compile(self.pattern, self._flags)
        return self._compiled

    def __getattr__(self, name: str) -> Any:
        """The compiled pattern's method is kept, so that later calls go straight to it."""
        member = vars(self)[name] = getattr(self.compile(), name)
        return member


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Stand in for `re.compile` at the top of a module. Use the result by its methods only."""
    _defined.append(lazy := _LazyPattern(pattern, flags))
    return cast("re.Pattern[str]", lazy)


def compile_all() -> None:
    for pattern in _defined:
        pattern.compile()
