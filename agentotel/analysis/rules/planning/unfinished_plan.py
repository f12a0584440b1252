from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.text import actions, english

_MAX_ITEMS = 50
_OPTIONAL = {"if", "unless", "optional", "optionally", "otherwise", "maybe"}


class UnfinishedPlan(Rule):
    """A step of the run's last recorded plan was never carried out.

    A step counts when it is a tool's name, or names a tool's action in English, and has no "if".
    A run that says why it stopped, or waits for the user, is not reported.

    Example (fails with the - lines, is healthy with the + lines):
      user: Cancel loan LN-4021.
      plan: Look the loan up; Cancel the loan
      call: get_loan(loan_id="LN-4021") -> {"fee": 0}
    + call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "unfinished-plan"
    kind = Kind.PLANNING_ERROR
    remedy = "Check the plan off before answering, or record a new plan when it changes."
    false_alarms = "The agent rightly dropped a step, or did it in code that is not traced."

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._plan: Step | None = None
        self._done: set[str] = set()
        self._offered: set[str] = set()

    @wakes_on(Cue.OTHER_STEP, Cue.REASONING)
    def on_step(self, step: Step) -> None:
        if step.plan is not None:
            self._plan = step
        elif step.kind is not StepKind.MODEL:
            self._done.add(step.name)
        elif self._plan and not self._offered:
            self._offered = {spec.name for spec in step.tools or ()}

    @wakes_on(Cue.REASONING)
    def on_close(self, ending: Ending) -> None:
        plan = self._plan
        root = self.history.root
        answer = self.history.answer
        if not plan or ending is not Ending.FINISHED or not root or root is plan:
            return
        if root.error or root.interruption:
            return
        if answer and (answer.says.admits_trouble or answer.says.waits):
            return
        done = self._done | self.history.calls_to.keys()
        items = (plan.plan or [])[:_MAX_ITEMS]
        left = [number for number, item in enumerate(items, 1) if self._is_left(item, done)]
        if left and unseen.lacks_answer(self.history):
            self.cannot_check(UncheckedReason.NO_ANSWER)
        elif left:
            self.report(
                plan,
                Severity.WARNING,
                f"Step {', '.join(map(str, left))} of the plan was never carried out.",
                excerpt("; ".join(items[number - 1] for number in left)),
            )

    def _is_left(self, item: str, done: set[str]) -> bool:
        said = english.stems(item)
        if not _OPTIONAL.isdisjoint(item.lower().split()):
            return False
        if any(name in item or english.stems(name) <= said for name in done if name):
            return False
        if item.isidentifier() and "_" in item:
            return True
        verb = english.stem(next(iter(item.lower().split()), ""))
        if any(actions.is_named(name, said) or _reads(name, verb, said) for name in done):
            return False
        if any(name in item or english.stems(name) <= said for name in self._offered):
            return True
        # "Reply to the customer" is done by the answer.
        return verb in actions.ALL and verb not in english.stems("reply respond inform write draft")


def _reads(tool: str, verb: str, said: set[str]) -> bool:
    return verb not in actions.ALL and not actions.nouns(tool).isdisjoint(said)
