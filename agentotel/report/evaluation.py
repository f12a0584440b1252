"""An evaluation in a terminal."""

from collections import Counter
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from agentotel.evaluation.scoring.result import Stage, Verdict
from agentotel.report.terminal import counted, plain

MAX_SHOWN = 10
_STYLES = {"passed": "green", "failed": "red", "not_judged": "cyan", "missing": "yellow"}


def print_evaluation(console: Console, data: dict[str, Any], everything: bool) -> None:
    failures = [result for result in data["results"] if result["verdict"] == Verdict.FAILED]
    shown = failures if everything else failures[:MAX_SHOWN]
    for result in shown:
        console.print(_failure(result))
    if hidden := len(failures) - len(shown):
        console.print(f"{hidden:,} more failed; --all shows them.\n", style="dim")
    console.print(_headline(data))
    groups = {"all": data} | (data["by_capability"] if len(data["by_capability"]) > 1 else {})
    console.print(_table("Capability", groups))
    if len(data["by_depth"]) > 1:
        console.print(_table("Calls", data["by_depth"]))
    for note in _notes(data):
        console.print(plain(note))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _failure(result: dict[str, Any]) -> Text:
    place = f", span {result['span_id']}" if result["span_id"] else ""
    if result["message_index"] is not None:
        place = f", #{result['message_index']}"
    text = Text.assemble(
        plain(f"Task {result['task']}:", "bold"),
        (f" failed at {result['stage'].replace('_', ' ')} ", "red"),
        plain(f"(run {result['run']}{place})", "dim"),
        "\n  ",
        plain(result["reason"], limit=1000),
    )
    for label in ("expected", "actual"):
        if result[label]:
            text.append(f"\n  {label.title() + ':':<10}", "dim").append(plain(result[label]))
    return text.append("\n")


def _headline(data: dict[str, Any]) -> Text:
    counts = [
        Text(f"{data[verdict]:,} {verdict.replace('_', ' ')}", style)
        for verdict, style in _STYLES.items()
        if data[verdict]
    ]
    return Text.assemble((f"Score {percent(data['score'])}: ", "bold"), Text(", ").join(counts))


def _table(heading: str, groups: dict[str, dict[str, Any]]) -> Table:
    table = Table(heading, box=None, padding=(0, 0, 0, 2))
    for name in ("Total", "Score", "Policy", "Tool", "Names", "Values", "Answer"):
        table.add_column(name, justify="right")
    for label, group in groups.items():
        stages = (f"{group['stages'][stage]:,}" for stage in Stage)
        table.add_row(plain(label), f"{group['total']:,}", percent(group["score"]), *stages)
    return table


def _notes(data: dict[str, Any]) -> list[str]:
    results = data["results"]
    refusals = data["refusals"]
    notes = []
    judging = data["judging"]
    if judging and judging["failed"]:
        cases = (
            f"{judging['failed']:,} of {counted(judging['failed'] + judging['decided'], 'answer')}"
        )
        notes.append(f"The judge failed on {cases}: {judging['error']}.")
    if data["other_route"]:
        notes.append(f"{counted(data['other_route'], 'run')} passed by another route.")
    if refusals["should_refuse"]:
        share = f"{refusals['refused']:,} of {counted(refusals['should_refuse'], 'request')}"
        notes.append(f"Refused {share} that should be refused.")
    if refusals["wrongly_refused"]:
        requests = counted(refusals["wrongly_refused"], "request")
        notes.append(f"Refused {requests} that can be answered.")
    reasons = Counter(r["reason"] for r in results if r["verdict"] == Verdict.NOT_JUDGED)
    notes += [f"{why} ({counted(runs, 'run')})" for why, runs in reasons.most_common(MAX_SHOWN)]
    if reasons:
        low, high = map(percent, data["score_range"])
        notes.append(f"Once those are judged, the score will be between {low} and {high}.")
    unchecked = Counter(what for result in results for what in result["unchecked"])
    notes += [f"Not checked in {counted(runs, 'run')}, {what}." for what, runs in unchecked.items()]
    if missing := [result["task"] for result in results if result["verdict"] == Verdict.MISSING]:
        names = ", ".join(missing[:MAX_SHOWN]) + ", ..." * (len(missing) > MAX_SHOWN)
        notes.append(f"Tasks with no run count against the score: {names}")
    if left_out := data["runs_without_reference"]:
        notes.append(f"Left out: {counted(left_out, 'run')} with no reference.")
    if gate := data["gate"]:
        notes.append(f"Gate {gate['result']}: {gate['detail']}.")
    return notes
