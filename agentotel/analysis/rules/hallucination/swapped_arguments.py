from functools import lru_cache
from itertools import combinations

from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.rule import Rule
from agentotel.model.attribution import Basis
from agentotel.model.finding import Kind, Severity
from agentotel.model.step import Step
from agentotel.text import tool_names
from agentotel.text.patterns import regex

_BOUNDS = {"start": "end", "begin": "end", "from": "to", "min": "max", "since": "until"}
_BOUNDS |= {"in": "out"}
_MOMENT = regex(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")
_MAX_ARGUMENTS = 12


class SwappedArguments(Rule):
    """Two arguments hold each other's values.

    Each id was read from a field with the other argument's name, an e-mail address sits beside the
    argument that asks for one, or a period ends before it starts.

    Example (fails with the - lines, is healthy with the + lines):
      user: Reserve a desk from 3 to 9 May 2027.
    - call: reserve_desk(start_date="2027-05-09", end_date="2027-05-03") -> ok
    + call: reserve_desk(start_date="2027-05-03", end_date="2027-05-09") -> ok
    """

    name = "swapped-arguments"
    kind = Kind.TOOL_HALLUCINATION
    remedy = "Give the arguments distinct names and formats in the schema, and validate them."
    false_alarms = "A reply or a reversal, which swaps sender and recipient on purpose."
    checks_lone_calls = True

    @classmethod
    def may_fault_lone_call(cls, step: Step, arguments: object) -> bool:
        return isinstance(arguments, dict) and sum(map(_can_be_swapped, arguments)) > 1

    def on_request(self, call: Call) -> None:
        values = [v for v in call.values if v.key == v.argument and _can_be_swapped(v.key)]
        for first, second in combinations(values[:_MAX_ARGUMENTS], 2):
            if first.key == second.key or first.value == second.value:
                continue
            if self._swapped(call, first, second) or self._swapped(call, second, first):
                self.report(
                    call,
                    Severity.error_if(call.writes),
                    f"{call.argument_label(first.key)} and {call.argument_label(second.key)} "
                    f"of {call.label} hold each other's values.",
                    str(call),
                    argument=first.argument,
                )
                return

    def _swapped(self, call: Call, first: Value, second: Value) -> bool:
        if not tool_names.is_id_key(first.key):
            return _ends_before_it_starts(first, second)
        if tool_names.words(second.key)[-1:] == ("email",):
            return "@" in str(first.value) and "@" not in str(second.value)
        # `from_account` and `to_account` are rightly crossed in a refund.
        different_things = not _BOUNDS.keys() & {*tool_names.words(first.key + "_" + second.key)}
        return (
            different_things
            and tool_names.is_id_key(second.key)
            and self._was_called(first, call, second.key)
            and self._was_called(second, call, first.key)
        )

    def _was_called(self, value: Value, call: Call, name: str) -> bool:
        """Whether a value went by this name before, and never by the one that it has now."""
        names = {
            tool_names.words(other.key)
            for earlier in call.thread.calls[-20:]
            if earlier.succeeded
            for other in earlier.values
            if other.value == value.value
        }
        if tool_names.words(value.key) in names:
            return False
        lineage = self.run.provenance.field_of(value.value, call.known_sources)
        if lineage.basis is Basis.FIELD and lineage.field:
            names.add(tool_names.words(lineage.field.name))
        return tool_names.words(name) in names and tool_names.words(value.key) not in names


@lru_cache(maxsize=4096)
def _can_be_swapped(argument: str) -> bool:
    words = {*tool_names.words(argument)}
    return tool_names.is_id_key(argument) or bool(words & {"email", *_BOUNDS, *_BOUNDS.values()})


def _ends_before_it_starts(start: Value, end: Value) -> bool:
    opposite = tuple(_BOUNDS.get(word, word) for word in tool_names.words(start.key))
    if opposite != tool_names.words(end.key):
        return False
    first = str(start.value)
    last = str(end.value)
    dated = len(first) == len(last) and _MOMENT.fullmatch(first) and _MOMENT.fullmatch(last)
    return bool(dated) and first > last
