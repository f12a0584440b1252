"""Writes checked runs to standard output, and to the file of `--html`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from agentotel.cli.options import BAD_INPUT, Format
from agentotel.cli.progress import ReadingProgress
from agentotel.model.run import Run
from agentotel.policies import Policy
from agentotel.report.html.page import Report
from agentotel.report.overview import Totals, print_runs
from agentotel.runs.files import Recordings


class HtmlFile:
    """The HTML report of a command. It does nothing without a path."""

    def __init__(self, path: Path | None, command: str) -> None:
        self._path = path
        self._report = Report(command)

    def add(self, run: Run) -> None:
        if self._path:
            self._report.add(run)

    def including(self, runs: Iterable[Run]) -> Iterator[Run]:
        for run in runs:
            self.add(run)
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


def show_runs(
    files: list[str],
    policy: Policy | None,
    format: Format,
    everything: bool,
    page: HtmlFile,
    conversation: str | None = None,
) -> tuple[Totals, bool]:
    """Prints the runs in the files. Returns their totals, and whether any input was bad."""
    progress = ReadingProgress(stream=format is Format.JSON or everything)
    recordings = Recordings(files, policy, progress)
    runs = recordings if conversation is None else recordings.turns_of(conversation)
    totals = print_runs(
        page.including(runs), format is Format.JSON, everything or bool(conversation)
    )
    page.write(left_out=recordings.complaints)
    return totals, recordings.bad_input
