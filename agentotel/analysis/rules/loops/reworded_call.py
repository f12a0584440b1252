import json

from agentotel.analysis.history.calls import Call, Thread, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import repeats, tool_names
from agentotel.text.patterns import regex

_TIMES = 4
# Trying a few other words is the right thing to do when a search finds nothing.
_TIMES_WHEN_EMPTY = 7
# Different questions may well have the same short answer.
_MIN_RESULT_LENGTH = 50
_SEARCH_WORDS = frozenset(
    "search find retrieve query queries q question keyword keywords sql".split()
)
# Chinese and Japanese have no spaces, so each pair of characters stands for a word.
_UNSPACED = regex(r"(?=([\u3040-\u30ff\u4e00-\u9fff]{2}))")


class RewordedCall(Rule):
    """A search was put in other words four times in a row, and brought the same results each time.

    The hits may come in another order, with other scores or under another request id.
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
    return repeats.are_alike(_without_echo(streak[-1]), _without_echo(call), ranked=True)


def _queries(call: Call) -> list[str]:
    """Return the phrases that a call searches for. The name of a place or a person is not one."""
    is_search = not _SEARCH_WORDS.isdisjoint(tool_names.words(call.name))
    return [
        value.value
        for value in call.values
        if isinstance(value.value, str)
        and (" " in value.value or _UNSPACED.search(value.value))
        and (is_search or not _SEARCH_WORDS.isdisjoint(tool_names.words(value.key)))
    ]


def _query_words(call: Call) -> set[str]:
    text = " ".join(query[:400] for query in _queries(call)).lower()
    return {word.strip("\"'") for word in text.split()} | set(_UNSPACED.findall(text))


def _without_echo(call: Call) -> str:
    """Return the result without the query, which many search tools repeat."""
    result = call.result or ""
    for query in _queries(call):
        escaped = json.dumps(query)[1:-1]
        for spelling in {query, escaped, query.replace('"', '\\"')}:
            if f'"{spelling}"' in result or f"'{spelling}'" in result:
                result = result.replace(f'"{spelling}"', '""').replace(f"'{spelling}'", "''")
            elif result.partition("\n")[0].rstrip(":. ").endswith(spelling):
                result = result.replace(spelling, "", 1)
    return result
