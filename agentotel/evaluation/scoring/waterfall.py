"""One attempt through the stages: policy, tool calls, then the answer."""

from typing import Any

from agentotel.analysis.history.calls import excerpt
from agentotel.analysis.history.sources import Origin
from agentotel.evaluation.chat_client import ChatError
from agentotel.evaluation.references.tasks import ANY, Convention, Task
from agentotel.evaluation.references.vakra import RETRIEVER_PREFIX
from agentotel.evaluation.scoring import adherence, answers, routes
from agentotel.evaluation.scoring.attempt import Attempt
from agentotel.evaluation.scoring.judge import Judge, Opinion
from agentotel.evaluation.scoring.result import Break, Score, Stage, Verdict
from agentotel.model import jsontext
from agentotel.model.run import Ending
from agentotel.text import tool_results

_SHOWN = 600
_MAX_FOR_JUDGE = 60_000


def unscored(task: Task) -> Score:
    name = f"{task.suite}/{task.task_id}" if task.suite else task.task_id
    depth = len(task.routes[0]) if task.routes else None
    return Score(name, task.capability or _capability(task), depth, _should_refuse(task))


class Waterfall:
    """Fills in `score`. The stages that need no model run at once, and `finish` does the rest."""

    def __init__(self, task: Task, attempt: Attempt, policy_rules: frozenset[str]) -> None:
        self.score = score = unscored(task)
        score.run = attempt.runs[-1].id
        score.run_key = attempt.runs[-1].key
        self._task, self._attempt = task, attempt
        self._facts = [] if score.should_refuse else answers.facts_of(task.answer)
        self._expects_text = bool(self._facts) or score.should_refuse
        self._text = attempt.answer.text if attempt.answer else ""
        if task.convention is Convention.TAU:
            self._text = "\n".join(dict.fromkeys(filter(None, attempt.replies)))
        self._route = routes.Route()
        if not adherence.is_understood(task):
            score.unchecked.append("policy: the instructions are in no wording that is known")
        missed = sorted(policy_rules & {rule for run in attempt.runs for rule in run.unchecked})
        score.unchecked += [f"policy: the rule {rule} lacked its data" for rule in missed]
        if broken := adherence.first_breach(task, attempt, policy_rules):
            self._fail(broken)
        elif attempt.unchecked_reason:
            self._leave_open(attempt.unchecked_reason.advice)
        else:
            self._route = routes.compare(task, attempt.calls)
            self._check_calls()

    @property
    def _is_open(self) -> bool:
        return self.score.verdict is Verdict.MISSING

    def finish(self, judge: Judge | None) -> None:
        if not self._is_open:
            return
        case = self._case() if judge and self._text.strip() else None
        if judge and case and (self._expects_text or case["sources"]):
            try:
                self._settle(judge.ask(case))
            except ChatError as error:
                self._leave_open(str(error))
        else:
            self._settle(self._own_opinion())

    def _fail(self, broken: Break) -> None:
        self.score.fail(broken)
        run = self._attempt.run_with(broken.step)
        self.score.run = run.id
        self.score.run_key = run.key

    def _check_calls(self) -> None:
        route, last = self._route, self._attempt.runs[-1]
        root = last.root
        shown_by_answer = self.score.should_refuse or (self._facts and self._has_looked())
        if route.in_writes:
            self._fail(route.in_writes)
        elif route.in_reads and not shown_by_answer:
            self._fail(route.in_reads)
        elif root.error:
            self._fail_answer(f"The run ended with an error: {root.error_text or root.error}")
        elif last.ending is Ending.SILENT and not self._text.strip():
            self._fail_answer("The run never finished.")
        elif self._expects_text and not self._text.strip():
            self._fail_answer("The run gave no answer.")
        if not self._is_open and self._expects_text:
            self.score.refused = not route.in_writes and answers.declines(self._text)

    def _has_looked(self) -> bool:
        """An answer from memory is no other route. A result that was not recorded may be one."""
        return any(
            not call.failed and (call.result is None or not tool_results.is_empty(call.result))
            for call in self._attempt.calls
        ) or any(source.origin is Origin.DOCUMENT for source in self._attempt.sources)

    def _own_opinion(self) -> Opinion:
        refused = answers.declines(self._text)
        if self.score.should_refuse:
            unclear = "its words do not show whether the answer declines"
            reason = "The run should have declined." if refused is False else unclear
            return Opinion(refused, None, refused, reason)
        statement = answers.Statement(self._text)
        held = {fact: statement.holds(fact) for fact in self._facts}
        if lacking := [fact for fact, stated in held.items() if stated is False]:
            reason = f"The answer does not state {excerpt(', '.join(lacking))}"
            return Opinion(False, None, refused, reason.removesuffix(".") + ".")
        if None in held.values():
            return Opinion(None, None, None, "the answer may give the reference in other words")
        return Opinion(True, None)

    def _grounded(self, opinion: Opinion) -> Opinion:
        """Grounding comes from the engine's provenance, unless a judge has said."""
        is_settled = opinion.correct is False or opinion.grounded is not None
        if is_settled or not self._attempt.can_trace:
            return opinion
        expected = answers.Statement(" ".join(self._facts))
        unsupported = [value for value in self._attempt.unsupported() if not expected.holds(value)]
        if self._route.in_reads:
            names = filter(answers.is_name, self._facts)
            unsupported += [name for name in names if not self._attempt.has_read(name)]
        reason = f"No prompt or result supports {excerpt(', '.join(unsupported))}."
        return opinion._replace(grounded=not unsupported, reason=reason)

    def _settle(self, opinion: Opinion) -> None:
        score = self.score
        if self._expects_text and opinion.correct is None:
            self._leave_open(f"{opinion.reason}; --judge can decide")
            return
        opinion = self._grounded(opinion)
        if score.should_refuse:
            score.refused = opinion.correct
        elif self._facts:
            score.refused = bool(opinion.refused) and not opinion.correct
        if opinion.correct is False or opinion.grounded is False:
            self._fail_answer(opinion.reason or "The judge gave no reason.")
            return
        if opinion.grounded is None and self._text and not score.should_refuse:
            score.unchecked.append("grounding: not all that the agent read could be seen")
        score.verdict, score.reason = Verdict.PASSED, ""
        score.route = "reference" if self._route.is_reference else "other"

    def _fail_answer(self, reason: str) -> None:
        """A wrong answer after the wrong reads broke at the reads."""
        answer = self._attempt.answer
        expected = excerpt(jsontext.as_text(self._task.answer), _SHOWN) if self._facts else None
        actual = excerpt(answer.text, _SHOWN) if answer else None
        own = Break(Stage.ANSWER, reason, expected, actual, answer.step if answer else None)
        self._fail(own if self.score.should_refuse else self._route.in_reads or own)

    def _leave_open(self, why: str) -> None:
        self.score.verdict, self.score.reason = Verdict.NOT_JUDGED, f"Not judged: {why}."

    def _case(self) -> dict[str, Any]:
        sources = self._attempt.sources
        requests = [source.text for source in sources if source.origin is Origin.USER]
        shown = [{"from": str(s.call or s.origin), "text": s.text} for s in sources]
        # Shown only a part, a judge would take a fact from the rest for an invention.
        whole = self._attempt.can_trace and sum(len(s.text) for s in sources) <= _MAX_FOR_JUDGE
        checks_grounding = whole and self._has_looked() and not self.score.should_refuse
        return {
            "requests": requests or [self._task.question],
            "sources": shown if checks_grounding else None,
            "reference_answer": self._task.answer if self._facts else None,
            "should_refuse": self.score.should_refuse,
            "answer": self._text,
        }


def _should_refuse(task: Task) -> bool:
    """VAKRA has no flag for it: its reference answer declines."""
    facts = answers.facts_of(task.answer)
    is_worded = task.convention is Convention.VAKRA and len(facts) == 1 and len(facts[0]) < 200
    return task.refuse or (is_worded and bool(answers.declines(facts[0])))


def _capability(task: Task) -> str:
    calls = task.routes[0] if task.routes else []
    retrieves = {call.name.startswith(RETRIEVER_PREFIX) for call in calls}
    if task.instructions or task.forbidden_tools or len(retrieves) > 1:
        return "multi_source"
    if not task.routes:
        return "answer_only"
    if len(calls) < 2:
        return "tool_selection" if calls else "no_tools"
    passes_handles = any(ANY in (call.arguments or {}).values() for call in calls[1:])
    return "chaining" if passes_handles and retrieves == {False} else "multi_hop"
