"""The order, numbers, times and costs of a run's steps, for the terminal and the HTML report."""

from collections import defaultdict

from agentotel.model import jsontext
from agentotel.model.messages import Message
from agentotel.model.run import Run
from agentotel.model.step import Step, StepKind
from agentotel.model.usage import Usage
from agentotel.report.terminal import counted


def outline(steps: list[Step], keep: set[str]) -> list[tuple[Step, str | None]]:
    """Lists steps in reading order, each with its nearest ancestor that is shown.

    Non-agent spans are left out, and so is a transcript's root, unless in `keep`.
    """
    ordered = sorted(steps, key=lambda step: (step.start, -step.end))
    ids = {step.span_id for step in steps}
    children: dict[str | None, list[Step]] = defaultdict(list)
    for step in ordered:
        children[step.parent_id if step.parent_id in ids else None].append(step)
    rows: list[tuple[Step, str | None]] = []
    # The steps after the tops matter only when their parents form a cycle.
    stack: list[tuple[Step, str | None]] = [(s, None) for s in reversed(children[None] + ordered)]
    while stack:
        step, parent_id = stack.pop()
        if step.span_id not in ids:
            continue
        ids.remove(step.span_id)
        frame = step.kind is StepKind.OTHER or (step.is_root and step.message_index is not None)
        if not frame or step.span_id in keep:
            rows.append((step, parent_id))
            parent_id = step.span_id
        stack += [(child, parent_id) for child in reversed(children[step.span_id])]
    return rows


class ResultsOnSteps:
    """The results that a tool's span shows. A model is then sent them, often in other words."""

    def __init__(self, run: Run) -> None:
        spans = [
            step
            for step in run.steps
            if step.kind is StepKind.TOOL and step.message_index is None and _has_result(step)
        ]
        span_ids = {step.span_id for step in spans}
        self._texts = {compact(step.output or "") for step in spans}
        self._by_call_id: dict[str, set[bool]] = defaultdict(set)
        for call in run.calls:
            is_shown = call.execution is not None and call.execution.span_id in span_ids
            self._by_call_id[call.id].add(is_shown)

    def __contains__(self, result: Message) -> bool:
        answers = self._by_call_id.get(result.call_id, set())
        if len(answers) == 1:
            return True in answers
        # The id is unknown, or calls with and without a span share it.
        return compact(result.text) in self._texts


def _has_result(step: Step) -> bool:
    return step.output is not None or step.error_text is not None


def compact(text: str) -> str:
    """The same for a value that the application wrote out again with other spacing."""
    return jsontext.as_text(jsontext.parse(text))


def place_of(step: Step, number: int) -> str:
    """A transcript's steps go by their index in `messages`."""
    return f"#{number if step.message_index is None else step.message_index}"


def duration(nanoseconds: int) -> str:
    seconds = max(nanoseconds, 0) / 1e9
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def step_spending(step: Step) -> list[str]:
    if step.kind is not StepKind.MODEL:
        return []
    return spending(Usage(step.input_tokens, step.output_tokens, cost=step.cost))


def spending(usage: Usage) -> list[str]:
    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    facts = [counted(tokens, "token")] if tokens else []
    if usage.cost is not None:
        facts.append(("at least " if usage.unpriced_calls else "") + dollars(usage.cost))
    return facts


def dollars(cost: float) -> str:
    """A cost has at least two significant digits, since most calls cost less than a cent."""
    places = next((n for n in range(2, 9) if cost >= 10 ** (1 - n)), 9 if cost else 2)
    return f"${cost:,.{places}f}"
