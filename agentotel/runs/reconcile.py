"""Makes one step for each thing that happened out of other vendors' spans.

Emitters trace one call twice, and keep what is known of a step on the spans around it. The steps
that are given are never changed, so the result does not depend on the order in which they came.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from agentotel.model.messages import Message
from agentotel.model.step import Step, StepKind
from agentotel.model.step_copies import changed
from agentotel.runs.duplicates import is_same_call

# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_TOOL = StepKind.TOOL
_OTHER = StepKind.OTHER
_PLACE_FIELDS = {"span_id", "parent_id", "start", "end", "run_id", "sequence", "partial", "emitter"}
_FACT_FIELDS = [field.name for field in fields(Step) if field.name not in _PLACE_FIELDS]
_CODE = (_TOOL, StepKind.RETRIEVAL)
_NEIGHBOURS = 8


def reconcile(received: Mapping[str, Step], logs: Mapping[str, Sequence[Step]]) -> dict[str, Step]:
    """Returns the steps with their log records added and their duplicates merged."""
    tree = _Tree(received)
    for span_id, records in sorted(logs.items(), key=lambda item: (len(item[1]), item[0])):
        if span_id in received:
            tree.add_logs(received[span_id], records)
    tree.merge_duplicates()
    tree.promote_chains()
    tree.inherit()
    return tree.steps


def _completeness(step: Step) -> tuple[bool, ...]:
    has_content = step.input_messages is not None, step.reply is not None, step.input is not None
    return step.emitter is None, *has_content


class _Tree:
    def __init__(self, received: Mapping[str, Step]) -> None:
        self.steps = dict(received)
        self._above: dict[str, str | None] = {}
        self._last_logged: list[Message] = []
        own = [(s.start, -s.end, s.span_id) for s in received.values() if s.kind is not _OTHER]
        self._ids = [span_id for _, _, span_id in sorted(own)]
        self._parents = {step.parent_id for step in received.values()}

    def _set(self, step: Step, **changes: Any) -> Step:
        step = self.steps[step.span_id] = changed(step, **changes)
        return step

    def _enclosing(self, step: Step) -> Step | None:
        """Returns the nearest step above this one, passing over plain spans."""
        link = self.steps.get(step.parent_id or "")
        passed = []
        while link is not None and link.kind is _OTHER:
            if link.span_id in self._above:
                link = self.steps.get(self._above[link.span_id] or "")
                break
            self._above[link.span_id] = None  # Also ends a cycle of parents.
            passed.append(link.span_id)
            link = self.steps.get(link.parent_id or "")
        for span_id in passed:
            self._above[span_id] = link.span_id if link else None
        return None if link is step else link

    def add_logs(self, step: Step, records: Sequence[Step]) -> None:
        ordered = sorted(records, key=lambda record: record.start)
        known = next((r for r in reversed(ordered) if r.reply or r.finish_reason), None)
        if known is None and not step.error:
            return  # The reply is logged last, so the history may still be on its way.
        if known and known.input_messages:
            history = known.input_messages
        else:
            history = [message for record in ordered for message in record.input_messages or ()]
            history = _continued(history, self._last_logged)
            self._last_logged = [*history, known.reply] if known and known.reply else history
        withheld = any(r.input_messages is None and r is not known for r in ordered)
        logged = changed(known or ordered[0], input_messages=history or None)
        lacks = withheld or _is_capped(history) or any(record.partial for record in ordered)
        partial = step.partial or lacks or None
        self._set(step, partial=partial, **_missing(step, logged))

    def merge_duplicates(self) -> None:
        # Only a kind with several steps, of which one is a parent, can have one inside another.
        kinds = [self.steps[span_id].kind for span_id in self._ids]
        holding = {self.steps[span_id].kind for span_id in self._ids if span_id in self._parents}
        if any(kinds.count(kind) > 1 for kind in holding):
            self._merge_inside()
        if len({self.steps[span_id].emitter for span_id in self._ids}) > 1:
            self._merge_alongside()

    def _merge_inside(self) -> None:
        inside: dict[str, list[str]] = defaultdict(list)
        for span_id in self._ids:
            step = self.steps[span_id]
            outer = self._enclosing(step)
            if outer and outer.kind is step.kind and (step.emitter, outer.emitter) != (None, None):
                inside[outer.span_id].append(span_id)
        kept: dict[str, str] = {}
        for outer_id in reversed(self._ids):
            if inner := [self.steps[kept.get(i, i)] for i in inside.get(outer_id, ())]:
                kept[outer_id] = self._merge_nested(self.steps[outer_id], inner)

    def _merge_alongside(self) -> None:
        calls = [s for i in self._ids if (s := self.steps[i]).is_chat or s.kind is _TOOL]
        if len({step.emitter for step in calls}) > 1:
            for index, call in enumerate(calls):
                for earlier in calls[max(0, index - _NEIGHBOURS) : index]:
                    if is_same_call(self.steps[earlier.span_id], call):
                        self._merge(self.steps[earlier.span_id], call)
                        break

    def _merge_nested(self, outer: Step, inner: list[Step]) -> str:
        last = inner[-1]
        if last.kind is not outer.kind or last is outer:
            return outer.span_id  # Their parents form a cycle.
        if outer.is_chat and (chats := [step for step in inner if step.is_chat]):
            if sum(step.error is None for step in chats) <= 1:
                return self._merge(outer, chats[-1])
            # It wraps a whole loop, whose own calls say more.
            if outer.emitter is not None:
                self._demote(outer)
        elif len(inner) == 1 and outer.name == last.name and outer.kind is not StepKind.MODEL:
            return self._merge(outer, last)
        return outer.span_id

    def _merge(self, outer: Step, inner: Step) -> str:
        # A model call is most exactly timed by its inner record, and anything else by its outer.
        pair = (inner, outer) if outer.is_chat else (outer, inner)
        main = max(pair, key=_completeness)
        other = inner if main is outer else outer
        learnt = _missing(main, other)
        if main is outer:
            # The outer one may have handled what the inner one raised.
            learnt = {k: v for k, v in learnt.items() if k not in ("error", "error_text")}
        if other.partial and learnt.keys() & {"input", "output", "input_messages", "reply"}:
            learnt["partial"] = True
        if learnt:
            self._set(main, **learnt)
        self._demote(other)
        return main.span_id

    def _demote(self, step: Step) -> None:
        place = {field: getattr(step, field) for field in _PLACE_FIELDS}
        self.steps[step.span_id] = Step(_OTHER, step.name, step.trace_id, **place)
        self._above.clear()

    def promote_chains(self) -> None:
        """An outermost chain stands for the agent, as when several agents take turns in it."""
        steps = self.steps
        chains = [s for s in steps.values() if s.operation == "chain" and s.kind is _OTHER]
        for chain in chains:
            link = chain
            for _ in range(_NEIGHBOURS):
                above = steps.get(link.parent_id or "")
                if above is None or above.kind is not _OTHER or above.operation:
                    break
                link = above
            if (
                link.parent_id is None
                and chain.span_id in self._parents
                and self._holds_calls(chain)
            ):
                self._set(chain, kind=_AGENT, reply=None, finish_reason=None)
                self._above.clear()

    def _holds_calls(self, chain: Step) -> bool:
        within = (self.steps[span_id] for span_id in self._ids)
        return any(
            chain.start <= step.start <= chain.end or self._is_below(step, chain) for step in within
        )

    def _is_below(self, step: Step, ancestor: Step) -> bool:
        link: Step | None = step
        for _ in range(_NEIGHBOURS):
            link = link and self.steps.get(link.parent_id or "")
            if link is ancestor:
                return True
        return False

    def inherit(self) -> None:
        steps = self.steps
        members = [s for i in self._ids if (s := steps[i]).kind is not _OTHER]
        # By another host's clock, an agent may seem to begin after its own steps.
        agents = [step for step in members if step.kind is _AGENT]
        if agents:
            members = agents + [step for step in members if step.kind is not _AGENT]
        elif not self._may_inherit(members):
            return
        outers = [self._enclosing(step) for step in members]
        # A lone agent's name tells the rules nothing, and its steps need no analysing again.
        callers = {
            outer.name
            for step, outer in zip(members, outers, strict=True)
            if outer and outer.kind is _AGENT and step.kind is not _AGENT
        }
        several = len(callers) > 1
        declared = {
            step.name: step.spec
            for step in members
            if step.spec and step.spec.parameters and step.kind is _TOOL
        }
        offered: dict[str, Any] = {}
        latest: dict[str | None, Step] = {}
        for step, outer in zip(members, outers, strict=True):
            if step.emitter is None:
                continue
            outer = outer and steps[outer.span_id]  # It may have inherited something itself.
            changes: dict[str, Any] = {}
            if step.kind is _AGENT:
                if step.tools:
                    # Only the names may be on the agent, and each schema on the tool's own span.
                    listed = (s if s.parameters else declared.get(s.name, s) for s in step.tools)
                    offered[step.span_id] = list(listed)
                if several and step.agent is None:
                    changes["agent"] = step.name
            elif several and outer and step.agent is None:
                changes["agent"] = outer.name if outer.kind is _AGENT else outer.agent
            if step.kind is _TOOL and outer and outer.kind in _CODE:
                changes["internal"] = True
            if step.is_chat:
                owner = outer.span_id if outer else None
                if step.tools is None and owner in offered:
                    changes["tools"] = offered[owner]
                changes |= self._recovered(step, latest.get(owner))
                latest[owner] = self._set(step, **changes) if changes else step
            elif changes:
                self._set(step, **changes)

    def _may_inherit(self, members: list[Step]) -> bool:
        """Whether a step lies in another, lacks a part, or has a parent that holds a reply."""
        if any(step.partial or step.span_id in self._parents for step in members):
            return True
        return any(step.reply for step in self.steps.values() if step.kind is _OTHER)

    def _recovered(self, chat: Step, previous: Step | None) -> dict[str, Any]:
        found: dict[str, Any] = {}
        node = self.steps.get(chat.parent_id or "")
        if node and node.kind is _OTHER and node.reply:
            if chat.reply is None and chat.partial:
                found["reply"] = node.reply
            same = chat.reply is None or chat.reply.text == node.reply.text
            if chat.finish_reason is None and node.finish_reason and same:
                found["finish_reason"] = node.finish_reason
        lost_history = chat.partial and chat.input_messages is None
        if lost_history and previous and previous.reply and previous.reply.tool_calls:
            # Enough to carry the thread on. The results are on the tools' own spans.
            found["input_messages"] = [previous.reply]
        return found


def _is_capped(history: list[Message]) -> bool:
    """Whether the longest messages share their length across roles, which a limit explains."""
    length = max((len(message.text) for message in history), default=0)
    longest = [message for message in history if len(message.text) == length]
    roles = {message.role for message in longest}
    return len(roles) > 1 and len({message.text for message in longest}) > 1


def _continued(history: list[Message], previous: list[Message]) -> list[Message]:
    """Put first the messages of the previous call, if all are here, whatever their times say."""
    if history[: len(previous)] == previous:
        return history
    unplaced = Counter(previous)
    rest = []
    for message in history:
        if unplaced[message]:
            unplaced[message] -= 1
        else:
            rest.append(message)
    return history if unplaced.total() else previous + rest


def _missing(step: Step, other: Step) -> dict[str, Any]:
    known = ((name, getattr(other, name)) for name in _FACT_FIELDS if getattr(step, name) is None)
    return {name: value for name, value in known if value is not None}
