"""Writes checked runs to standard output, and to the file of `--html`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from agentotel.cli.options import BAD_INPUT, Format
from agentotel.cli.progress import ReadingProgress
from agentotel.model.run import Run
from agentotel.policies import Policy
from agentotel.report.html.page import Report, ReportedRun, reported
from agentotel.report.overview import Totals, lister, print_runs
from agentotel.runs.files import Digest, Recordings

if TYPE_CHECKING:
    from agentotel.runs.jaeger import JaegerRuns


class HtmlFile:
    """The HTML report of a command. It does nothing without a path."""

    def __init__(self, path: Path | None, command: str) -> None:
        self._path = path
        self._report = Report(command)

    def including(
        self,
        source: "Recordings | JaegerRuns",
        digest: Callable[[Run], Digest],
        belongs: Callable[[Digest], bool] = lambda _: True,
    ) -> Iterator[Digest]:
        """Yield the digest of each run, and add the runs that belong to the report."""
        if not self._path:
            yield from source.map(digest)
            return
        for each, run in source.map(partial(_both, digest)):
            if belongs(each):
                self._report.add(run)
            yield each

    def including_turns(
        self, recordings: Recordings, digest: Callable[[Run], Digest], conversation: str
    ) -> Iterator[Digest]:
        """The same for the runs of one conversation, in the order in which they began."""
        both = partial(_both, digest)
        turns = list(filter(None, recordings.map(partial(_turn, conversation, both))))
        if not turns and not recordings.bad_input:
            recordings.complain(f"no run has the conversation id {conversation}")
        for _, (each, run) in sorted(turns, key=itemgetter(0)):
            self._report.add(run)
            yield each

    def write(self, **panels: Any) -> None:
        if not self._path or self._report.is_empty:
            return
        try:
            self._report.write(self._path, **panels)
        except OSError as error:
            print(f"agentotel: cannot write {self._path}: {error.strerror}", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        print(f"agentotel: the report is in {self._path}", file=sys.stderr)


def _both(digest: Callable[[Run], Digest], run: Run) -> tuple[Digest, ReportedRun]:
    return digest(run), reported(run)


def _turn(
    conversation: str, digest: Callable[[Run], Digest], run: Run
) -> tuple[int, Digest] | None:
    return (run.root.start, digest(run)) if run.conversation == conversation else None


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
    as_json = format is Format.JSON
    everything = everything or bool(conversation)
    digest = lister(as_json, everything)
    if conversation is None:
        runs = page.including(recordings, digest)
    else:
        runs = page.including_turns(recordings, digest, conversation)
    totals = print_runs(runs, as_json, everything)
    page.write(left_out=recordings.complaints)
    return totals, recordings.bad_input
