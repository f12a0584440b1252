"""One recorded attempt at a task, and assertions on it."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from rich.console import Console

from agentotel.analysis import registry
from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import Policy
from agentotel.formats import dialects
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.finding import Finding, Kind
from agentotel.model.run import Run, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import OUTCOME, TRIAL_ID
from agentotel.report.tree import print_run
from agentotel.runs.table import RunTable
from agentotel.sdk import runtime
from agentotel.sdk.api import trials
from agentotel.sdk.content.snapshot import Copier
from agentotel.testing.capture import listening
from agentotel.testing.perturbations import Change, Faults, Perturber

_WIDTH = 160
_OWNER = names.RUN_ATTRIBUTE_PREFIX + TRIAL_ID


def as_text(show: Callable[[Console], None]) -> str:
    text = io.StringIO()
    show(Console(file=text, width=_WIDTH, color_system=None, markup=False, emoji=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()


class Trial(trials.trial):
    """Records the runs inside its `with` block, with no need for `init()`."""

    def __init__(
        self,
        task: str = "task",
        number: int = 0,
        *,
        prompt: str = "",
        variant: str = "baseline",
        faults: Faults | None = None,
        change: Change | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(task, number, variant=variant)
        self.task, self.number, self.variant = task, number, variant
        self._prompt = prompt
        self.prompt_was_read = False
        self.policy: Policy | None = None
        self.error: BaseException | None = None
        """What ended the block, if anything did."""
        self.spans: list[Span] = []
        self._perturber = Perturber(f"{seed}/{task}/{number}", faults, change)
        self._others: set[object] = set()
        self._exits = ExitStack()
        self._read: tuple[int, list[Run]] = 0, []

    def __enter__(self) -> Self:
        self._exits.enter_context(listening(self._take))
        return super().__enter__()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.error = self.error or error
        self.policy = _active_policy()
        with self._exits:
            super().__exit__(kind, error, traceback)
        self.spans = self._own_spans()

    def _take(self, span: Span) -> None:
        # A run with no owner is ours too: a plain thread does not carry the labels.
        if span.attributes.get(_OWNER, self.id) == self.id:
            self.spans.append(span)
        else:
            self._others.add(span.attributes.get(names.RUN_ID))

    def _own_spans(self) -> list[Span]:
        return [s for s in self.spans if s.attributes.get(names.RUN_ID) not in self._others]

    def stand_in(self, step: Step, function: Callable[..., Any]) -> Callable[..., Any]:
        """Calls by a tool's own code, or by the test itself, are left alone."""
        if step.internal or step.is_root or step.kind not in (StepKind.TOOL, StepKind.RETRIEVAL):
            return function
        return self._perturber.around(step.name, function)

    @property
    def prompt(self) -> str:
        """The request to give the agent: the original, or a paraphrase."""
        self.prompt_was_read = True
        return self._prompt

    @property
    def outcome(self) -> object:
        """The outcome as it was recorded, or `None`."""
        return self._verdict.get(OUTCOME)

    @property
    def perturbations(self) -> list[tuple[str, str]]:
        """Each tool call that was interfered with, and how."""
        return self._perturber.applied

    @property
    def runs(self) -> list[Run]:
        """The runs so far. Beside an agent's, a lone call is the test's own and is left out."""
        runs = [run for run in self.all_runs if run.root.name != trials.NO_AGENT]
        return [run for run in runs if run.root.kind is StepKind.AGENT] or runs

    @property
    def all_runs(self) -> list[Run]:
        if self._read[0] != len(self.spans):
            table, count = RunTable(), len(self.spans)
            table.add(map(dialects.read, self._own_spans()), now=0, live=False)
            runs = [closed.run for closed in table.close_all(cut_short=True).closed]
            self._read = count, sorted(runs, key=lambda run: run.root.start)
        return self._read[1]

    @property
    def steps(self) -> list[Step]:
        steps = [s for run in self.runs for s in run.steps if s.kind is not StepKind.OTHER]
        return sorted(steps, key=lambda step: (step.start, -step.end))

    @property
    def calls(self) -> list[Call]:
        """The agent's tool calls, each with `name`, `arguments`, `result` and `failed`."""
        return [call for run in self.runs for call in run.calls]

    @property
    def findings(self) -> list[Finding]:
        return [finding for run in self.runs for finding in run.findings]

    def tree(self) -> str:
        return "\n\n".join(as_text(partial(print_run, run=run)) for run in self.runs)

    def assert_called(self, tool: str, /, **arguments: Any) -> None:
        """Asserts that the tool was called with at least these arguments."""
        __tracebackhide__ = True
        found = self._matching(tool, arguments)
        self._expect(found, f"{_spelled(tool, arguments)} was not called")

    def assert_not_called(self, tool: str, /, **arguments: Any) -> None:
        __tracebackhide__ = True
        found = self._matching(tool, arguments)
        self._expect(not found, f"{_spelled(tool, arguments)} was called")

    def assert_order(self, *tools: str) -> None:
        """Asserts that these tools were called in this order. Other calls may come between them."""
        __tracebackhide__ = True
        made = (call.name for call in self.calls)
        in_order = all(tool in made for tool in tools)
        self._expect(in_order, f"the calls do not include {', then '.join(tools)}")

    def assert_finding(self, name: str) -> None:
        """Asserts that there is a finding of this kind or rule."""
        __tracebackhide__ = True
        found = any(name in (finding.rule, finding.kind) for finding in self.findings)
        self._expect(found, f"there is no finding of {name}")

    def assert_no_findings(self, *names: str) -> None:
        """Asserts no finding of these kinds or rules, or of any. A named rule must have checked."""
        __tracebackhide__ = True
        found = [f.rule for f in self.findings if not names or {f.rule, f.kind} & set(names)]
        self._expect(not found, f"there are findings: {', '.join(dict.fromkeys(found))}")
        unchecked = {rule: why for run in self.runs for rule, why in run.unchecked.items()}
        incomplete = UncheckedReason.INCOMPLETE
        missed = [rule for rule, why in unchecked.items() if rule in names or why is incomplete]
        self._expect(not missed, f"the run could not be checked for {', '.join(missed[:5])}")
        policy = self.policy or _active_policy()
        known = {
            *Kind,
            *(rule.name for rule in registry.active()),
            *(policy.rule_names if policy else ()),
        }
        if unknown := set(names) - known:
            raise ValueError(f"{min(unknown)!r} is no kind or rule; `agentotel rules` lists them")

    def _matching(self, tool: str, arguments: dict[str, Any]) -> list[Call]:
        if not isinstance(tool, str):
            raise TypeError(f"give the tool's name, not a {type(tool).__name__}")
        named = [call for call in self.calls if call.name == tool]
        if arguments and any(call.raw_arguments is None for call in named):
            raise AssertionError(f"the arguments of {tool} were not recorded")
        wanted = Copier().copy(arguments).items()  # As they are recorded: a tuple is a list.
        return [call for call in named if wanted <= (call.arguments or {}).items()]

    def _expect(self, holds: object, problem: str) -> None:
        __tracebackhide__ = True
        if not self.runs:
            raise AssertionError("no run was recorded; put @agentotel.agent on the agent")
        if not holds:
            raise AssertionError(f"{problem}\n\n{self.tree()}")


def _active_policy() -> Policy | None:
    return runtime.active.settings.policy if runtime.active else None


def _spelled(tool: str, arguments: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
    return f"{tool}({listed})" if arguments else tool
