from agentotel.analysis.history.calls import Call, Thread, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import repeats

_TIMES = 4
# Trying a few other words is the right thing to do when a search finds nothing.
_TIMES_WHEN_EMPTY = 7
# Different questions may well have the same short answer.
_MIN_RESULT_LENGTH = 50


class RewordedCall(Rule):
    """A search was put in other words four times in a row, and brought the same results each time.

    A search that finds nothing may be reworded six times. Searches for different things, such as
    other model numbers or dates, are not rewordings.

    Example (fails with the - lines, is healthy with the + lines):
      call: search(query="late fee") -> Our opening hours, our branches, and how to join a library
      call: search(query="fee due") -> Our opening hours, our branches, and how to join a library
      call: search(query="fee list") -> Our opening hours, our branches, and how to join a library
    - call: search(query="my fee") -> Our opening hours, our branches, and how to join a library
    + call: search(query="overdue") -> A late book costs 20 cents a day
    """

    name = "reworded-call"
    kind = Kind.RECOVERY_LOOP
    remedy = "Tell the model to open a result, use another source or stop when a search repeats."
    false_alarms = "A small collection, in which related questions rightly find the same pages."

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._streaks: dict[tuple[Thread, int, str], list[Call]] = {}

    def on_result(self, call: Call) -> None:
        if call.failed or not call.asked or not call.looks_up:
            return
        streak = self._streaks.setdefault((call.thread, call.turn, call.tool), [])
        if streak and streak[-1].step is call.step:
            return  # The model asked for both before it saw either result.
        if streak and not _rewords(call, streak):
            streak.clear()
        if len(streak) == _TIMES_WHEN_EMPTY or any(call.signature == c.signature for c in streak):
            return
        streak.append(call)
        if len(streak) != (_TIMES_WHEN_EMPTY if call.came_empty else _TIMES):
            return
        if self.history.sources.missing is UncheckedReason.PARTIAL:
            self.cannot_check(UncheckedReason.PARTIAL)
            return
        self.report(
            call,
            Severity.WARNING,
            f"{call.label} was asked the same in {len(streak)} wordings, and brought nothing new.",
            f"{streak[0]}, …, {call} → {excerpt(call.result or '')}",
            subject=call.topic,
        )


def _rewords(call: Call, streak: list[Call]) -> bool:
    if not call.came_empty and len(call.result or "") < _MIN_RESULT_LENGTH:
        return False
    words = _query_words(call)
    earlier = {word for other in streak for word in _query_words(other)}
    is_about_another = any(character.isdigit() for word in words - earlier for character in word)
    if is_about_another or not words & earlier:
        return False
    return repeats.are_alike(_without_echo(streak[-1]), _without_echo(call))


def _query_words(call: Call) -> set[str]:
    phrases = [str(value.value)[:400] for value in call.values if " " in str(value.value)]
    return {word.strip("\"'") for phrase in phrases for word in phrase.lower().split()}


def _without_echo(call: Call) -> str:
    """Return the result without the query, which many search tools repeat."""
    result = (call.result or "").replace('\\"', '"')
    for value in call.values:
        if isinstance(value.value, str) and " " in value.value:
            result = result.replace(f'"{value.value}"', "").replace(f"'{value.value}'", "")
    return result
