"""The runs that are open in a stream of spans: which span joins which, and when each closes."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentotel.analysis.assembly import Assembly
from agentotel.analysis.engine import FaultHandler, reraise
from agentotel.analysis.rule import Policy
from agentotel.analysis.twins import Twins, lone_chat
from agentotel.model.finding import Finding
from agentotel.model.run import Record, Run
from agentotel.model.step import Step, StepKind

IDLE_SECONDS = 600.0
GRACE_SECONDS = 3.0
MAX_BYTES = 2**30
_REMEMBERED = 100_000

Key = tuple[str, str | None]


class Found(NamedTuple):
    """A finding that is ours to report, with the step at fault and that step's resource."""

    finding: Finding
    step: Step
    resource: dict[str, Any]


class Closed(NamedTuple):
    run: Run
    resource: dict[str, Any]
    summarised: bool
    """A summary span for it is already in the stream."""


@dataclass(slots=True)
class Update:
    found: list[Found] = field(default_factory=list)
    received: list[Finding] = field(default_factory=list)
    """Findings made upstream, each given once."""
    closed: list[Closed] = field(default_factory=list)


class RunTable:
    """Times are seconds on any clock that the caller keeps to."""

    def __init__(
        self,
        idle_seconds: float = IDLE_SECONDS,
        max_bytes: float = MAX_BYTES,
        on_fault: FaultHandler = reraise,
        policy: Policy | None = None,
    ) -> None:
        self._policy = policy
        self.size = 0
        self._idle_seconds = idle_seconds
        self._max_bytes = max_bytes
        self._on_fault = on_fault
        self._open: dict[Key, Assembly] = {}
        self._sizes: dict[Key, int] = {}
        self._last_seen: OrderedDict[Key, float] = OrderedDict()
        self._root_seen: OrderedDict[Key, float] = OrderedDict()
        self._host: dict[str, Key] = {}
        """Per trace, the run that takes the spans that name no run."""
        self._closed: OrderedDict[Key, None] = OrderedDict()
        self._early: OrderedDict[str, list[Record]] = OrderedDict()
        """Plain spans of traces that have shown no agent yet."""
        self._early_count = 0
        self._twins = Twins()

    def __len__(self) -> int:
        return len(self._open)

    def add(self, records: Iterable[Record], now: float, live: bool = True) -> Update:
        """With `live` off, as for files, nothing is analysed before the run closes."""
        update = Update()
        batches: dict[Key, list[Record]] = defaultdict(list)
        for record in records:
            batches[record.trace_id, record.run_id].append(record)
        for key in sorted(batches, key=lambda key: key[1] is None):
            self._add_batch(key, batches[key], now, live, update)
        while self.size > self._max_bytes:
            self._close(next(iter(self._last_seen)), update, cut_short=True)
        return update

    def expire(self, now: float) -> Update:
        update = Update()
        grace = min(GRACE_SECONDS, self._idle_seconds)
        for times, wait in ((self._root_seen, grace), (self._last_seen, self._idle_seconds)):
            while times and now - next(iter(times.values())) >= wait:
                self._close(next(iter(times)), update)
        return update

    def close_all(self, cut_short: bool) -> Update:
        update = Update()
        for key in list(self._open):
            self._close(key, update, cut_short)
        return update

    def _add_batch(
        self, key: Key, records: list[Record], now: float, live: bool, update: Update
    ) -> None:
        trace_id, run_id = key
        if run_id is None:
            key = self._host.get(trace_id, key)
        if key in self._closed:
            return
        if key not in self._open:
            if all(map(_is_plain, records)):
                self._hold(trace_id, records)
                return
            self._open_run(key, records)
        assembly = self._open[key]
        known = len(assembly.received)
        for record in records:
            assembly.add(record)
            self._twins.note(record.body)
        if len(assembly.received) > known:
            new = list(assembly.received.values())[known:]
            update.received += [f for f in new if f.id not in assembly.reported]
        if live and not lone_chat(assembly):
            findings = self._twins.once(assembly, assembly.advance())
            update.found += _located(assembly, findings)
        self._last_seen[key] = now
        self._last_seen.move_to_end(key)
        if assembly.has_root:
            self._root_seen.setdefault(key, now)
        self.size += assembly.size - self._sizes.get(key, 0)
        self._sizes[key] = assembly.size

    def _open_run(self, key: Key, records: list[Record]) -> None:
        trace_id, run_id = key
        assembly = self._open[key] = Assembly(trace_id, self._on_fault, policy=self._policy)
        assembly.run_id = run_id
        if run_id and any(_is_lone_call(record) for record in records):
            return
        if run_id and (trace_id, None) in self._open:
            # Another vendor's spans, from inside this run, came first.
            self._open[key] = self._forget((trace_id, None))
            self._open[key].run_id, self._open[key].has_root = run_id, False
        self._host[trace_id] = key
        early = self._early.pop(trace_id, [])
        self._early_count -= len(early)
        for record in early:
            self._open[key].add(record)

    def _hold(self, trace_id: str, records: list[Record]) -> None:
        self._early.setdefault(trace_id, []).extend(records)
        self._early_count += len(records)
        while self._early_count > _REMEMBERED:
            self._early_count -= len(self._early.popitem(last=False)[1])

    def _forget(self, key: Key) -> Assembly:
        self.size -= self._sizes.pop(key, 0)
        self._last_seen.pop(key, None)
        self._root_seen.pop(key, None)
        return self._open.pop(key)

    def _close(self, key: Key, update: Update, cut_short: bool = False) -> None:
        assembly = self._forget(key)
        self._closed[key] = None
        if self._host.get(key[0]) == key:
            del self._host[key[0]]
            if assembly.run_id is None or any(not s.run_id for s in assembly.steps.values()):
                self._closed[key[0], None] = None
        while len(self._closed) > _REMEMBERED:
            self._closed.popitem(last=False)
        runs = [] if self._twins.is_copy(assembly) else assembly.close(cut_short)
        for run in runs:
            run.findings = self._twins.once(assembly, run.findings)
        findings = [finding for run in runs for finding in run.findings]
        update.found += _located(assembly, assembly.unreported(findings))
        for run in runs:
            resource = assembly.resources[run.root.span_id]
            lone = len(assembly.steps) == 1 and assembly.checked and assembly.has_root
            sole = len(runs) == 1 and bool(assembly.summaries)
            summarised = lone or sole or run.root.span_id in assembly.summaries
            update.closed.append(Closed(run, resource, summarised))


def _is_plain(record: Record) -> bool:
    step = record.body
    return isinstance(step, Step) and step.kind is StepKind.OTHER and step.reply is None


def _is_lone_call(record: Record) -> bool:
    """A decorated call outside any agent of ours. The spans around it are not part of it."""
    step = record.body
    return isinstance(step, Step) and step.is_root and step.kind is not StepKind.AGENT


def _located(assembly: Assembly, findings: list[Finding]) -> list[Found]:
    return [Found(f, assembly.steps[f.span_id], assembly.resources[f.span_id]) for f in findings]
