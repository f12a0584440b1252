"""The files that only `evaluate` reads: references, and VAKRA's submissions."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from agentotel.evaluation.references import tasks, vakra
from agentotel.evaluation.references.tasks import Convention, Task
from agentotel.formats import taubench
from agentotel.formats.files import MAX_PROBLEMS, Problem, json_values
from agentotel.formats.spans.span import FormatError
from agentotel.model.trial import Labels
from agentotel.runs.files import Piece, Recordings

_EXPECTED = "expected `task_id` with `calls` or `answer`, VAKRA's ground truth, or a tau-bench task"
_Item = TypeVar("_Item")


class Inputs(Recordings):
    """The references and recordings of an evaluation, among which may be VAKRA's submissions."""

    def tasks(self, paths: Sequence[str]) -> list[Task]:
        tasks: dict[tuple[str | None, str], Task] = {}
        for name in [name for path in paths for name in self._expand(path)]:
            for item in _each(name, partial(_task, path=str(Path(name).absolute()))):
                if item is None:
                    continue
                if isinstance(item, Problem):
                    self.complain(item)
                    continue
                key = item.suite, item.task_id
                # In VAKRA's files the last duplicate wins.
                if tasks.get(key, item) != item and item.convention is not Convention.VAKRA:
                    cause = f"task {item.task_id} has two references; use `other_routes` or `suite`"
                    self.complain(Problem(name, None, cause))
                tasks[key] = item
        return list(tasks.values())

    def _expand(self, path: str) -> list[str]:
        return [n for n in super()._expand(path) if not _is_shortlist_log(n)]

    def _read(self, name: str, label: str) -> Iterator[Piece]:
        if not _is_submission(name):
            return super()._read(name, label)
        items = _each(name, vakra.read_submission)
        return iter({getattr(item, "id", item): item for item in items}.values())


def _is_submission(path: str) -> bool:
    """A pipe is not looked into, since it can be read only once."""
    return Path(path).is_file() and next(_each(path, vakra.is_record), None) is True


def _is_shortlist_log(path: str) -> bool:
    """VAKRA's runner writes `<domain>_tools.json` beside each submission."""
    domain = path.removesuffix("_tools.json")
    return domain != path and _is_submission(f"{domain}.json")


def _task(value: Any, path: str) -> Task | None:
    """`None` for a tau-bench trial that crashed, whose entry does not hold its task."""
    match value:
        case {"uuid": _, "output": _, "status": _, "duration_s": _}:
            raise FormatError("this is a VAKRA submission; --references takes the ground truth")
        case {"uuid": _, "output": _}:
            return vakra.read_task(value, path)
        case {"uuid": _, "dialogue": _}:
            raise FormatError("this is VAKRA's input; the ground truth is in its `output` folder")
        case {"task_id": task_id, "reward": _, "traj": _}:
            run = taubench.read(value)
            suite = Labels.read(run.steps[-1].attributes or {}).suite
            return tasks.from_tau_bench(task_id, run.reference, suite) if run.reference else None
        case {"task_id": task_id, "actions": list()}:
            reference = taubench.read_reference(value)
            assert reference is not None
            return tasks.from_tau_bench(task_id, reference, value.get("suite"))
        case {"messages": _} | {"resourceSpans": _}:
            raise FormatError(f"this is a recording; {_EXPECTED}")
        case {"task_id": _}:
            return tasks.read(value)
    raise FormatError(f"not a reference: {_EXPECTED}")


def _each(path: str, read: Callable[[Any], _Item]) -> Iterator[_Item | Problem]:
    line = unreadable = 0
    try:
        with open(path, "rb") as file:
            stream: Any = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            for line, value in json_values(stream):
                try:
                    if isinstance(value, FormatError):
                        # What follows the semicolon lists the formats of recordings.
                        raise FormatError(str(value).partition("; expected")[0])
                    yield read(value)
                except FormatError as error:
                    if (unreadable := unreadable + 1) <= MAX_PROBLEMS:
                        yield Problem(path, line, str(error))
    except (OSError, EOFError, zlib.error) as error:
        yield Problem(path, None, f"cannot be read: {getattr(error, 'strerror', None) or error}")
        return
    if unreadable > MAX_PROBLEMS:
        yield Problem(path, None, f"{unreadable - MAX_PROBLEMS} more records cannot be read")
    if not line:
        yield Problem(path, None, "the file is empty")
