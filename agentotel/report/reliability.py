"""A reliability result in a terminal."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from agentotel.evaluation.reliability.result import (
    METRICS,
    Change,
    Comparison,
    Divergence,
    Interval,
    Rate,
    Reliability,
)
from agentotel.report.terminal import counted, plain

_MAX_ROWS = 10
_SHOWN_K = 1, 2, 3, 4, 5, 8, 10, 20, 50
_NAME = 120
_BAR = 20
_DIFFERENCES = {
    "tool": "call {call} is to another tool",
    "arguments": "call {call} has other arguments",
    "result": "call {call} is the same, but fails in only one group",
    "stopped": "stops before call {call}",
    "continued": "makes a call {call}, where passing trials are done",
    "answer": "makes the same calls, so the difference is in what was said or returned",
}
_Item = TypeVar("_Item")
_Row = Sequence[Text | str]


def print_reliability(
    console: Console, result: Reliability, everything: bool = False, brief: bool = False
) -> None:
    """`brief` is for a failed test, and leaves out what is undefined or only of interest."""
    view = _View(console, result, everything)
    view.scores(brief)
    view.rates("variant", result.by_variant)
    if not brief:
        view.breakdowns()
        view.agents()
    view.unsteady()
    if result.comparison:
        view.comparison(result.comparison)
    view.ending()


class _View:
    def __init__(self, console: Console, result: Reliability, everything: bool) -> None:
        self._console = console
        self._result = result
        self._everything = everything
        self._left_out = 0

    def scores(self, brief: bool) -> None:
        result = self._result
        size = f"{counted(result.runs, 'run')} of {counted(result.tasks, 'task')}"
        self._console.print(Text(size, "bold"), f"(95% intervals, over {result.intervals_over})")
        if result.success:
            success = f"{result.success.rate:.1%} ({_share(result.success)})"
            self._console.print(Text("Success rate", "bold"), success)
        passes: list[_Row] = [
            [f"pass^{k}", *self._estimate(f"pass^{k}"), _bar(estimate.value)]
            for k, estimate in result.pass_hat_k.items()
            if self._shows(f"pass^{k}")
        ]
        self._table("Chance that k trials of a task all pass", passes)
        rows: list[_Row] = []
        for dimension, total in result.dimensions.items():
            names = [name for name, metric in METRICS.items() if metric.dimension == dimension]
            if brief:
                names = [name for name in names if result.metrics[name].value is not None]
            if brief and not names:
                continue
            is_told = total.value is not None or not names
            shown = self._estimate(dimension) if is_told else ["-", Text("not measured", "dim")]
            rows.append([Text(dimension, "bold"), *shown])
            rows += [[f"  {n} {METRICS[n].title}", *self._estimate(n)] for n in names]
        self._table("Scores, from 0 to 1", rows)

    def _estimate(self, name: str) -> list[Text | str]:
        estimate = self._result.scores[name]
        if estimate.value is None:
            return ["-", Text(f"needs {estimate.needs}", "dim")]
        remark = _interval(estimate.interval)
        if tasks := self._result.rests_on.get(name):
            remark.append(f" rests on {counted(tasks, 'task')}", "yellow")
        return [f"{estimate.value:.3f}", remark]

    def _shows(self, name: str) -> bool:
        ks = (*_SHOWN_K, max(self._result.pass_hat_k))
        return self._everything or "^" not in name or name in [f"pass^{k}" for k in ks]

    def rates(self, title: str, rates: list[Rate]) -> None:
        if len(rates) > 1:
            self._table(f"Success by {title}", map(_rate, rates))

    def breakdowns(self) -> None:
        result = self._result
        self.rates("tool calls", result.by_depth)
        self.rates("number of agents", result.by_agents)
        bins: list[_Row] = [
            [f"{b.low:.1f}-{b.high:.1f}", counted(b.runs, "run"), f"{b.rate:.3f}", _bar(b.rate)]
            for b in result.calibration
        ]
        self._table("Success by stated confidence", bins)

    def agents(self) -> None:
        rows: list[_Row] = []
        for group in self._result.delegation:
            if group.independent_rate is None:
                against = "no run has one agent, to compare with"
            else:
                against = f"{group.independent_rate:.3f} if they failed independently"
            factor = "" if group.amplification is None else f"x{group.amplification:.2f}"
            rows.append([f"{group.agents} agents", f"{group.failure_rate:.3f}", against, factor])
        self._table("Failure rate with delegation", rows)
        rows = []
        for pair in self._first(self._result.coupling):
            shared = [f"{pair.shared_context:.0%} of context"] if pair.shared_context else []
            shared += pair.shared_tools
            slips = f"both slip in {pair.slipped_together:,} of {counted(pair.runs, 'run')}"
            rows.append(
                [
                    plain(" + ".join(pair.agents), limit=_NAME),
                    f"{slips} ({pair.expected_together:.1f} by chance)",
                    plain(f"share {', '.join(shared)}" if shared else "", limit=_NAME),
                ]
            )
        self._table("Agents that work together", rows)

    def unsteady(self) -> None:
        if self._result.unsteady:
            self._heading("Unsteady tasks, and where failing trials leave the passing ones")
        for task in self._first(self._result.unsteady):
            passed = f": {task.successes:,} of {task.runs:,} passed"
            self._console.print(Text.assemble("  ", plain(task.task, "bold", _NAME), passed))
            for divergence in self._first(task.partings, 2):
                self._console.print(_divergence(divergence))

    def comparison(self, comparison: Comparison) -> None:
        title = f"Against the baseline, on {counted(comparison.shared_tasks, 'shared task')}"
        title += f" ({comparison.other_tasks:,} in one set only)" * bool(comparison.other_tasks)
        changes: list[_Row] = [
            [
                name,
                f"{change.before:.3f} -> {change.after:.3f}",
                f"{change.after - change.before:+.3f}",
                _verdict(change, comparison),
            ]
            for name, change in comparison.changes.items()
            if self._shows(name) or name in comparison.regressions
        ]
        self._table(title, changes)
        moved: list[_Row] = [
            [plain(c.after.label, limit=_NAME), f"{_share(c.before)} -> {_share(c.after)}"]
            for c in self._first(comparison.tasks)
        ]
        self._table("Tasks that moved, the largest fall first", moved)

    def ending(self) -> None:
        notes = list(self._result.notes)
        if self._left_out:
            notes.append(f"Not shown: {counted(self._left_out, 'row')}. --all shows everything.")
        if notes:
            self._console.print(Text("\n").join([Text(), *(plain(note, "dim") for note in notes)]))
        checks: list[_Row] = [
            [Text("ok", "green") if c.passed else Text("FAILED", "red"), f"{c.name}: {c.detail}"]
            for c in self._result.gate
        ]
        self._table(f"Gate {'passed' if self._result.passed else 'failed'}", checks)

    def _first(self, items: list[_Item], most: int = _MAX_ROWS) -> list[_Item]:
        shown = items if self._everything else items[:most]
        self._left_out += len(items) - len(shown)
        return shown

    def _heading(self, title: str) -> None:
        self._console.print(Text(f"\n{title}", "bold"))

    def _table(self, title: str, rows: Iterable[_Row]) -> None:
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        for row in rows:
            table.add_row(*row)
        if table.row_count:
            self._heading(title)
            self._console.print(table)


def _interval(interval: Interval | None) -> Text:
    return Text(f"{interval[0]:.2f}-{interval[1]:.2f}" if interval else "", "dim")


def _bar(value: float | None) -> Text:
    return Text("#" * round((value or 0) * _BAR), "cyan")


def _share(rate: Rate) -> str:
    return f"{rate.successes:,}/{rate.runs:,}"


def _rate(rate: Rate) -> _Row:
    return [rate.label, _share(rate), f"{rate.rate:.3f}", _interval(rate.interval), _bar(rate.rate)]


def _verdict(change: Change, comparison: Comparison) -> Text:
    if not change.beyond_noise:
        return Text(
            "within noise" if comparison.has_enough_trials else "too few trials to tell", "dim"
        )
    word, colour = ("worse", "red") if change.after < change.before else ("better", "green")
    return Text(f"{word} (p = {change.p_value:.3f})", colour)


def _divergence(divergence: Divergence) -> Text:
    what = _DIFFERENCES[divergence.difference].format(call=divergence.call)
    place = f", span {divergence.span_id}" if divergence.span_id else ""
    place += "" if divergence.message_index is None else f", #{divergence.message_index}"
    text = Text(f"    {len(divergence.runs):,} failing: {what} ")
    text.append(plain(f"({divergence.runs[0][:_NAME]}{place})", "dim"))
    calls = [("failing", "red", divergence.failing)]
    calls += [("passing", "green", call) for call in divergence.passing]
    for label, colour, call in calls:
        if call:
            text.append(f"\n      {label} ", colour).append(plain(call, limit=2 * _NAME))
    return text
