"""One run as the rows of its timeline, with each value linked to the row that it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from agentotel.model import jsontext
from agentotel.model.attribution import Attribution, Basis, Place
from agentotel.model.messages import Message
from agentotel.model.run import Run
from agentotel.model.step import Step, StepKind
from agentotel.report.outline import (
    ResultsOnSteps,
    compact,
    duration,
    outline,
    place_of,
    step_spending,
)
from agentotel.text import tool_results

MAX_TEXT = 100_000
_MAX_ARGUMENTS = 200
_AROUND_MATCH = 160
_MESSAGE_KINDS = {"user": "user", "tool": "result", "assistant": "earlier"}
_SOURCE_KINDS = {
    Basis.USER: ("user", "agent"),
    Basis.SYSTEM: ("system",),
    Basis.EARLIER_REPLY: ("earlier",),
}
_RESULT_KINDS = ("result", "tool", "retrieval", "handoff")
_SOURCE_LABELS = {Basis.TRUSTED: "Trusted context", Basis.SCHEMA: "Tools offered"}

Row = dict[str, Any]


class Timeline:
    """Rows are steps, and the messages that a model call was the first to be sent."""

    def __init__(self, run: Run) -> None:
        self.rows: list[Row] = []
        self.row_of: dict[str, int] = {}
        """By span id."""
        self._held_by: dict[str, list[int]] = defaultdict(list)
        self._previous: set[Message] = set()
        self._said: set[str] = set()
        self._asked: dict[str, str] = {}
        self._links: list[tuple[dict[str, Any], Attribution]] = []
        self._attributions: dict[str, list[Attribution]] = defaultdict(list)
        attributions = run.provenance()
        for attribution in attributions:
            self._attributions[attribution.step_id].append(attribution)
        self._schema_sources = {a.source_id for a in attributions if a.basis is Basis.SCHEMA}
        self._requested: set[tuple[str, str]] = set()
        self._results_on_steps = ResultsOnSteps(run)
        self._addresses: Counter[str] = Counter()
        self._start = min((step.start for step in run.steps), default=0)
        self._length = max((step.end for step in run.steps), default=0) - self._start
        depths: dict[str | None, int] = {None: -1}
        self._agents: dict[str | None, str | None] = {None: None}
        callers = {call.execution.span_id: call.step.agent for call in run.calls if call.execution}
        shown = outline(run.steps, keep={finding.span_id for finding in run.findings})
        for number, (step, parent_id) in enumerate(shown, 1):
            depths[step.span_id] = depth = depths[parent_id] + 1
            is_agent = step.kind is StepKind.AGENT and step.message_index is None
            around = step.agent or callers.get(step.span_id) or self._agents[parent_id]
            self._agents[step.span_id] = step.name if is_agent else around
            news = () if step.kind is StepKind.AGENT else self._news(step)
            for row in (*news, self._step(step, number)):
                self._append(row, step, depth)
            self.row_of[step.span_id] = len(self.rows) - 1
        if run.root.kind is StepKind.AGENT:  # A transcript's last words may be the user's.
            for row in self._news(run.root):
                self._append(row, run.root, depths.get(run.root.span_id, -1) + 1)
        for value, attribution in self._links:
            value |= self._origin(attribution)

    def _append(self, row: Row, step: Step, depth: int) -> None:
        """A row's `at` names it in an address: a span id, or the index of a message."""
        at = step.span_id if step.message_index is None else f"#{step.message_index}"
        if "place" not in row:
            at += "-input"
        self._addresses[at] += 1
        if self._addresses[at] > 1:
            at += f"-{self._addresses[at]}"
        row |= {"at": at, "depth": depth}
        if agent := self._agents.get(step.span_id):
            row["agent"] = agent
        self._held_by[step.span_id].append(len(self.rows))
        self.rows.append(row)

    def _news(self, step: Step) -> Iterator[Row]:
        messages = step.input_messages or []
        for message in messages:
            if step.message_index is None and message in self._previous:
                continue
            self._previous.add(message)
            kind = _MESSAGE_KINDS.get(message.role, "system")
            if kind == "earlier" and (not message.text or message.text in self._said):
                continue
            if kind == "result" and message in self._results_on_steps:
                continue
            text = "\n".join(filter(None, [message.text, *(f"[{m}]" for m in message.media)]))
            row: Row = {"kind": kind, "name": message.name, "texts": [["", _capped(text)]]}
            if kind == "result":
                row["name"] = self._asked.get(message.call_id, "")
                row["failed"] = message.failed or tool_results.is_failure(message.text)
            yield row

    def _step(self, step: Step, number: int) -> Row:
        row: Row = {"kind": step.kind, "name": step.name, "place": place_of(step, number)}
        if step.message_index is None:
            row["span"] = step.span_id
            row["facts"] = [*step_spending(step), duration(step.end - step.start)]
            length = self._length or 1
            row["bar"] = [round((at - self._start) / length, 4) for at in (step.start, step.end)]
        if step.error or step.allowed is False:
            row["failed"] = True
        elif step.kind is StepKind.TOOL:
            row["failed"] = tool_results.is_failure(step.output or "")
        attributions = self._attributions.get(step.span_id, [])
        of_arguments = [attribution for attribution in attributions if attribution.tool]
        calls = [(c.name, c.arguments) for c in step.reply.tool_calls] if step.reply else []
        self._requested.update(calls)
        if step.kind is StepKind.TOOL and step.input is not None:
            shown_above = (step.name, compact(step.input)) in self._requested
            calls = [] if shown_above and not of_arguments else [(step.name, step.input)]
        if calls:
            unused: dict[str, list[Attribution]] = defaultdict(list)
            for attribution in of_arguments:
                unused[attribution.value].append(attribution)
            row["calls"] = [self._call(*call, unused) for call in calls]
        if claims := [self._value(a.argument, a.value, a) for a in attributions if not a.tool]:
            row["claims"] = claims
        if step.reply:
            self._said.add(step.reply.text)
            self._asked |= {call.id: call.name for call in step.reply.tool_calls}
        row["texts"] = [[label, _capped(text)] for label, text in self._texts(step) if text]
        return row

    def _texts(self, step: Step) -> Iterator[tuple[str, str | None]]:
        if step.kind is not StepKind.TOOL:
            yield "Input", step.input
        yield "Trusted context", step.trusted if step.trusted not in self._said else None
        self._said.add(step.trusted or "")
        yield "Phase", step.phase
        yield "Goal", step.goal
        yield "Plan", "\n".join(step.plan or ())
        yield "Decision", step.decision
        yield "Mapped", step.mention and f"{step.mention} \u2192 {step.chosen}"
        yield "Shortlist", ", ".join(step.shortlist or ())
        if step.allowed is not None:
            verdict = "allowed" if step.allowed else "denied"
            yield "Decision", ": ".join(filter(None, [verdict, step.reason]))
        if step.reply:
            yield "Reasoning", step.reply.reasoning
            yield "", step.reply.text
        yield "" if step.kind is StepKind.TOOL else "Output", step.output
        if step.error and (step.error_text or not step.output):
            yield "Error", ": ".join(filter(None, [step.error, step.error_text]))
        yield "Interrupted", step.interruption
        if step.span_id in self._schema_sources:
            specs = step.tools or filter(None, [step.spec])
            declared = (f"{s.name}: {s.description} {jsontext.dump(s.parameters)}" for s in specs)
            yield "Tools offered", "\n".join(declared)

    def _call(
        self, name: str, arguments: str, unused: dict[str, list[Attribution]]
    ) -> dict[str, Any]:
        parsed = jsontext.parse(arguments)
        is_object = isinstance(parsed, dict)
        leaves = list(islice(jsontext.leaves(parsed), _MAX_ARGUMENTS + 1)) if is_object else []
        if not is_object or len(leaves) > _MAX_ARGUMENTS:
            return {"name": name, "values": [self._value("", arguments, None)]}
        values = [
            self._value(path, jsontext.as_text(leaf), _take(unused.get(str(leaf), []), path))
            for path, leaf in leaves
        ]
        return {"name": name, "values": values}

    def _value(self, key: str, text: str, attribution: Attribution | None) -> dict[str, Any]:
        value = {"key": key, "text": _capped(text)}
        if attribution:
            self._links.append((value, attribution))
        return value

    def _origin(self, attribution: Attribution) -> dict[str, Any]:
        place = attribution.place()
        origin = {
            "basis": attribution.basis,
            "weak": attribution.weak,
            "source": self._source(attribution, place),
        }
        if place:
            origin |= {"field": _field_name(place), "match": _around(place)}
        return origin

    def _source(self, attribution: Attribution, place: Place | None) -> tuple[int, int] | None:
        """The row, and which of its texts. One step can bring several: a prompt, two results."""
        label = _SOURCE_LABELS.get(attribution.basis)
        kinds = _SOURCE_KINDS.get(attribution.basis, _RESULT_KINDS)
        whole = place and _capped(place.text)
        candidates = [
            ((text == whole, attribution.value.lower() in text.lower()), index, position)
            for index in self._held_by.get(attribution.source_id or "", ())
            for position, (its_label, text) in enumerate(self.rows[index]["texts"])
            if (its_label == label if label else self.rows[index]["kind"] in kinds)
        ]
        best = max(candidates, key=lambda candidate: candidate[0], default=None)
        return best[1:] if best else None


def _take(attributions: list[Attribution], path: str) -> Attribution | None:
    """One value can have another source under each argument. They come in the arguments' order."""
    argument = path.partition(".")[0].partition("[")[0]
    for index, attribution in enumerate(attributions):
        if attribution.argument in (argument, "*"):
            return attributions.pop(index)
    return None


def _field_name(place: Place) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in place.path)
    return "".join(parts).removeprefix(".")


def _around(place: Place) -> tuple[str, str, str]:
    """Return the text before a match, the match, and the text after it."""
    first = max(0, place.start - _AROUND_MATCH)
    last = place.end + _AROUND_MATCH
    before = "…" * (first > 0) + place.text[first : place.start]
    after = place.text[place.end : last] + "…" * (last < len(place.text))
    return before, _capped(place.text[place.start : place.end]), after


def _capped(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[:MAX_TEXT]}\n[{len(text) - MAX_TEXT:,} more characters are not in this report]"
