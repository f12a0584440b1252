"""Reads the exit status of a command from what a shell tool returned."""

import re

from agentotel.text.patterns import regex

# Shells state the exit status on the first or the last line.
_EXIT_LINE = regex(
    r"[\[(<]?(?:(?:the )?(?:command|process) (?:\w+ ){1,2}with )?"
    r"(?:exit[ _]?(?:code|status)|return[ _]?code|code(?<=with code))[>:= ]+(-?\d{1,3})"
    r"(?:</\w+>|[\]).]*)",
    re.IGNORECASE,
)
_EXIT_FIELD = regex(r"""(?<!\\)["'](?:exit_?(?:[cC]ode|status)|returncode)["']: ?(\d+)""")
_TAG = regex(r"</?\w+>")
# `grep`, `test` and `diff` answer "no" with status 1, and print nothing, a count or a difference.
_ANSWER_NO = regex(r"0?$|diff |--- |\d+(?:,\d+)?[acd]\d|[<>] |Files .* differ|Only in ")


def read(result: str) -> int | None:
    """Return the status that stands at either end of a result, which may be a long one."""
    if result.startswith("{"):
        stated = _EXIT_FIELD.search(result[:100]) or _EXIT_FIELD.search(result[-100:])
    else:
        first_line = result[:80].partition("\n")[0].strip()
        last_line = result[-80:].rstrip().rpartition("\n")[2]
        stated = _EXIT_LINE.fullmatch(first_line) or _EXIT_LINE.fullmatch(last_line)
    return int(stated[1]) if stated else None


def is_still_running(result: str) -> bool:
    """A shell tool gives a negative status for a command that it has stopped waiting for."""
    return any(int(status) < 0 for status in _EXIT_LINE.findall(result[-200:]))


def means_failure(status: int, output: str) -> bool:
    if status == 1:
        printed = _TAG.sub("", _EXIT_LINE.sub("", output[:400]))
        return not _ANSWER_NO.match(printed.strip())
    return status > 1
