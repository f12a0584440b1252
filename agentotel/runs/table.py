"""The runs that are open in a stream of spans: which span joins which, and when each closes."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, filterfalse, islice
from math import inf
from typing import Any, NamedTuple

from agentotel.analysis.engine import FaultHandler, reraise
from agentotel.analysis.rule import Policy
from agentotel.model.finding import Finding
from agentotel.model.run import Ending, Record, Run
from agentotel.model.step import Step, StepKind
from agentotel.model.usage import UsageTotal
from agentotel.runs.assembly import Assembly
from agentotel.runs.awaiting import Awaiting
from agentotel.runs.duplicates import RecentCalls
from agentotel.runs.feedback import Feedback, outcome_in
from agentotel.runs.recently_closed import Closed, Countable, Kept, RecentlyClosed, Reported
from agentotel.runs.sizes import SizedDict, TraceBuffer, resource_bytes, step_bytes

IDLE_SECONDS = 600.0
GRACE_SECONDS = 3.0
EXPORT_SECONDS = 8.0
"""The wait for a span that is known to be missing. Stock exporters send every 5 seconds."""
MAX_BYTES = 2**30
_KEEP_SILENT_SECONDS = 7 * 24 * 3600.0
_SILENT_SHARE = 0.1
_FINISHED_SHARE = 0.025
_TIMEOUTS_BEFORE_COUNTING = 5
_REMEMBERED = 100_000
# Shares of the budget.
_SHED_ABOVE = 0.6
_EARLY_SHARE = 0.1

Key = tuple[str, str | None]


class Found(NamedTuple):
    """A finding that is ours to report, with the step at fault and that step's resource."""

    finding: Finding
    step: Step
    resource: dict[str, Any]


@dataclass(slots=True)
class Update:
    """What the table has to report after one call."""

    found: list[Found] = field(default_factory=list)
    received: list[Finding] = field(default_factory=list)
    """Findings made upstream, each given once."""
    closed: list[Closed] = field(default_factory=list)
    """A run that went on after it had closed is here again, if its result has changed."""
    countable: list[Countable] = field(default_factory=list)
    steps: dict[str, Mapping[str, Step]] = field(default_factory=dict)
    """By a finding's id, the steps around it."""
    feedback: list[tuple[str, Record]] = field(default_factory=list)
    """Each outcome that a person gave, once, with its record."""


class Gaps:
    """What a host knows of spans that have not reached the table. This one knows of none."""

    def are_coming(self, trace_id: str) -> bool:
        return False

    def may_lack(self, trace_id: str, steps: Iterable[Step]) -> bool:
        return False


class RunTable:
    """Gathers spans into runs. Times are seconds on any clock that the caller keeps to."""

    def __init__(
        self,
        idle_seconds: float = IDLE_SECONDS,
        max_bytes: float = MAX_BYTES,
        on_fault: FaultHandler = reraise,
        policy: Policy | None = None,
        gaps: Gaps | None = None,
        recent_calls: RecentCalls | None = None,
    ) -> None:
        self._gaps = gaps or Gaps()
        self._policy = policy
        self._idle_seconds = idle_seconds
        self._max_bytes = max_bytes
        self._on_fault = on_fault
        self._open: SizedDict[Key, Assembly] = SizedDict()
        self._last_seen: OrderedDict[Key, float] = OrderedDict()
        self._root_seen: OrderedDict[Key, float] = OrderedDict()
        """The runs whose root has come, by when their latest step or that root came."""
        self._export_awaited: OrderedDict[Key, float] = OrderedDict()
        self._silent = RecentlyClosed(_SILENT_SHARE * max_bytes, _KEEP_SILENT_SECONDS)
        self._finished = RecentlyClosed(
            _FINISHED_SHARE * max_bytes, max(idle_seconds, IDLE_SECONDS)
        )
        self._reported: dict[Key, Reported] = {}
        """For the open runs that have closed before."""
        self._uncounted: OrderedDict[Key, list[Closed]] = OrderedDict()
        """A counter cannot be corrected, so a silent run gets time to end before it is counted."""
        self._closed_host: dict[str, Key] = {}
        self._analysed: OrderedDict[Key, None] = OrderedDict()
        """The runs that have not shed their analyses, the longest idle first."""
        self._host: dict[str, Key] = {}
        """Per trace, the run that takes the spans that name no run."""
        self._served: dict[str, dict[Key, None]] = {}
        """Per trace, what MCP servers did for a caller. It closes with the caller's run."""
        self._closed: OrderedDict[int, None] = OrderedDict()
        """Hashes of keys, which take a third of their memory."""
        self._early = TraceBuffer[str, Record](_EARLY_SHARE * min(max_bytes, MAX_BYTES))
        self._recent_calls = recent_calls or RecentCalls()
        self._feedback = Feedback()

    @property
    def size(self) -> int:
        return self._open.size

    def __len__(self) -> int:
        return len(self._open)

    def watches(self, trace_id: str) -> bool:
        """Whether a run that is open or silent would take a plain span of this trace."""
        return trace_id in self._host or self._closed_host.get(trace_id) in self._silent

    def add(self, records: Iterable[Record], now: float, live: bool = True) -> Update:
        """With `live` off, as for files, nothing is analysed before the run closes."""
        update = Update()
        batches: dict[Key, list[Record]] = defaultdict(list)
        for record in records:
            outcome = outcome_in(record)
            if outcome is None:
                batches[record.trace_id, record.run_id].append(record)
            elif self._feedback.add(record, outcome, live):
                update.feedback.append((outcome, record))
        for key in sorted(batches, key=lambda key: key[1] is None):
            self._add_batch(key, batches[key], now, live, update)
            self._make_room(update)
        return update

    def _make_room(self, update: Update) -> None:
        while self._analysed and self.size > _SHED_ABOVE * self._max_bytes:
            key, _ = self._analysed.popitem(last=False)
            self._open[key].shed()
            self._open.resize(key, self._open[key].size)
        for recent in (self._finished, self._silent):
            while recent.size and self._held_bytes() > self._max_bytes:
                self._drop(recent, update)
        while self._open and self.size + self._early.size > self._max_bytes:
            self._close(next(iter(self._last_seen)), update, cut_short=True)

    def _held_bytes(self) -> int:
        return self.size + self._early.size + self._silent.size + self._finished.size

    def expire(self, now: float, limit: float = inf) -> Update:
        """Closes the runs that are due, or about `limit` of them."""
        update = Update()
        waits = (
            (self._root_seen, min(GRACE_SECONDS, self._idle_seconds)),
            (self._export_awaited, EXPORT_SECONDS),
            (self._last_seen, self._idle_seconds),
        )
        for times, wait in waits:
            while times and len(update.closed) < limit and now - next(iter(times.values())) >= wait:
                key = next(iter(times))
                if self._gaps.are_coming(key[0]):
                    times[key] = now
                    times.move_to_end(key)
                elif times is not self._root_seen or not self._waits_on(key):
                    self._close(key, update, keep_from=now)
        patience = _TIMEOUTS_BEFORE_COUNTING * self._idle_seconds
        while self._uncounted:
            key = next(iter(self._uncounted))
            kept = self._silent.get(key)
            if kept and now - kept.since < patience:
                break
            self._count_silent(key, update)
        for recent in (self._finished, self._silent):
            while recent.is_past_limit(now):
                self._drop(recent, update)
        return update

    def count_silent_runs(self) -> Update:
        """Gives up waiting for the silent runs that have not been counted yet."""
        update = Update()
        for key in list(self._uncounted):
            self._count_silent(key, update)
        return update

    def _waits_on(self, key: Key) -> bool:
        """Keeps a run open past its grace period, if it shows that more is to come."""
        awaited = self._open[key].awaits()
        self._open.resize(key, self._open[key].size)
        if awaited is Awaiting.NOTHING:
            return False
        since = self._root_seen.pop(key)
        if awaited is Awaiting.EXPORT:
            self._export_awaited[key] = since
        return True

    def _count_silent(self, key: Key, update: Update) -> None:
        runs = self._uncounted.pop(key, ())
        if kept := self._silent.get(key):
            update.countable += map(kept.reported.count, runs)

    def _drop(self, recent: RecentlyClosed, update: Update) -> None:
        key = recent.oldest()
        self._count_silent(key, update)
        self._stop_keeping(key, recent)

    def _stop_keeping(self, key: Key, recent: RecentlyClosed) -> None:
        recent.remove(key)
        self._uncounted.pop(key, None)
        if self._closed_host.get(key[0]) == key:
            del self._closed_host[key[0]]

    def _reopen(self, key: Key, records: list[Record]) -> bool:
        """Opens a closed run again, if it is still kept and the records add to it."""
        recent = self._silent if key in self._silent else self._finished
        kept = recent.get(key)
        if kept is None or all(map(kept.assembly.has, records)):
            return False
        if key in self._finished and all(map(_is_plain, records)):
            self._hold(key[0], records)
            return False
        self._open[key] = kept.assembly
        self._reported[key] = kept.reported
        if self._closed_host.get(key[0]) == key and key[0] not in self._host:
            self._become_host(key)
        self._stop_keeping(key, recent)
        return True

    def close_all(self, cut_short: bool, limit: int | None = None) -> Update:
        """With a `limit`, the runs that have ended go first."""
        update = Update()
        keys = islice(chain(self._root_seen, self._last_seen), limit) if limit else self._open
        for key in sorted(dict.fromkeys(keys), key=lambda key: key in self._served.get(key[0], ())):
            if key in self._open:
                self._close(key, update, cut_short)
        return update

    @property
    def has_ended_runs(self) -> bool:
        return bool(self._root_seen)

    def close_ended(self, limit: int) -> Update:
        """Closes up to `limit` of the runs whose root has come, the longest idle first."""
        return self.close_all(cut_short=False, limit=min(limit, len(self._root_seen)))

    def _add_batch(
        self, key: Key, records: list[Record], now: float, live: bool, update: Update
    ) -> None:
        trace_id, run_id = key
        if run_id is None:
            key = self._host.get(trace_id) or self._closed_host_of(trace_id, records) or key
        is_kept = key in self._silent or key in self._finished
        is_closed = is_kept or (key not in self._open and hash(key) in self._closed)
        if is_closed and not self._reopen(key, records):
            return
        if key not in self._open:
            if all(map(_is_plain, records)):
                self._hold(trace_id, records)
                return
            self._open_run(key, records)
        assembly = self._open[key]
        known = len(assembly.received)
        had_root = assembly.has_root
        has_new_step = not all(map(assembly.has, filterfalse(_is_plain, records)))
        for record in records:
            assembly.add(record)
            self._recent_calls.note(record.body, live)
        if len(assembly.received) > known:
            new = list(assembly.received.values())[known:]
            update.received += [f for f in new if f.id not in assembly.reported]
            update.steps |= {finding.id: assembly.steps for finding in new}
        if live and not _lone_chat(assembly):
            findings = self._recent_calls.without_ours(assembly.advance(), assembly.steps)
            _report(assembly, findings, update)
        self._last_seen[key] = now
        self._last_seen.move_to_end(key)
        if _served_call(assembly):
            self._served.setdefault(trace_id, {})[key] = None
        elif assembly.has_root and (has_new_step or not had_root):
            self._export_awaited.pop(key, None)
            self._root_seen[key] = now
            self._root_seen.move_to_end(key)
        self._analysed[key] = None
        self._analysed.move_to_end(key)
        self._open.resize(key, self._open[key].size)

    def _closed_host_of(self, trace_id: str, records: list[Record]) -> Key | None:
        """Return the closed run that these records, which name no run, belong to."""
        key = self._closed_host.get(trace_id)
        if key is None or key in self._silent:
            return key
        kept = self._finished.get(key)
        steps = (record.body for record in records if isinstance(record.body, Step))
        is_inside = kept and any(step.parent_id in kept.assembly.steps for step in steps)
        return key if is_inside or hash((trace_id, None)) in self._closed else None

    def _open_run(self, key: Key, records: list[Record]) -> None:
        trace_id, run_id = key
        assembly = self._open[key] = Assembly(trace_id, self._on_fault, policy=self._policy)
        assembly.run_id = run_id
        if run_id and any(_is_lone_call(record) for record in records):
            return
        if run_id and (trace_id, None) in self._open:
            # Another vendor's spans, from inside this run, came first.
            self._open[key] = self._forget((trace_id, None))
            if reported := self._reported.pop((trace_id, None), None):
                self._reported[key] = reported
            self._open[key].run_id = run_id
            self._open[key].has_root = False
        self._become_host(key)

    def _become_host(self, key: Key) -> None:
        trace_id, _ = key
        self._host[trace_id] = key
        for record in self._early.take(trace_id):
            self._open[key].add(record)

    def _hold(self, trace_id: str, records: list[Record]) -> None:
        size = resource_bytes(records[0].resource or {})
        size += sum(step_bytes(r.body) for r in records if isinstance(r.body, Step))
        self._early.hold({trace_id: records}, size // len(records))

    def _forget(self, key: Key) -> Assembly:
        for index in (self._last_seen, self._root_seen, self._export_awaited, self._analysed):
            index.pop(key, None)
        if served := self._served.get(key[0]):
            served.pop(key, None)
            if not served:
                del self._served[key[0]]
        return self._open.remove(key)

    def _close(
        self, key: Key, update: Update, cut_short: bool = False, keep_from: float | None = None
    ) -> None:
        """With `keep_from`, the run is kept from that time on, in case it shows life again."""
        assembly = self._forget(key)
        self._closed[hash(key)] = None
        self._closed.move_to_end(hash(key))
        was_host = self._host.get(key[0]) == key
        if was_host:
            del self._host[key[0]]
            if assembly.run_id is None or any(not s.run_id for s in assembly.steps.values()):
                self._closed[hash((key[0], None))] = None
        while len(self._closed) > _REMEMBERED:
            self._closed.popitem(last=False)
        may_lack = self._gaps.may_lack(key[0], assembly.steps.values())
        if (chat := _lone_chat(assembly)) and self._recent_calls.is_duplicate(chat):
            runs = []
        else:
            runs = assembly.close(cut_short, may_lack)
        for run in runs:
            run.findings = self._recent_calls.without_ours(run.findings, assembly.steps)
        findings = [finding for run in runs for finding in run.findings]
        _report(assembly, assembly.unreported(findings), update)
        closed = []
        for run in runs:
            self._fold_served(run, update, cut_short)
            self._feedback.label(run)
            resource = assembly.resources[run.root.span_id]
            lone = len(assembly.steps) == 1 and assembly.checked and assembly.has_root
            sole = len(runs) == 1 and bool(assembly.summaries)
            summarised = lone or sole or run.root.span_id in assembly.summaries
            closed.append(Closed(run, resource, summarised))
        reported = self._reported.pop(key, None) or Reported()
        update.closed += filter(None, map(reported.unreported, closed))
        is_silent = any(map(_may_go_on, runs))
        if keep_from is not None and is_silent:
            self._uncounted[key] = list(map(_without_analysis, closed))
        else:
            update.countable += map(reported.count, closed)
        if keep_from is not None and runs:
            assembly.shed()
            recent = self._silent if is_silent else self._finished
            recent[key] = Kept(assembly, reported, keep_from)
            recent.resize(key, assembly.size)
            if was_host:
                self._closed_host[key[0]] = key

    def _fold_served(self, run: Run, update: Update, cut_short: bool) -> None:
        """The work inside an MCP server's tool is part of the run that called the tool."""
        if not (served := self._served.get(run.root.trace_id)):
            return
        own = {step.span_id for step in run.steps}
        inner = Update(update.found, steps=update.steps)
        for key in list(served):
            call = _served_call(self._open[key]) if key in self._open else None
            if call and call.parent_id in own:
                self._close(key, inner, cut_short)
        for part, *_ in inner.closed:
            run.steps = [*run.steps, *part.steps]
            run.findings = [*run.findings, *part.findings]
            run.risk = max(run.risk, part.risk if part.findings else 0)
        if inner.closed:
            usage = UsageTotal()
            for step in run.steps:
                usage.add(step)
            run.usage = usage.total()


def _may_go_on(run: Run) -> bool:
    """A root that the SDK ended for being idle is the last of its run."""
    return run.ending is not Ending.FINISHED and run.root.interruption != "idle"


def _without_analysis(closed: Closed) -> Closed:
    run = replace(closed.run, provenance=list, checks=closed.run.checks().copy)
    return closed._replace(run=run)


def _served_call(assembly: Assembly) -> Step | None:
    """Returns the run's root, if it is an MCP server's end of a call that another run made."""
    root = assembly.steps.get(assembly.run_id or "")
    return root if root and root.parent_id and root.operation == "tools/call" else None


def _lone_chat(assembly: Assembly) -> Step | None:
    """Returns another vendor's model call, if it is the whole trace."""
    if len(assembly.steps) != 1 or not assembly.has_root:
        return None
    (step,) = assembly.steps.values()
    return step if step.is_chat and step.emitter is not None else None


def _is_plain(record: Record) -> bool:
    step = record.body
    return isinstance(step, Step) and step.reply is None and step.kind is StepKind.OTHER


def _is_lone_call(record: Record) -> bool:
    """A decorated call outside any agent of ours. The spans around it are not part of it."""
    step = record.body
    return isinstance(step, Step) and step.is_root and step.kind is not StepKind.AGENT


def _report(assembly: Assembly, findings: list[Finding], update: Update) -> None:
    for finding in findings:
        at = finding.span_id
        update.found.append(Found(finding, assembly.steps[at], assembly.resources[at]))
        update.steps[finding.id] = assembly.steps
