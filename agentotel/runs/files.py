"""From the files that a user names to checked runs. Every command on files starts here."""

import io
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TypeVar, cast

from agentotel.analysis.recorded import check_transcript
from agentotel.analysis.rule import Policy
from agentotel.formats import dialects, files
from agentotel.formats.files import Problem
from agentotel.formats.spans.span import Span
from agentotel.formats.transcript import Transcript
from agentotel.model.faults import Guard
from agentotel.model.run import Record, Run
from agentotel.model.step import Step, StepKind
from agentotel.runs import feedback
from agentotel.runs.table import RunTable, Update

STANDARD_INPUT = "-"
_IN_FOLDERS = (".json", ".jsonl", ".ndjson")
_HELD_BYTES = 400 * 2**20
_CLOSED_AT_ONCE = 1000
_KEPT_COMPLAINTS = 50
_Item = TypeVar("_Item")
_log = logging.getLogger("agentotel")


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


class Recordings:
    """The runs in some files, to iterate once. The runs around a problem still come.

    A transcript comes as soon as it is read. Runs made of spans come last, because any later
    line or file may hold more of their spans. Only when those fill the memory do the oldest that
    have ended come sooner.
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
        self._on_fault = Guard().handle
        self._table = RunTable(on_fault=self._on_fault, policy=policy)
        self._without_agents: list[str] = []
        self._sources: dict[str, str] = {}
        self._spans_lost = False
        self._unread: list[str] = []
        """The files that have not been read to their end."""
        self._closed_early = self._feedback_is_late = False

    def __iter__(self) -> Iterator[Run]:
        # A file named twice, as by overlapping patterns, would count its runs twice.
        named = [name for path in self._paths for name in self._expand(path)]
        names = list({Path(name).absolute(): name for name in named}.values())
        count = 0
        with self.progress.showing(names):
            for run in self._runs(names):
                count += 1
                run.source = run.source if len(names) > 1 else None
                yield run
        for name in self._without_agents:
            cause = "holds no spans of an agent, a model call or a tool in a known convention"
            self.progress.say(str(Problem(name, None, cause)))
        if not (count or self.bad_input or self._without_agents):
            cause = "holds log records but none of their spans; name the file of spans too"
            self.progress.say(str(Problem(", ".join(names), None, cause)))
        self.bad_input |= not count

    def turns_of(self, conversation: str) -> list[Run]:
        """Return the runs of one conversation, in the order in which they began."""
        turns = [run for run in self if run.conversation == conversation]
        if not turns and not self.bad_input:
            self.complain(f"no run has the conversation id {conversation}")
        return sorted(turns, key=lambda run: run.root.start)

    def _runs(self, names: list[str]) -> Iterator[Run]:
        for place, name in enumerate(names):
            self._unread = names[place:]
            yield from self._runs_in(name)
        if self._feedback_is_late:
            self.progress.say("feedback far behind its run in a pipe is left out; name a file")
        while len(self._table) > _CLOSED_AT_ONCE and self._table.has_ended_runs:
            yield from self._closed(self._table.close_ended(_CLOSED_AT_ONCE))
        # A root that is missing may have been on the damaged line, which is not the agent's fault.
        yield from self._closed(self._table.close_all(cut_short=self._spans_lost))

    def _runs_in(self, name: str) -> Iterator[Run]:
        label = "standard input" if name == STANDARD_INPUT else name
        damaged = has_spans = has_agents = False
        for item in self._read(name, label):
            if isinstance(item, Problem):
                damaged = True
                self.complain(item)
            elif isinstance(item, Transcript):
                has_agents = True
                run = check_transcript(item.id, item.steps, self._on_fault, self._policy)
                run.source = label
                run.reference = item.reference
                yield run
            else:
                has_spans = True
                records = [dialects.read(span) for span in item]
                for record in filter(_is_agent_record, records):
                    has_agents = True
                    self._sources.setdefault(record.trace_id, label)
                update = self._table.add(records, now=0, live=False)
                self._feedback_is_late |= self._closed_early and bool(update.feedback)
                yield from self._closed(update)
                while self._table.size > _HELD_BYTES and self._table.has_ended_runs:
                    self._read_feedback_ahead()
                    yield from self._closed(self._table.close_ended(_CLOSED_AT_ONCE))
        self._spans_lost |= damaged and has_spans
        if not (damaged or has_agents):
            self._without_agents.append(label)

    def _read_feedback_ahead(self) -> None:
        """Runs are about to close early, and their feedback may be anywhere further on."""
        if self._closed_early:
            return
        self._closed_early = True
        for name in self._unread:
            if name != STANDARD_INPUT and Path(name).is_file():
                self._table.add(feedback.in_file(name), now=0, live=False)

    def _closed(self, update: Update) -> Iterator[Run]:
        for closed in update.closed:
            closed.run.source = self._sources.get(closed.run.id)
            yield closed.run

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

    def _read(self, name: str, label: str) -> Iterator[Transcript | list[Span] | Problem]:
        piped = name == STANDARD_INPUT
        try:
            opened = nullcontext(sys.stdin.buffer) if piped else open(name, "rb")  # noqa: SIM115
        except OSError as error:
            yield Problem(name, None, f"cannot be opened: {error.strerror}")
            return
        with opened as file:
            yield from self.progress.follow(file, files.read(label, cast(io.BufferedReader, file)))

    def complain(self, problem: Problem | str) -> None:
        self.bad_input = True
        if len(self.complaints) < _KEPT_COMPLAINTS:
            self.complaints.append(str(problem))
        self.progress.say(str(problem))


def _is_agent_record(record: Record) -> bool:
    return not isinstance(record.body, Step) or record.body.kind is not StepKind.OTHER
