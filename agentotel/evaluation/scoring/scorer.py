"""Pairs runs with their tasks, and scores them as they are read."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from unicodedata import normalize

from agentotel.analysis.rule import Policy
from agentotel.evaluation.references import tasks as references
from agentotel.evaluation.references.tasks import Task
from agentotel.evaluation.scoring.attempt import Attempt
from agentotel.evaluation.scoring.judge import Judge
from agentotel.evaluation.scoring.result import Evaluation, Score
from agentotel.evaluation.scoring.waterfall import Waterfall, unscored
from agentotel.formats.spans.span import FormatError
from agentotel.model import trial
from agentotel.model.run import Ending, Run
from agentotel.model.trial import Labels

JUDGE_REQUESTS = 4
_WAITING = 64

Key = tuple[str | None, str]
"""A suite and a task id."""


class Scorer:
    """Scores runs against their tasks, with several requests to a judge under way at once."""

    def __init__(
        self,
        tasks: Iterable[Task],
        complain: Callable[[str], None],
        judge: Judge | None = None,
        policy: Policy | None = None,
    ) -> None:
        self._tasks: dict[Key, Task] = {_key(task): task for task in tasks}
        self._has_references = bool(self._tasks)
        self._suites = {suite for suite, _ in self._tasks}
        self._complain = complain
        self._judge = judge
        self._policy_rules = policy.rule_names if policy else frozenset()
        self._attempted: set[Key] = set()
        self._unpaired = 0

    def evaluate(self, runs: Iterable[Run]) -> Evaluation:
        scores: list[Score] = []
        waiting: deque[Future[None]] = deque()
        pool = ThreadPoolExecutor(JUDGE_REQUESTS)
        try:
            for task, trial_runs in self._trials(runs):
                self._attempted.add(_key(task))
                waterfall = Waterfall(task, Attempt(trial_runs), self._policy_rules)
                scores.append(waterfall.score)
                waiting.append(pool.submit(waterfall.finish, self._judge))
                if len(waiting) > (_WAITING if self._judge else 0):
                    waiting.popleft().result()
            for future in waiting:
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        scores += [unscored(t) for key, t in self._tasks.items() if key not in self._attempted]
        restricted = any(task.instructions or task.forbidden_tools for task in self._tasks.values())
        model = self._judge.model if self._judge else None
        judging = self._judge.record() if self._judge else None
        has_policy = restricted or bool(self._policy_rules)
        return Evaluation(scores, self._unpaired, model, has_policy, judging)

    def _trials(self, runs: Iterable[Run]) -> Iterator[tuple[Task, list[Run]]]:
        """A trial waits to the end if more turns may come, or if its task has not been seen."""
        held: dict[object, list[Run]] = defaultdict(list)
        for number, run in enumerate(runs):
            labels = _labels(run)
            task = self._task_of(run)
            if task and not labels.trial_id:
                yield task, [run]
            elif task or (run.root.error and not self._has_references):
                held[labels.trial_id or number, labels.task].append(run)
            else:
                self._unpaired += 1
        for turns in held.values():
            own = _agent_turns(turns)
            last = max(own, key=lambda turn: turn.root.start)
            if task := self._task_of(last):
                yield task, own
            else:
                self._unpaired += len(turns)

    def _task_of(self, run: Run) -> Task | None:
        """`--references` comes before the reference that a tau-bench file holds."""
        labels = _labels(run)
        name = labels.task or normalize("NFC", run.id)
        if run.reference and not self._has_references:
            try:
                task = references.from_tau_bench(name, run.reference, labels.suite)
            except FormatError as error:
                self._complain(f"{run.id}: {error}")
                return None
            self._tasks[labels.suite, name] = task
            self._suites.add(labels.suite)
        only = next(iter(self._suites)) if len(self._suites) == 1 else None
        return self._tasks.get((labels.suite or only, name)) or self._tasks.get((None, name))


def _key(task: Task) -> Key:
    """Accents are composed, as they are in a run's labels."""
    return task.suite and normalize("NFC", task.suite), normalize("NFC", task.task_id)


def _agent_turns(turns: list[Run]) -> list[Run]:
    """With no agent, a trial has one empty run in its place, and the lone calls are all it did."""
    own = [turn for turn in turns if not turn.is_lone_call]
    has_agent = any(len(run.steps) > 1 or run.ending is not Ending.FINISHED for run in own)
    return own if has_agent else turns


def _labels(run: Run) -> Labels:
    """Reads only the labels that name the task, so that an odd `outcome` stops nothing."""
    known = run.labels
    return Labels.read(
        {name: known.get(name) for name in (trial.TASK, trial.TRIAL_ID, trial.SUITE)}
    )
