"""A replay in a terminal, and as a line of JSON."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field

from rapidfuzz.distance import Prefix
from rich.console import Console
from rich.text import Text

from agentotel.evaluation.replay.differences import CUT
from agentotel.evaluation.replay.result import (
    Change,
    Comparison,
    Dependent,
    Difference,
    NotRun,
    Replay,
    Replayed,
)
from agentotel.report.terminal import counted, make_console, plain

_MAX_LISTED = 8
_MAX_VALUE = 120
_SHORT_RUN = 20
_LABELS = {
    Change.RESULT: ("RESULT CHANGED", "red"),
    Change.SCHEMA: ("NO LONGER FITS", "red"),
    Change.DENIED: ("NOW DENIED", "red"),
    Change.ALLOWED: ("NOW ALLOWED", "yellow"),
    Change.UNSURE: ("UNSURE", "yellow"),
}
_NOT_RUN = {
    NotRun.NO_TOOLS: "no tools were given",
    NotRun.SKIPPED: "skipped",
    NotRun.MISSING: "not among today's tools",
    NotRun.NO_CONTENT: "recorded without content",
    NotRun.PARTIAL: "not recorded whole",
    NotRun.MISFIT: "its arguments do not fit",
    NotRun.NEVER_RAN: "it did not run then",
    NotRun.FAILED: "it failed then, and might write now",
    NotRun.WRITE: "a write",
    NotRun.UNDECLARED: "not declared read-only",
    NotRun.DENIED: "today's policy does not allow it",
}


@dataclass
class Totals:
    runs: int = 0
    changed_runs: int = 0
    without_content: int = 0
    calls: int = 0
    ran: int = 0
    unchecked: int = 0
    changes: Counter[Change] = field(default_factory=Counter)
    not_run: Counter[NotRun] = field(default_factory=Counter)
    undeclared: set[str] = field(default_factory=set)

    def add(self, replay: Replay) -> None:
        self.runs += 1
        self.without_content += replay.no_content
        self.changed_runs += bool(replay.changes)
        self.changes.update(replay.changes)
        for step in replay.steps:
            self.calls += 1
            self.ran += step.not_run is None
            self.unchecked += step.policy is not None and step.policy.now.verdict == "unchecked"
            if step.not_run:
                self.not_run[step.not_run] += 1
            if step.not_run is NotRun.UNDECLARED:
                self.undeclared.add(step.tool)

    def advice(self) -> str | None:
        if not self.undeclared:
            return None
        return (
            f"not run, since nothing declares them read-only: {', '.join(sorted(self.undeclared))}."
            ' Declare a read with @agentotel.tool(effect="read") or readOnlyHint, or name it with'
            " --run."
        )


def print_replays(replays: Iterable[Replay], as_json: bool, everything: bool) -> Totals:
    """Prints each replay as it comes, and then their totals."""
    console = make_console()
    totals = Totals()
    for replay in replays:
        totals.add(replay)
        if as_json:
            print(json_line(replay), flush=True)
        elif not replay.no_content and (everything or replay.changes):
            print_replay(console, replay, everything)
    if not as_json and totals.runs > totals.without_content:
        print_totals(console, totals)
    return totals


def json_line(replay: Replay) -> str:
    """ASCII only, so that recorded text cannot steer a terminal."""
    return json.dumps(
        {
            "run": replay.run,
            "changes": sorted(set(replay.changes)),
            "no_content": replay.no_content,
            "steps": [asdict(step) | {"changes": step.changes} for step in replay.steps],
            "other_rulings": [
                {"subject": subject, "change": comparison.change, **asdict(comparison)}
                for subject, comparison in replay.other_decisions
            ],
        }
    )


def print_replay(console: Console, replay: Replay, everything: bool) -> None:
    source = f" in {replay.source}" if replay.source else ""
    lines = [plain(f"Run {replay.run}{source}", "bold")]
    whole = everything or len(replay.steps) <= _SHORT_RUN
    shown = [step for step in replay.steps if whole or step.changes]
    for step in shown:
        state = f"not run: {_NOT_RUN[step.not_run]}" if step.not_run else "same result"
        call = plain(f"{step.tool}({step.arguments or ''})", limit=_MAX_VALUE)
        note = "" if step.differences else f"  {state}"
        lines.append(Text.assemble(f"{step.step:>3} ", call, (note, "dim")))
        lines += [Text("      ") + line for line in _details(step, everything)]
    for subject, comparison in replay.other_decisions:
        lines.append(Text("    ") + plain(subject))
        lines += [Text("      ") + line for line in _comparison(comparison)]
    if hidden := len(replay.steps) - len(shown):
        lines.append(Text(f"    and {counted(hidden, 'call')} with no change (--all)", "dim"))
    console.print(Text("\n").join([*lines, Text()]))


def print_totals(console: Console, totals: Totals) -> None:
    said = f"{counted(totals.runs, 'run')}, {counted(totals.calls, 'call')}"
    said += f": {totals.ran:,} made again"
    reasons = "; ".join(f"{_NOT_RUN[why]}: {n:,}" for why, n in totals.not_run.most_common())
    if reasons:
        said += f", {totals.calls - totals.ran:,} answered from the recording ({reasons})"
    console.print(Text(f"{said}."))
    if totals.unchecked:
        calls = counted(totals.unchecked, "call")
        console.print(Text(f"The policy could not be checked on {calls} (--all).", "yellow"))
    found = ", ".join(f"{_LABELS[kind][0].lower()}: {n:,}" for kind, n in totals.changes.items())
    runs = counted(totals.changed_runs, "run")
    console.print(Text(f"Changes in {runs} ({found})." if found else "No change found.", "bold"))


def _details(step: Replayed, everything: bool) -> Iterator[Text]:
    for misfit in step.misfits:
        yield _labelled(Change.SCHEMA, misfit)
    kind = Change.UNSURE if step.doubt else Change.RESULT
    limit = None if everything else _MAX_LISTED
    for difference in step.differences[:limit]:
        yield _labelled(kind, _difference(difference))
    if limit and (more := len(step.differences[limit:])):
        yield Text(f"and {counted(more, 'more difference')} (--all)", "dim")
    if step.doubt:
        yield plain(step.doubt, "dim")
    dependents = sorted(step.dependents, key=lambda dependent: dependent.stale_at is None)
    yield from map(_dependent, dependents[:limit])
    if limit and (more := len(dependents[limit:])):
        yield Text(f"and {counted(more, 'more use')} (--all)", "dim")
    if step.policy:
        yield from _comparison(step.policy)


def _difference(difference: Difference) -> str:
    sides = _around_the_change(difference.was or "(absent)", difference.now or "(absent)")
    was, now = (plain(side, limit=_MAX_VALUE).plain for side in sides)
    return f"{difference.path or 'result'}: {was} -> {now}"


def _dependent(dependent: Dependent) -> Text:
    value = plain(dependent.value, limit=_MAX_VALUE).plain
    use = f"step {dependent.step} gave {value} to {dependent.tool} as `{dependent.argument}`"
    use = use if dependent.step else f"the answer stated {value}"
    if dependent.stale_at is None:
        return plain(f"{use}, which is still there", "dim")
    holder = f"`{dependent.stale_at}`" if dependent.stale_at else "the result"
    return plain(f"{use}, which {holder} no longer holds", "yellow")


def _comparison(comparison: Comparison) -> Iterator[Text]:
    now, change = comparison.now, comparison.change
    if change is Change.ALLOWED:
        yield _labelled(change, f"it was denied by {', '.join(comparison.was.rules)}")
    for rule, reason in zip(now.rules, now.reasons, strict=True):
        state = "still denied" if now.verdict == "denied" else "unchecked"
        said = f"{rule}: {reason}"
        yield _labelled(change, said) if change else plain(f"{state}: {said}", "dim")


def _labelled(change: Change, said: str) -> Text:
    label, colour = _LABELS[change]
    return Text.assemble((label, f"bold {colour}"), " ", plain(said, limit=4 * _MAX_VALUE))


def _around_the_change(was: str, now: str, lead: int = 30) -> tuple[str, str]:
    """Returns two long texts from shortly before their first difference."""
    start = Prefix.similarity(was, now) - lead
    return (CUT + was[start:], CUT + now[start:]) if start > lead else (was, now)
