"""Holds a run's tool calls against the reference's."""

from itertools import islice
from typing import NamedTuple

from agentotel.analysis.history.calls import Call, excerpt
from agentotel.evaluation.contrast import contrast
from agentotel.evaluation.references.tasks import ANY, Convention, ExpectedCall, Task
from agentotel.evaluation.scoring import arguments
from agentotel.evaluation.scoring.result import Break, Stage
from agentotel.model import jsontext
from agentotel.text import tool_names

_SHOWN = 600


class Route(NamedTuple):
    """The first break among a run's writes, and among its reads."""

    in_writes: Break | None = None
    """Nothing makes up for it."""
    in_reads: Break | None = None
    """A right answer shows that the run found the facts another way."""
    is_reference: bool = True


def compare(task: Task, calls: list[Call]) -> Route:
    """Compares the calls with the route that fits best. Order and extra reads cost nothing."""

    def distance(route: Route) -> list[int]:
        ranks = [broken.stage.rank if broken else len(Stage) for broken in route[:2]]
        return [-rank for rank in ranks]

    routes = task.routes or ([[]] if task.refuse else [])
    return min((_compare(task, route, calls) for route in routes), key=distance, default=Route())


def _compare(task: Task, route: list[ExpectedCall], calls: list[Call]) -> Route:
    specs = {call.name: call.spec for call in calls}
    reads, writes = [], []
    for expected in route:
        effect = expected.effect or tool_names.effect(expected.name, specs.get(expected.name))
        if task.convention is Convention.VAKRA or effect == "read":
            reads.append(expected)
        elif task.convention is not Convention.TAU or not tool_names.is_handoff(expected.name):
            writes.append(expected)
    unmatched = [read for index, read in enumerate(reads) if not _is_made(reads, index, calls)]
    needed = [] if task.convention is Convention.TAU else unmatched
    spare = [c for c in calls if needed and not any(_fulfils(expected, c) for expected in reads)]
    results = [jsontext.parse(call.result) for call in calls if call.succeeded]
    in_reads = [_explain(e, _nearest(e, spare), spare) for e in needed if not _is_among(e, results)]
    only_reading = {expected.name for expected in reads}
    others = [call for call in calls if call.name not in only_reading]
    return Route(_first(_in_writes(task, writes, others)), _first(in_reads), not unmatched)


def _is_made(reads: list[ExpectedCall], index: int, calls: list[Call]) -> bool:
    expected = reads[index]
    # A read that is listed twice with open arguments stands for two hops.
    earlier_hops = reads[:index].count(expected) if any(_freedom(expected)) else 0
    # Most runs keep to the reference's order, so the search starts at the same place.
    found = (call for call in calls[index:] + calls[:index] if _fulfils(expected, call))
    return any(islice(found, earlier_hops, None))


def _in_writes(task: Task, writes: list[ExpectedCall], calls: list[Call]) -> list[Break]:
    spare = sorted(calls, key=lambda call: call.failed)
    unmatched = []
    # An expected call that accepts anything must not take the call that another one needs.
    for expected in sorted(writes, key=_freedom):
        if call := next((call for call in spare if _fulfils(expected, call)), None):
            spare.remove(call)
        else:
            unmatched.append(expected)
    breaks = []
    for expected in unmatched:
        nearest = _nearest(expected, spare)
        breaks.append(_explain(expected, nearest, [call for call in spare if call.writes]))
        spare = [call for call in spare if call is not nearest]
    named = {expected.name for expected in writes}
    for call in spare:
        changes = call.name in named or (call.writes and task.convention is not Convention.VAKRA)
        if changes and not call.failed:
            reason = f"`{call.name}` made a change that the reference does not."
            breaks.append(Break(Stage.TOOL_CHOICE, reason, None, _shown(call), call.step))
    return breaks


def _fulfils(expected: ExpectedCall, call: Call) -> bool:
    if call.name != expected.name or arguments.compare(expected, call).size:
        return False
    return not call.failed or _is_among(expected, [jsontext.parse(call.result)])


def _is_among(expected: ExpectedCall, results: list[object]) -> bool:
    wanted = jsontext.parse(jsontext.as_text(expected.result))
    return wanted is not None and any(arguments.same(wanted, result) for result in results)


def _freedom(expected: ExpectedCall) -> tuple[bool, int]:
    return expected.arguments is None, str(expected).count(f'"{ANY}"')


def _nearest(expected: ExpectedCall, calls: list[Call]) -> Call | None:
    """A call that took effect is nearer than one that was refused."""
    alike = (call for call in calls if call.name == expected.name)
    return min(alike, key=lambda c: (c.failed, arguments.compare(expected, c).size), default=None)


def _explain(expected: ExpectedCall, call: Call | None, instead: list[Call]) -> Break:
    tool = f"`{expected.name}`"
    wanted = excerpt(str(expected), _SHOWN)
    if call is None:
        lacking = Break(Stage.TOOL_CHOICE, f"The run lacks a call to {tool}.", wanted)
        if not instead:
            return lacking
        return lacking._replace(actual=_shown(instead[-1]), step=instead[-1].step)
    missing, unexpected, wrong = arguments.compare(expected, call)
    if missing or unexpected:
        faults = [f"without {_listed(missing)}"] if missing else []
        faults += [f"with {_listed(unexpected)}, which the reference lacks"] if unexpected else []
        reason = f"{tool} was called {', and '.join(faults)}."
        return Break(Stage.ARGUMENT_NAMES, reason, wanted, _shown(call), call.step)
    if wrong:
        left, right = (
            jsontext.dump({key: (side or {})[key] for key in wrong})
            for side in (expected.arguments, call.arguments)
        )
        reason = f"{tool} was given the wrong {_listed(wrong)}."
        wanted = contrast(left, right, _SHOWN)
        actual = contrast(right, left, _SHOWN)
        return Break(Stage.ARGUMENT_VALUES, reason, wanted, actual, call.step)
    reason = f"{tool} was called as in the reference, but the call failed."
    return Break(Stage.TOOL_CHOICE, reason, wanted, excerpt(call.result or ""), call.step)


def _first(breaks: list[Break]) -> Break | None:
    return min(breaks, key=lambda broken: broken.stage.rank, default=None)


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _shown(call: Call) -> str:
    return f"{call.name}({excerpt(call.raw_arguments or '', _SHOWN)})"
