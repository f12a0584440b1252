"""The runs and references that `agentotel evaluate` is given."""

from collections.abc import Iterator, Sequence

from agentotel.evaluation.references import files
from agentotel.evaluation.references.tasks import Convention, Task
from agentotel.formats.files import Problem
from agentotel.formats.spans.span import Span
from agentotel.formats.transcript import Transcript
from agentotel.runs.files import Recordings


class Inputs(Recordings):
    """Recordings, among which may be VAKRA's submissions."""

    def tasks(self, paths: Sequence[str]) -> list[Task]:
        tasks: dict[tuple[str | None, str], Task] = {}
        for name in [name for path in paths for name in self._expand(path)]:
            for item in files.read_tasks(name):
                if isinstance(item, Problem):
                    self._complain(item)
                    continue
                key = item.suite, item.task_id
                # In VAKRA's files the last duplicate wins.
                if tasks.get(key, item) != item and item.convention is not Convention.VAKRA:
                    cause = f"task {item.task_id} has two references; use `other_routes` or `suite`"
                    self._complain(Problem(name, None, cause))
                tasks[key] = item
        return list(tasks.values())

    def complain(self, message: str) -> None:
        self.bad_input = True
        self.progress.say(message)

    def _expand(self, path: str) -> list[str]:
        return [n for n in super()._expand(path) if not files.is_shortlist_log(n)]

    def _read(self, name: str, label: str) -> Iterator[Transcript | list[Span] | Problem]:
        if not files.is_submission(name):
            return super()._read(name, label)
        items = files.read_submission(name)
        return iter({getattr(item, "id", item): item for item in items}.values())
