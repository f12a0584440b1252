from collections import defaultdict

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call, Thread, excerpt
from agentotel.analysis.history.sources import contains
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import exit_status, tool_names, tool_results
from agentotel.text.patterns import regex

_TIMES_FOR_A_WRITE = 3
_TIMES_FOR_OTHERS = 5
_TIMES_AT_THE_END = 3
_RECENT_TRIES = 8
_FIGURES = regex(r"[\d.,]+")


class FailingRetries(Rule):
    """One write failed in three replies in a row, each time with other arguments.

    The agent is guessing at what the tool wants. Failures with different targets are not retries.
    It is an error once a refusal comes back. While each error is a new one, or the user chose each
    new try, or each slot or name is taken, it is a warning. Trying again in a new turn, as it was
    or after an outage, is no guess.
    Other tools are often used by trial and error, so they get a warning, after five failures.
    A run that ends on three failed tries never recovered. That is an error, or a warning if each
    try took another tool. A call that was refused for an argument, sent again unchanged, and never
    put right is an error too.

    Example (fails with the - lines, is healthy with the + lines):
      call: refund_fee(amount=5) -> Error: wrong amount
      call: refund_fee(amount=6) -> Error: wrong amount
    - call: refund_fee(amount=7) -> Error: wrong amount
    + agent: How much was the fee?
    """

    name = "failing-retries"
    kind = Kind.RECOVERY_LOOP
    remedy = "Make the tool's error say what would be accepted, and cap the retries."
    false_alarms = "A tool that reports only one of several faults at a time."
    superseded_by = (RepeatedCall,)

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._streaks: dict[tuple[Thread, str], list[Call]] = defaultdict(list)

    @wakes_on(Cue.FAILURE)
    def on_earlier_result(self, call: Call) -> None:
        streak = self._streaks[call.thread, call.tool]
        if not call.failed or (streak and streak[-1].subject != call.subject):
            streak.clear()
        if streak and _was_asked_again(call, streak[-1]):
            streak[-1] = call
        elif call.failed and not (streak and _were_asked_together(call, streak[-1])):
            streak.append(call)

    @wakes_on(Cue.FAILURE)
    def on_result(self, call: Call) -> None:
        streak = self._streaks[call.thread, call.tool]
        length_before = len(streak)
        self.on_earlier_result(call)
        if len(streak) <= length_before:
            return
        times = _TIMES_FOR_A_WRITE if call.writes else _TIMES_FOR_OTHERS
        is_stuck = call.writes and len(streak) >= times and _is_stuck(streak)
        if len(streak) != times and not is_stuck:
            return
        if any(attempt.step.partial and attempt.arguments is None for attempt in streak):
            self.cannot_check(UncheckedReason.PARTIAL)  # Their targets may have differed.
        elif call.writes or (call.asked and call.signature != streak[-2].signature):
            self.report(
                call,
                Severity.error_if(is_stuck and not call.failure_is_in_doubt),
                f"{call.label} failed {len(streak)} times in a row.",
                f"{call} → {excerpt(call.result or '')}",
                subject=f"{call.topic} stuck" if is_stuck else call.topic,
            )

    @wakes_on(Cue.FAILURE)
    def on_answer(self, answer: Answer) -> None:
        if sum(call.failed for call in answer.calls) > 1:
            self._check_last_tries(answer)
            self._check_resent_calls(answer.calls)

    def _check_resent_calls(self, calls: list[Call]) -> None:
        for call in failures.unrecovered(calls):
            if not call.asked or not _was_resent(call, calls) or self._has_reported_an_error():
                continue
            if why := self.history.sources.missing:
                self.cannot_check(why)
                return
            message = f"{call.label} was refused for an argument, and sent again unchanged."
            self.report(call, Severity.ERROR, message, f"{call} → {excerpt(call.result or '')}")

    def _check_last_tries(self, answer: Answer) -> None:
        tries = answer.calls[-_TIMES_AT_THE_END:]
        if not answer.final or not all(map(_is_failed_try, tries)):
            return
        if len({call.step.span_id for call in tries}) < _TIMES_AT_THE_END:
            return
        if _have_own_targets(tries, answer.request) or self._has_reported_an_error():
            return
        if why := self.history.sources.missing:
            self.cannot_check(why)
            return
        last = tries[-1]
        message = f"The run ended after {len(tries)} failed tries, the last with {last.label}."
        severity = Severity.error_if(len({call.tool for call in tries}) < len(tries))
        self.report(last, severity, message, f"{last} → {excerpt(last.result or '')}")

    def _has_reported_an_error(self) -> bool:
        rules = (self.name, RepeatedCall.name)
        return any(f.rule in rules and f.severity is Severity.ERROR for f in self.run.findings)


def _is_failed_try(call: Call) -> bool:
    """A command's exit status, a refusal or "not found" may be the very answer that was sought."""
    if not call.failed or not call.asked or call.failure_is_in_doubt:
        return False
    result = call.result or ""
    is_an_answer = tool_results.is_not_found(result) or tool_results.is_refusal(result)
    is_an_answer = is_an_answer or _found_it_taken(call)
    return not is_an_answer and exit_status.read(result) is None


def _found_it_taken(call: Call) -> bool:
    result = call.result or ""
    return tool_results.is_taken(result) and not tool_results.is_outage(result)


def _have_own_targets(tries: list[Call], request: str) -> bool:
    """Whether the calls are about several records, or each about a thing that the user listed."""
    if len({call.subject for call in tries}) > 1:
        return True
    given = [{str(value.value) for value in call.values} for call in tries]
    shared = set.intersection(*given)
    listed = {text for values in given for text in values - shared if " " not in text}
    return sum(contains(request, text) for text in listed) >= len(tries)


def _was_resent(call: Call, calls: list[Call]) -> bool:
    """Whether the call before it was the same, and got the same complaint about an argument."""
    place = calls.index(call)
    previous = calls[place - 1]
    if place == 0 or previous.step is call.step:
        return False
    if (previous.signature, previous.result) != (call.signature, call.result):
        return False
    complaint = call.result or ""
    if not _is_failed_try(call) or tool_results.is_outage(complaint):
        return False
    said = set(tool_names.split_words(complaint[:400]))
    names = (set(tool_names.words(name)) for name in call.arguments or ())
    return any(name and name <= said for name in names)


def _were_asked_together(call: Call, previous: Call) -> bool:
    """A call from an earlier run has the step that showed it, and not one that asked for it."""
    return call.step is previous.step and not previous.context


def _was_asked_again(call: Call, previous: Call) -> bool:
    is_repeat = call.signature == previous.signature or tool_results.is_outage(call.result or "")
    return call.turn != previous.turn and is_repeat


def _is_stuck(streak: list[Call]) -> bool:
    """Whether the last error is an earlier one again, apart from its figures, by the agent's doing.

    It is the user's doing when each try has a turn of its own and is new, and nobody's when
    each new try is for something that is taken.
    """
    tries = streak[-_RECENT_TRIES:]
    *earlier, last = (_FIGURES.sub("", call.result or "") for call in tries)
    has_own_turns = len({call.turn for call in tries}) == len(tries)
    are_all_new = len({call.signature for call in tries}) == len(tries)
    seeks_a_free_one = all(map(_found_it_taken, tries))
    return last in earlier and not (are_all_new and (has_own_turns or seeks_a_free_one))
