"""Turns spans that come in any order, late or twice into the ordered steps that rules need."""

from collections import defaultdict
from collections.abc import Container, Hashable
from dataclasses import dataclass
from typing import Any

from agentotel.analysis import cues, registry, risk_model
from agentotel.analysis.cues import Cue
from agentotel.analysis.engine import MAX_STEP_CONTENT, MAX_STEPS, Analysis, FaultHandler
from agentotel.analysis.ordering import clocks
from agentotel.analysis.ordering.events import Event, in_order
from agentotel.analysis.rule import Policy
from agentotel.model.finding import Finding, Kind
from agentotel.model.messages import Message
from agentotel.model.run import Ending, Record, Run, Summary, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.runs import awaiting, grouping, sizes, verdicts
from agentotel.runs.awaiting import Awaiting
from agentotel.runs.continuations import Continuations
from agentotel.runs.reanalysis import ReanalysisBudget, additions, sequel
from agentotel.runs.reconcile import reconcile
from agentotel.text import tool_names

# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_OTHER = StepKind.OTHER
_TOOL = StepKind.TOOL
_MAX_SPANS = 10 * MAX_STEPS


@dataclass(slots=True)
class _Group:
    """The steps of one run, and the analysis that has been fed `events`."""

    analysis: Analysis
    checked: bool
    members: list[Step]
    agent: Step | None
    """Another vendor's agent that holds all the other steps."""
    events: list[Event]
    is_exact: bool = True
    """The events were fed in their order. If not, the analysis only tells when to make another."""


class Assembly:
    """The spans of one SDK run, or of one trace from another emitter."""

    def __init__(
        self,
        trace_id: str,
        on_fault: FaultHandler,
        step_limit: int = MAX_STEP_CONTENT,
        policy: Policy | None = None,
    ) -> None:
        self._policy = policy
        self._step_limit = step_limit
        self.trace_id = trace_id
        self.steps: dict[str, Step] = {}
        self.resources: dict[str, dict[str, Any]] = {}
        self.received: dict[str, Finding] = {}
        """Findings that the SDK or an earlier processor made."""
        self.summaries: dict[str, Summary] = {}
        self.run_id: str | None = None
        self.has_root = False
        self.reported: dict[str, str] = {}
        """The rule of each finding that has been given out, by its id."""
        self._on_fault = on_fault
        self._logs: dict[str, dict[Hashable, Step]] = defaultdict(dict)
        self._gaps = self._marked = self._foreign = self._overflowed = self._changed = False
        self._has_agent = False
        self._has_news = False
        """A step has come which could show a new finding."""
        self._unread: list[Step] = []
        """The steps that have come since the analyses were last fed, but for blank plain spans."""
        self._has_late_chats = False
        """The emitter ends a model call's span only after the tools that it asked for."""
        self._size = sizes.RUN_OVERHEAD
        self._resource: dict[str, Any] = {}
        self._calls = self._numbered = self._highest = 0
        self._messages: dict[Message, Message] = {}
        self._last_chat: Step | None = None
        self._continuations = Continuations()
        self._budget = ReanalysisBudget()
        self._view = self.steps
        self._groups: dict[str | None, _Group] = {}

    @property
    def size(self) -> int:
        size = self._size
        for group in self._groups.values():
            size += sizes.ANALYSIS_OVERHEAD + 2 * group.analysis.size
        return size

    def shed(self) -> None:
        """Frees the analyses, which are most of the memory. They are made again when needed."""
        self._discard_analyses()
        self._unread = []
        self._view = self.steps
        self._changed = True
        self._gaps = False

    def _discard_analyses(self) -> None:
        for group in self._groups.values():
            group.analysis.discard()
        self._groups = {}

    @property
    def checked(self) -> bool:
        """The SDK owns the rules. It sees no log records, so content in those leaves them to us."""
        return self._marked and (self.run_id is not None or not self._logs)

    def add(self, record: Record) -> None:
        self.run_id = self.run_id or record.run_id
        body = record.body
        if isinstance(body, Finding):
            if self.received.setdefault(body.id, body) is body:
                self._size += sizes.STEP_OVERHEAD + len(body.message + body.remedy + body.evidence)
        elif isinstance(body, Summary):
            if self.summaries.setdefault(body.root_id, body) is body:
                self._size += sizes.STEP_OVERHEAD + sizes.ITEM_OVERHEAD * len(body.unchecked)
        elif record.logged:
            if self._logs[body.span_id].setdefault(_log_key(body), body) is body:
                self._keep(body)
        elif body.span_id not in self.steps:
            self._add_step(body, record.resource or {})

    def _add_step(self, step: Step, resource: dict[str, Any]) -> None:
        if step.checked:
            self._marked = True
        if step.kind is not _OTHER:
            self._calls += 1
        if self._is_root(step):
            self.has_root = True
        elif self._calls > MAX_STEPS or len(self.steps) >= _MAX_SPANS:
            self._overflowed = True
            return
        if step.continues:
            step = self._continuations.restored(step, self.steps)
        self.steps[step.span_id] = step
        if resource is not self._resource and resource != self._resource:
            self._resource = resource
            self._size += sizes.resource_bytes(resource)
        self.resources[step.span_id] = self._resource
        self._keep(step)
        if self._continuations.are_waiting:
            for later in self._continuations.released_by(step):
                self.steps[later.span_id] = later
                self._share_history(later)

    def has(self, record: Record) -> bool:
        """Whether the record is a repeat."""
        body = record.body
        if isinstance(body, Finding):
            return body.id in self.received or body.id in self.reported
        if isinstance(body, Summary):
            return body.root_id in self.summaries
        if record.logged:
            return _log_key(body) in self._logs.get(body.span_id, ())
        return body.span_id in self.steps or self._overflowed

    def awaits(self) -> Awaiting:
        """Tells what is still to come, now that a root is here."""
        root = next(filter(self._is_root, self.steps.values()))
        if (awaited := awaiting.after_root(self.steps, root)) is not Awaiting.NOTHING:
            return awaited
        if self.checked:
            is_whole = bool(self.summaries) or len(self.steps) == 1
        elif self._numbered:
            is_whole = self._numbered >= self._highest
        else:
            if self._changed:
                self._refresh(closing=True)
            is_whole = not any(_may_lack_span(group.analysis) for group in self._groups.values())
        return Awaiting.NOTHING if is_whole else Awaiting.EXPORT

    def _is_root(self, step: Step) -> bool:
        return grouping.is_root(step, self.run_id)

    def _keep(self, step: Step) -> None:
        self._changed = True
        self._size += sizes.step_bytes(step)
        if step.kind is _OTHER:
            if step.reply:
                self._has_news = self._has_news or not self._repeats_last_reply(step)
                self._unread.append(step)
            return
        self._unread.append(step)
        self._budget.note(step)
        if self._groups and step.reply and self._comes_after_its_tool(step):
            self._has_late_chats = True
        self._has_news = self._has_news or self._is_news(step)
        if self._policy and step.policy_version == self._policy.version:
            self._policy = None  # It was applied upstream.
            self._discard_analyses()
        if step.emitter is not None:
            self._foreign = True
        if step.kind is _AGENT:
            self._has_agent = True
        if step.sequence is not None:
            self._numbered += 1
            self._highest = max(self._highest, step.sequence)
        if step.continues:
            self._size += sizes.continuation_bytes(step.continues)
        elif step.is_chat:
            self._share_history(step)

    def _repeats_last_reply(self, node: Step) -> bool:
        """Whether a framework's node says no more than the model call inside it did."""
        chat = self._last_chat
        if not (chat and chat.reply and chat.parent_id == node.span_id) or self._has_users_rules:
            return False
        return Cue.UNUSUAL_END not in cues.shown_by_step(node)

    def _comes_after_its_tool(self, chat: Step) -> bool:
        latest = (step for group in self._groups.values() for _, step in group.events[-1:])
        return any(_asks_for(chat, step) and step.end < chat.end for step in latest)

    def _awaits_late_chat(self, step: Step) -> bool:
        if step.kind is _TOOL:
            return not (self._last_chat and _asks_for(self._last_chat, step))
        return _is_bare_chat(step)

    def _is_news(self, step: Step) -> bool:
        """Whether the step calls for a look now. The span around it often changes its meaning."""
        if step.emitter is None or self._has_users_rules:
            return True
        if self._has_late_chats and self._awaits_late_chat(step):
            return self._budget.is_in_trouble()
        if step.error or step.input:
            return True
        if step.kind is _AGENT:
            return bool(self._has_agent or step.tools or not self._last_chat)
        is_blank = step.partial and not (step.reply or step.input_messages or step.finish_reason)
        return not (is_blank and step.is_chat) or step.parent_id in self.steps

    @property
    def _has_users_rules(self) -> bool:
        return bool(self._policy or registry.custom())

    def _share_history(self, step: Step) -> None:
        """Every model call repeats the history and the tools. One copy is kept."""
        last = self._last_chat
        if step.input_messages:
            self._share_messages(step.input_messages, (last and last.input_messages) or [])
        if last and last.tools == step.tools:
            step.tools = last.tools
        else:
            self._size += sum(map(sizes.tool_bytes, step.tools or ()))
        self._last_chat = step

    def _share_messages(self, history: list[Message], earlier: list[Message]) -> None:
        shared = earlier if history[: len(earlier)] == earlier else []
        history[: len(shared)] = shared
        for index in range(len(shared), len(history)):
            message = history[index]
            known = len(self._messages)
            history[index] = self._messages.setdefault(message, message)
            if len(self._messages) > known:
                self._size += sizes.message_bytes(message)
        self._size += 8 * len(history)

    def advance(self) -> list[Finding]:
        """Analyse what has come, and return the new findings that no later span can clear."""
        if self.checked or not self._changed or self._numbered < self._highest:
            return []
        if not (self._has_news or self.has_root):
            return []
        if self._continuations.are_waiting or self._goes_on_soundly():
            return []
        if not self._budget.allows_look(len(self.steps)):
            return []
        if any(len(records) > 1 for records in self._logs.values()):
            return []  # With a log record for each message, nothing shows that one is missing.
        self._refresh(closing=False)
        analyses = [group.analysis for group in self._groups.values()]
        waiting: set[str] = set()
        for analysis in analyses:
            waiting |= analysis.provisional
            if analysis.findings and not (self._numbered or _is_whole(analysis)):
                plain = Kind.RECOVERY_LOOP if _tools_tell_all(analysis) else None
                waiting |= {f.id for f in analysis.findings if f.kind is not plain}
        return self.unreported([f for each in analyses for f in each.findings], waiting)

    def _goes_on_soundly(self) -> bool:
        """Feeds calls that simply follow those before, and returns whether they show no fault.

        That spares merging and ordering the whole run again. The next `_refresh` does both, before
        anything is reported, and keeps the analysis only if it finds the same order.
        """
        group = self._groups.get(None)
        if not (group and group.is_exact and group.events and len(self._groups) == 1):
            return False
        if self.has_root or self._has_agent or self._logs or self._has_users_rules:
            return False
        events = sequel(group.events[-1][1], self._unread)
        if events is None:
            return False
        self._unread = []
        for _, step in events:
            group.analysis.add(step)
        group.events += events
        self._has_news = not self._is_all_reported(group)
        return not self._has_news

    def unreported(self, current: list[Finding], waiting: Container[str] = ()) -> list[Finding]:
        """Returns those of the `current` findings that have not been reported, and are due."""
        if not current:
            return []
        known = self.reported | {id_: finding.rule for id_, finding in self.received.items()}
        new = [each for each in verdicts.new_findings(known, current) if each.id not in waiting]
        self.reported |= {finding.id: finding.rule for finding in new}
        return new

    def _refresh(self, closing: bool) -> None:
        """Feed each run its new steps, or all of them again when an earlier one has changed."""
        logs = {span_id: list(records.values()) for span_id, records in self._logs.items()}
        self._view = reconcile(self.steps, logs) if self._foreign else self.steps
        holes = self._gaps or self._numbered < self._highest
        known = self._groups
        self._groups = {}
        self._unread = []
        self._changed = self._has_news = False
        work = len(self.steps)
        offsets = clocks.offsets(self._view, self.resources)
        # Until their agents come, the tools under different parents may be of different runs.
        tools_apart = not (closing or self.has_root or self._last_chat)
        runs = grouping.by_run(self._view, self.run_id, tools_apart)
        for key, (agent, members) in runs.items():
            events = in_order(members, agent, self._view, offsets)
            group = None if holes else known.get(key)
            # Of a trace's agents, some may be in services that have no SDK.
            checked = self.checked and any(step.checked or self.run_id for step in members)
            if not (group and group.checked == checked and self._feed(group, events, closing)):
                work += self._budget.REPLAY_COST * len(events)
                group = _Group(self._new_analysis(checked, holes), checked, members, agent, [])
                self._feed(group, events, closing)
            group.members = members
            group.agent = agent
            self._groups[key] = group
            if not group.is_exact:
                self._changed = True
        for key, group in known.items():
            if self._groups.get(key) is not group:
                group.analysis.discard()
        self._budget.spend(work, closing)

    def _new_analysis(self, checked: bool, holes: bool) -> Analysis:
        # The SDK has checked its own runs, but cannot report that its process died.
        rules = registry.active()
        if checked:  # It may not have had the users' rules that we have, either.
            rules = (*verdicts.SILENCE_RULES.values(), *registry.custom())
        analysis = Analysis(self._on_fault, self._step_limit, rules, self._policy)
        if holes:
            analysis.history.sources.miss(UncheckedReason.INCOMPLETE)
        return analysis

    def _feed(self, group: _Group, events: list[Event], closing: bool) -> bool:
        """Feeds the new events, and returns whether the group's analysis can be kept.

        While a run shows no fault, a late tool or agent is fed out of its order, which spares a
        replay. Nothing is reported from such an analysis: it is made again at the first sign.
        """
        unread: list[Event] | None = events[len(group.events) :]
        if not group.is_exact or events[: len(group.events)] != group.events:
            if closing or self.has_root or self._has_users_rules or self._budget.is_in_trouble():
                return False
            unread = additions(group.events, events) if self._is_all_reported(group) else None
            group.is_exact = False
        if unread is None:
            return False
        for begins, step in unread:
            feed = group.analysis.begin if begins else group.analysis.add
            feed(step)
        group.events = events
        return group.is_exact or self._is_all_reported(group)

    def _is_all_reported(self, group: _Group) -> bool:
        return all(finding.id in self.reported for finding in group.analysis.findings)

    def close(self, cut_short: bool = False, may_lack: bool = False) -> list[Run]:
        """`cut_short` says that we stopped waiting, so a missing root is not the agent's fault.

        `may_lack` says that any span may have passed us by, so the run must show that it is whole.
        """
        if self._changed or not self.has_root:
            self._refresh(closing=True)
        if may_lack and not self._numbered and not self.checked:
            analyses = [group.analysis for group in self._groups.values()]
            self._gaps = not all(each.history.chats and _is_whole(each) for each in analyses)
            if self._gaps:
                self._refresh(closing=True)
        return [self._close(group, cut_short or may_lack) for group in self._groups.values()]

    def _close(self, group: _Group, cut_short: bool) -> Run:
        members = sorted(group.members, key=lambda step: (step.start, -step.end))
        ids = {step.span_id for step in members} if self.summaries or self.received else set()
        root = group.analysis.history.root = self._root_of(group, members)
        summaries = [summary for summary in self.summaries.values() if summary.root_id in ids]
        # An earlier processor may have stopped watching, and recorded no more than it had seen.
        cut_short |= any(summary.ending is Ending.INCOMPLETE for summary in summaries)
        run = group.analysis.close(self.trace_id, root or members[0], self._ending(root, cut_short))
        resource = self.resources[run.root.span_id]
        run.service = str(resource.get("service.name", "")) or None
        run.version = str(resource.get("service.version", "")) or None
        alone = len(self._groups) == 1
        run.steps = list(self._view.values()) if alone else members
        if group.checked:
            summary = self._sdk_summary(run.root, alone)
            verdicts.take_from_sdk(run, summary, self.received.values(), len(self.steps) == 1)
        elif summaries and group.analysis.history.no_content:
            verdicts.take_from_processor(run, summaries[-1])
        elif cut := [step for step in members if step.cut]:
            verdicts.note_cut_values(run, group.analysis, cut)
        for summary in summaries:  # An earlier processor may have applied a policy.
            run.unchecked |= verdicts.policy_rules(summary.unchecked)
        # A parent that is missing is a span that was still open when the process died.
        received = [f for f in self.received.values() if f.span_id in ids or alone]
        verdicts.merge_findings(run, received, members, group.checked, self._policy)
        risk_model.rescore(run)
        group.analysis.discard()
        return run

    def _ending(self, root: Step | None, cut_short: bool) -> Ending:
        lacks_steps = root and self._numbered < self._highest and not self.checked
        if self._overflowed or self._gaps or lacks_steps:
            return Ending.INCOMPLETE
        if root:
            return Ending.FINISHED
        return Ending.INCOMPLETE if cut_short else Ending.SILENT

    def _root_of(self, group: _Group, members: list[Step]) -> Step | None:
        if group.agent is None:
            root = next(filter(self._is_root, members), None)
            return None if root and awaiting.outlives_root(self._view, root) else root
        # A parent that is missing is in a service whose spans go elsewhere, unless work was left.
        last = group.analysis.history.last_chat
        asked = last.reply.tool_calls if last and last.reply and not self.has_root else ()
        handed_over = any(tool_names.passes_control(call.name) for call in asked)
        return None if handed_over and len(self._groups) == 1 else group.agent

    def _sdk_summary(self, root: Step, alone: bool) -> Summary | None:
        summary = self.summaries.get(root.span_id)
        if summary is None and alone and not self.run_id:
            # The SDK saw only its own service's part of the trace, with a root of that part.
            return next(iter(self.summaries.values()), None)
        return summary


def _asks_for(chat: Step, tool: Step) -> bool:
    return chat.reply is not None and any(c.id == tool.call_id for c in chat.reply.tool_calls)


def _is_bare_chat(step: Step) -> bool:
    """Whether a model call shows no content, and nothing unusual in how it ended."""
    has_content = step.reply is not None or step.input_messages is not None
    return step.is_chat and not has_content and Cue.UNUSUAL_END not in cues.shown_by_step(step)


def _is_whole(analysis: Analysis) -> bool:
    """Whether nothing shows that a span from before the latest step is still to come."""
    history = analysis.history
    if history.gap or (history.chats and history.unasked.calls):
        return False
    traced = {(c.name, c.execution is None) for c in history.calls if c.done and not c.context}
    return len(traced) == len({name for name, _ in traced})


def _may_lack_span(analysis: Analysis) -> bool:
    """Whether the histories show a hole, or a finding rests on a span that may only be late."""
    history = analysis.history
    shows_hole = history.chats and not history.no_content and not _is_whole(analysis)
    return bool(shows_hole or analysis.provisional)


def _log_key(logged: Step) -> Hashable:
    return logged.start, logged.reply, *(logged.input_messages or ())[-1:]


def _tools_tell_all(analysis: Analysis) -> bool:
    """No model call shows a request, but each tool's own call id shows that there was one."""
    calls = [call for call in analysis.history.calls if not call.context]
    return len({call.id for call in calls if call.id and not call.asked}) == len(calls)
