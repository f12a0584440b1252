"""From the files that a user names to checked runs. Every command on files starts here."""

import io
import logging
import select
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple, TypeVar, cast

from agentotel.analysis.recorded import check_transcript
from agentotel.analysis.rule import Policy
from agentotel.formats.files import Entry, Problem, Reading
from agentotel.formats.transcript import Transcript
from agentotel.model.faults import Guard
from agentotel.model.run import Run
from agentotel.runs.traces import Part, Trace, TraceSpool, parts_of
from agentotel.runs.workers import Workers, is_worker

STANDARD_INPUT = "-"
_IN_FOLDERS = (".json", ".jsonl", ".ndjson")
_KEPT_COMPLAINTS = 50
_Item = TypeVar("_Item")
Digest = TypeVar("Digest")
_log = logging.getLogger("agentotel")

Piece = Entry | Transcript | Problem | Reading
"""What reading a file gives. A `Reading` stands before its entries."""


class Progress:
    """Is told how reading goes. This one only logs the problems; a terminal's also draws a bar."""

    def showing(self, names: list[str]) -> AbstractContextManager[None]:
        return nullcontext()

    def follow(self, file: IO[bytes], items: Iterable[_Item]) -> Iterable[_Item]:
        return items

    def set_share(self, share: float) -> None:
        """This share of work that is not a file's bytes is done."""

    def say(self, message: str) -> None:
        _log.warning("%s", message)


def whole(run: Run) -> Run:
    """The digest that is all of a run. From a worker, it has no `provenance` and no `checks`."""
    return run


class _Checked(NamedTuple):
    digest: Any


@dataclass
class _Checker(Generic[Digest]):
    """The part of the work that any process can do."""

    digest: Callable[[Run], Digest]
    policy: Policy | None
    names_sources: bool
    guard: Guard

    def check_piece(
        self, piece: tuple[str, Piece | None]
    ) -> Iterator[_Checked | list[Part] | Problem | None]:
        source, entry = piece
        for item in entry.contents() if isinstance(entry, Entry) else [entry]:
            if isinstance(item, Transcript):
                run = check_transcript(item.id, item.steps, self._on_fault, self.policy)
                run.reference = item.reference
                yield _Checked(self._digest(run, source))
            elif isinstance(item, list):
                yield parts_of(item)
            elif isinstance(entry, Entry) and not isinstance(item, Reading):
                yield item

    def check_trace(self, trace: Trace) -> Iterator[Digest]:
        for run in trace.runs(self._on_fault, self.policy):
            yield self._digest(run, trace.source)

    def _on_fault(self, error: Exception) -> None:
        if is_worker():
            raise error  # A rule may fail only in a worker, so the command tries it again.
        self.guard.handle(error)

    def _digest(self, run: Run, source: str) -> Digest:
        run.source = source if self.names_sources else None
        return self.digest(run)


class Recordings:
    """The runs in some files, to iterate once. The runs around a problem still come.

    A transcript comes as soon as it is checked. Runs made of spans come last, trace by trace,
    because any later line or file may hold more of their spans.
    """

    def __init__(
        self, paths: Sequence[str], policy: Policy | None = None, progress: Progress | None = None
    ) -> None:
        self._policy = policy
        self.bad_input = False
        self.complaints: list[str] = []
        """The first things that were left out, and why."""
        self.progress = progress or Progress()
        self._paths = paths
        self._without_agents: list[str] = []
        self._spans_lost = False
        self._pipe: IO[bytes] | None = None

    def __iter__(self) -> Iterator[Run]:
        return self.map(whole)

    def map(self, digest: Callable[[Run], Digest]) -> Iterator[Digest]:
        """Yield the digest of each run, which is what a command needs of it.

        On large input it is made in a worker, so it and the function must be picklable.
        """
        # A file named twice, as by overlapping patterns, would count its runs twice.
        named = [name for path in self._paths for name in self._expand(path)]
        names = list({Path(name).absolute(): name for name in named}.values())
        checker = _Checker(digest, self._policy, len(names) > 1, Guard())
        count = 0
        with self.progress.showing(names):
            for each in self._digests(names, checker):
                count += 1
                yield each
        for name in self._without_agents:
            cause = "holds no spans of an agent, a model call or a tool in a known convention"
            self.progress.say(str(Problem(name, None, cause)))
        if not (count or self.bad_input or self._without_agents):
            cause = "holds log records but none of their spans; name the file of spans too"
            self.progress.say(str(Problem(", ".join(names), None, cause)))
        self.bad_input |= not count

    def _digests(self, names: list[str], checker: _Checker[Digest]) -> Iterator[Digest]:
        with Workers(checker, self.progress.say) as workers, closing(TraceSpool()) as spool:
            pieces = workers.map(
                _Checker.check_piece, self._pieces(names), _needs_no_work, self._pipe_is_empty
            )
            for name in names:
                if not (yield from self._gather(_label(name), pieces, spool)):
                    return
            next(pieces, None)
            # A missing root may have been on the damaged line, which is not the agent's fault.
            traces = spool.traces(cut_short=self._spans_lost)
            checked = workers.map(_Checker.check_trace, traces, attrgetter("is_large"))
            for done, (_, digests) in enumerate(checked, 1):
                yield from digests
                self.progress.set_share(done / len(spool))

    def _pieces(self, names: list[str]) -> Iterator[tuple[str, Piece | None]]:
        """Yield each file's pieces with its label, and then `None` for its end."""
        for name in names:
            label = _label(name)
            for piece in self._read(name, label):
                yield label, piece
            yield label, None

    def _gather(
        self,
        label: str,
        pieces: Iterator[tuple[tuple[str, Piece | None], Iterable[Any]]],
        spool: TraceSpool,
    ) -> Generator[Any, None, bool]:
        """Yield one file's transcripts, and spool its spans. Returns whether there is room."""
        reading = None
        damaged = has_spans = has_agents = False
        for (_, piece), results in pieces:
            if piece is None:
                break
            if isinstance(piece, Reading):
                reading = piece
            elif isinstance(piece, Problem):
                damaged = True
                self.complain(piece)
            for result in results:
                if isinstance(result, _Checked):
                    has_agents = True
                    yield result.digest
                elif isinstance(result, list):
                    has_spans = True
                    has_agents |= any(part.has_agents for part in result)
                    if not self._keep(result, label, spool):
                        return False
                elif reading:
                    reading.note(result)
        for problem in reading.problems() if reading else ():
            damaged = True
            self.complain(problem)
        self._spans_lost |= damaged and has_spans
        if not (damaged or has_agents):
            self._without_agents.append(label)
        return True

    def _keep(self, parts: list[Part], label: str, spool: TraceSpool) -> bool:
        try:
            for part in parts:
                spool.add(part, label)
        except OSError as error:
            advice = "set TMPDIR to a folder with more room"
            self.complain(f"cannot hold the spans in a temporary file: {error.strerror}; {advice}")
            return False
        return True

    def _pipe_is_empty(self) -> bool:
        if self._pipe is None:
            return False
        try:
            readable, _, _ = select.select([self._pipe], [], [], 0)
        except OSError:  # Windows can only tell of sockets.
            return True
        return not readable

    def _expand(self, path: str) -> list[str]:
        if path == STANDARD_INPUT or not Path(path).is_dir():
            return [path]
        found = sorted(
            str(file)
            for file in Path(path).rglob("*")
            if file.name.lower().removesuffix(".gz").endswith(_IN_FOLDERS)
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.is_file()
        )
        if not found:
            endings = ", ".join(_IN_FOLDERS)
            self.complain(Problem(path, None, f"the folder has no file that ends in {endings}"))
        return found

    def _read(self, name: str, label: str) -> Iterator[Piece]:
        piped = name == STANDARD_INPUT
        try:
            opened = nullcontext(sys.stdin.buffer) if piped else open(name, "rb")  # noqa: SIM115
        except OSError as error:
            yield Problem(name, None, f"cannot be opened: {error.strerror}")
            return
        with opened as file:
            self._pipe = None if file.seekable() else file
            yield (reading := Reading(label))
            yield from self.progress.follow(file, reading.entries(cast(io.BufferedReader, file)))
            self._pipe = None

    def complain(self, problem: Problem | str) -> None:
        self.bad_input = True
        if len(self.complaints) < _KEPT_COMPLAINTS:
            self.complaints.append(str(problem))
        self.progress.say(str(problem))


def _label(name: str) -> str:
    return "standard input" if name == STANDARD_INPUT else name


def _needs_no_work(piece: tuple[str, Piece | None]) -> bool:
    return not isinstance(piece[1], Entry | Transcript)
