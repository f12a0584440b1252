"""Findings in a terminal. All recorded text goes through `plain`."""

import io
import sys
from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from agentotel.model.finding import Finding, Severity

COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_UNWRAPPED = 10_000
_MAX_EVIDENCE = 1000


def make_console(stderr: bool = False) -> Console:
    """In a pipe or a file, lines are not wrapped, so that they can be searched."""
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    width = None if stream.isatty() else _UNWRAPPED
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def plain(text: str, style: str = "", limit: int | None = None) -> Text:
    """One line, with control characters spelled out instead of obeyed."""
    cut = limit is not None and len(text) > limit
    line = " ".join(text[:limit].split())
    if not line.isprintable():
        line = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
    return Text(line + "..." * cut, style)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(finding: Finding, root_cause: str = "") -> Text:
    colour = COLOURS[finding.severity]
    text = Text.assemble(
        (finding.severity.upper(), f"bold {colour}"),
        " ",
        plain(f"{finding.rule} ({finding.kind}):", colour),
        " ",
        plain(finding.message, "bold"),
    )
    details = {"Evidence": finding.evidence, "Root cause": root_cause, "Remedy": finding.remedy}
    for label, detail in details.items():
        if detail:
            text.append(f"\n{label}: ", colour).append(plain(detail, limit=_MAX_EVIDENCE))
    return text


def print_finding(console: Console, finding: Finding) -> None:
    """A finding on its own, with the ids that find it in a tracing backend."""
    place = plain(f"Trace {finding.trace_id}, span {finding.span_id}", "dim")
    console.print(Text("\n").join([describe(finding), place, Text()]))


def finding_printer() -> Callable[[Finding], None]:
    console = make_console()
    # Python flushes sys.stdout as it exits, and would wait there for a reader who has stopped.
    console.file = open(  # noqa: SIM115
        1, "w", encoding=console.encoding, errors="backslashreplace", closefd=False
    )
    return lambda finding: print_finding(console, finding)
