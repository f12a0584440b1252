"""The problems that `triage` found, in a terminal."""

from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from agentotel.evaluation.triage.changes import Change
from agentotel.report.outline import dollars
from agentotel.report.terminal import COLOURS, counted, plain

MAX_PROBLEMS = 30
_MAX_LABEL_VALUES = 5
_CHANGE_STYLES = {
    Change.NEW: "bold red",
    Change.WORSE: "bold red",
    Change.SAME: "bold",
    Change.BETTER: "bold green",
    Change.GONE: "bold green",
}


def print_triage(console: Console, result: dict[str, Any], everything: bool) -> None:
    problems = result["problems"]
    console.print(plain(_headline(result), "bold"))
    if result["partial"]:
        console.print("Only part of the runs could be read, so counts are too low.", style="yellow")
    shown = problems if everything else problems[:MAX_PROBLEMS]
    for number, problem in enumerate(shown, 1):
        console.print()
        console.print(_title(number, problem))
        for line in _details(problem, result):
            console.print(Padding(plain(line), (0, 0, 0, 3), expand=False))
    if len(shown) < len(problems):
        console.print(f"\n--all shows {len(problems) - len(shown):,} more.", style="dim")
    feedback = result["feedback"]
    if feedback["marked_failed"]:
        marked = counted(feedback["marked_failed"], "run")
        console.print(
            f"\nOf {marked} marked as failed, {feedback['without_finding']:,} had no finding."
        )


def _headline(result: dict[str, Any]) -> str:
    verdicts = ", ".join(f"{runs:,} {verdict}" for verdict, runs in result["verdicts"].items())
    found = counted(len(result["problems"]), "problem")
    headline = f"{found} in {counted(result['runs'], 'run')} ({verdicts})."
    if result["compare"]:
        old, new = (
            f"{side['version']} ({counted(side['runs'], 'run')})"
            for side in result["compare"].values()
        )
        headline += f" From {old} to {new}."
    return headline


def _title(number: int, problem: dict[str, Any]) -> Text:
    title = Text(f"{number}. ")
    if change := problem.get("change"):
        title.append(f"{change.upper()} ", _CHANGE_STYLES[change])
    title.append(plain(f"{problem['severity']} {problem['rule']}", COLOURS[problem["severity"]]))
    for part in ("agent", "tool", "argument", "error_code"):
        if problem[part]:
            title.append(f", {part.replace('_', ' ')} ").append(plain(problem[part], "bold"))
    return title


def _details(problem: dict[str, Any], result: dict[str, Any]) -> list[str]:
    size = _share(problem)
    if result["compare"]:
        size = f"{_share(problem['old'])} before, {_share(problem['new'])} now"
    if problem["cost"] is not None:
        size += f", which cost {dollars(problem['cost'])}"
    lines = [problem["message"], f"Runs: {size}."]
    if problem["first_seen"]:
        lines.append(
            f"Seen: {_minute(problem['first_seen'])} to {_minute(problem['last_seen'])} UTC"
        )
    if result["by"]:
        values = problem["by"]
        parts = [f"{v['value'] or '(none)'} {_share(v)}" for v in values[:_MAX_LABEL_VALUES]]
        if len(values) > len(parts):
            parts.append(f"and {len(values) - len(parts):,} more")
        lines.append(f"By {result['by']}: {'; '.join(parts)}")
    lines.append(f"Remedy: {problem['remedy']}")
    lines.append(f"Example: run {problem['example']} (fingerprint {problem['fingerprint']})")
    return lines


def _share(share: dict[str, Any]) -> str:
    if not share["checked"]:
        return "none checked"
    return f"{share['runs']:,} of {share['checked']:,} ({share['rate']:.1%})"


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
