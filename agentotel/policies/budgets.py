"""What a run has spent."""

from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.policies.compiled import PolicyRule
from agentotel.policies.context import RuleContext
from agentotel.policies.file.conditions import Unknown


class Spending:
    def __init__(self) -> None:
        self.steps = self.tokens = 0
        self.cost = 0.0
        self._start: int | None = None
        self._unknown: set[str] = set()
        self._last_call: Step | None = None
        self._running: set[str] = set()
        """The model calls in progress, by span id."""

    def start_model_call(self, step: Step) -> None:
        if step.is_chat and step.parent_id not in self._running:
            self._running.add(step.span_id)

    def add_model_call(self, step: Step) -> None:
        self._running.discard(step.span_id)
        last, self._last_call = self._last_call, step
        if last and last.parent_id == step.span_id:
            return  # A second instrumentation's record of the same call.
        self.steps += step.is_chat
        self.tokens += (step.input_tokens or 0) + (step.output_tokens or 0)
        self.cost += step.cost or 0
        if not (step.error or step.interruption):
            self._unknown |= {"tokens"} if step.input_tokens is None else set()
            self._unknown |= {"cost"} if step.cost is None else set()

    def lose_count(self) -> None:
        self._unknown |= {"steps", "tokens", "cost"}

    def note_start(self, step: Step) -> None:
        self._start = min(self._start or step.start, step.start)

    def excess(self, rule: PolicyRule, context: RuleContext, starting: bool) -> str | None:
        """`starting` counts a step that is about to run, and the model calls in progress."""
        budget = rule.spec.budget
        at = context.step
        seconds = (max(at.start, at.end) - (self._start or at.start)) / 1e9
        steps = self.steps
        if starting:
            is_second_record = at.is_chat and at.parent_id in self._running
            steps += len(self._running) + (not is_second_record)
        spent = {"steps": steps, "tokens": self.tokens, "cost": self.cost}
        spent["seconds"] = 0 if at.message_index is not None else seconds
        limits = {name: limit for name in spent if (limit := getattr(budget, name)) is not None}
        for name, limit in limits.items():
            if spent[name] > limit:
                return f"went over its budget of {limit:g} {'dollars' if name == 'cost' else name}"
        if limits.keys() & self._unknown or ("seconds" in limits and at.message_index is not None):
            raise Unknown(UncheckedReason.NO_USAGE)
        return None
