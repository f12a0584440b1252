"""A bounded folder of failed runs, one file for each trace, that several processes can share."""

import os
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.faults import guard, logger
from agentotel.model.forks import ForkGate

if sys.platform != "win32":
    import fcntl

FILES_PER_PROBLEM = 50
MAX_FILES = 2000
MAX_BYTES = 256 * 2**20
MAX_FILE_BYTES = 64 * 2**20
_MAX_WAITING_BYTES = 64 * 2**20
_FILE_NAME = re.compile(r"[0-9a-f]{32}\.jsonl")
_FINGERPRINT = re.compile(
    rb'"key":"%b","value":\{"stringValue":"(\w+)"' % names.FINDING_FINGERPRINT.encode()
)


class FailedRun(NamedTuple):
    """A run that waits to be written."""

    trace_id: str
    problems: frozenset[str]
    """The fingerprints of its findings."""
    size: int
    """About how much memory it holds."""
    spans: Callable[[], Iterable[Span]]
    """Is called on the folder's thread, since masking takes time."""


class _File(NamedTuple):
    """A run in the folder."""

    path: Path
    problems: frozenset[str]
    size: int
    modified: int


# Masking imports modules and calls the application's hook. A child that was forked in the middle
# of either would inherit a lock that nobody releases.
_fork_gate = ForkGate(patience=5.0)


class FailureFolder:
    """Writes runs from a thread of its own. A run that cannot be written is only logged."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._files: dict[str, _File] = {}
        self._warned: set[str] = set()
        self.after_fork()

    def after_fork(self) -> None:
        """The runs that were waiting are the parent's to write."""
        self._changed = threading.Condition()
        self._waiting: list[FailedRun] = []
        self._is_writing = False

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def add(self, run: FailedRun) -> None:
        with self._changed:
            self._waiting.append(run)
            for index in _surplus(self._waiting, _MAX_WAITING_BYTES):
                del self._waiting[index]
            if self._is_writing:
                return
            self._is_writing = True
        try:
            threading.Thread(target=self._write_all, name="agentotel-failures", daemon=True).start()
        except RuntimeError:  # Python starts no thread once it has begun to exit.
            self._write_all()

    def wait(self, timeout: float) -> bool:
        """Return whether every run was dealt with in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._is_writing, timeout)

    def _write_all(self) -> None:
        while run := self._take_next():
            try:
                self._write(run)
            except OSError as error:
                self._warn(error.strerror or type(error).__name__)
            except Exception as error:
                with suppress(Exception):  # Even in strict mode, the other runs are to be written.
                    guard.handle(error)
                self._warn(type(error).__name__)

    def _take_next(self) -> FailedRun | None:
        with self._changed:
            if self._waiting:
                return self._waiting.pop(0)
            self._is_writing = False
            self._changed.notify_all()
            return None

    def _warn(self, cause: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            logger.warning("a failed run could not be kept in %s: %s", self.path, cause)

    def _write(self, run: FailedRun) -> None:
        with _fork_gate.lock:
            lines = [otlp_json.line(otlp_proto.write([span])) for span in run.spans()]
        target = self.path / f"{run.trace_id}.jsonl"
        self.create()
        with _locked(self.path):
            with suppress(FileNotFoundError):  # A trace may hold several runs.
                lines += target.read_bytes().splitlines(keepends=True)
            if sum(map(len, lines)) > MAX_FILE_BYTES:
                self._warn("its trace is too large")
                return
            # With the findings first, a file's problems are known from its first lines.
            findings_first = sorted(dict.fromkeys(lines), key=lambda x: not _FINGERPRINT.search(x))
            _replace(target, findings_first)
            files = self._list_files()
            for index in _surplus(files, MAX_BYTES):
                files[index].path.unlink(missing_ok=True)

    def _list_files(self) -> list[_File]:
        """List the runs that any process has kept, oldest first. Other files are not ours."""
        files: dict[str, _File] = {}
        for entry in os.scandir(self.path):
            if not _FILE_NAME.fullmatch(entry.name):
                continue
            with suppress(OSError):  # Someone may have just removed it.
                status = entry.stat()
                file = self._files.get(entry.name)
                if file is None or file.modified != status.st_mtime_ns:
                    path = Path(entry.path)
                    file = _File(path, _problems_in(path), status.st_size, status.st_mtime_ns)
                files[entry.name] = file
        self._files = files
        ours = (file for file in files.values() if file.problems)
        return sorted(ours, key=lambda file: file.modified)


def _surplus(runs: list[FailedRun] | list[_File], max_bytes: int) -> list[int]:
    """Return the places of the runs to drop, last place first. `runs` has the oldest first.

    The next to go is the oldest of those whose rarest problem has the most runs, so a storm
    pushes out only its own runs.
    """
    counts = Counter(problem for run in runs for problem in run.problems)
    size = sum(run.size for run in runs)
    left = dict(enumerate(run.problems for run in runs))
    dropped = []
    while len(left) > 1:
        is_full = size > max_bytes or len(left) > MAX_FILES
        if not is_full and max(counts.values()) <= FILES_PER_PROBLEM:
            break
        rarest = {problems: min(map(counts.__getitem__, problems)) for problems in {*left.values()}}
        index = max(left, key=lambda index: rarest[left[index]])
        if not is_full and rarest[left[index]] <= FILES_PER_PROBLEM:
            break
        counts.subtract(left.pop(index))
        size -= runs[index].size
        dropped.append(index)
    return sorted(dropped, reverse=True)


def _problems_in(path: Path) -> frozenset[str]:
    with path.open("rb") as file:
        matches = takewhile(bool, map(_FINGERPRINT.search, file))
        return frozenset(match[1].decode() for match in matches if match)


def _replace(target: Path, lines: list[bytes]) -> None:
    """A reader sees the whole file or none of it."""
    partial = target.with_name(".partial")
    partial.unlink(missing_ok=True)  # A worker that was killed may have left it.
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines(lines)
        now = time.time_ns()  # The file system's own clock is too coarse to order a storm.
        os.utime(partial, ns=(now, now))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":  # It cannot lock a folder, and refuses to share an open file.
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that was forked meanwhile shares the lock.
        os.close(descriptor)
