"""`--html`, which four commands share."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentotel.cli.options import BAD_INPUT

if TYPE_CHECKING:
    from agentotel.model.run import Run


def _writable(path: Path | None) -> Path | None:
    """Checked before the work starts. `--html *.jsonl` must not replace a recording."""
    if path is None:
        return None
    if not os.path.isdir(folder := path.resolve().parent):
        raise typer.BadParameter(f"there is no folder {path.parent}")
    if not os.access(folder, os.W_OK):
        raise typer.BadParameter(f"cannot write in {folder}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise typer.BadParameter(f"{path} is not a regular file")
    if (
        path.suffix.lower() not in (".html", ".htm")
        and os.path.isfile(path)
        and path.stat().st_size
    ):
        raise typer.BadParameter(f"{path} would be replaced; name a file that ends in .html")
    return path


HtmlOption = Annotated[
    Path | None,
    typer.Option(
        "--html", metavar="FILE", callback=_writable, help="Also write a report, with content."
    ),
]


class HtmlFile:
    """Does nothing without a path."""

    def __init__(self, path: Path | None, command: str) -> None:
        from agentotel.report.html.page import Report

        self._path, self._report = path, Report(command)

    def including(self, runs: Iterable["Run"]) -> Iterator["Run"]:
        for run in runs:
            if self._path:
                self._report.add(run)
            yield run

    def write(self, **panels: Any) -> None:
        if not self._path or self._report.is_empty:
            return
        try:
            self._report.write(self._path, **panels)
        except OSError as error:
            print(f"agentotel: cannot write {self._path}: {error.strerror}", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        print(f"agentotel: the report is in {self._path}", file=sys.stderr)
