"""`agentotel replay`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from agentotel.cli.options import (
    BAD_INPUT,
    CHECK_FAILED,
    AllOption,
    FilesArgument,
    Format,
    FormatOption,
    load_policy,
)

if TYPE_CHECKING:
    from agentotel.evaluation.replay.replayer import Today
    from agentotel.report.replay import Totals

_NO_CONTENT = (
    "recorded without content, so the calls have no arguments or results. Record again with "
    "`agentotel run --out FILE SCRIPT`, with `agentotel.init(capture_content=True)`, or, for "
    "other instrumentation, with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
)


class FailOn(StrEnum):
    ANY = "any"
    RESULT = "result"
    SCHEMA = "schema"
    DENIED = "denied"
    ALLOWED = "allowed"
    UNSURE = "unsure"


McpOption = Annotated[
    list[str] | None,
    typer.Option(metavar="URL|COMMAND", help="An MCP server: its URL, or its command in quotes."),
]


def replay(
    files: FilesArgument,
    tools: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE[:NAME]", help="A Python file or module with today's tools."),
    ] = None,
    mcp: McpOption = None,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Today's policy.")] = None,
    old_policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Compare with this. Default: the recorded decisions."),
    ] = None,
    run: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL", help="Really run this tool too, even if it writes."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Neither run nor look for this tool.")
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="A result's field that always differs, such as a time."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.01, max=86400, help="For each call.")
    ] = 30,
    format: FormatOption = Format.TEXT,
    fail_on: Annotated[
        list[FailOn] | None,
        typer.Option(case_sensitive=False, help="Exit with 1 on such a change. any omits unsure."),
    ] = None,
    everything: AllOption = False,
) -> None:
    """Hold recorded tool calls against today's tools and policy.

    Only tools that declare themselves read-only are run. The rest answer from the recording.
    """
    from agentotel.evaluation.replay.replayer import Today
    from agentotel.policies.file.document import unknown
    from agentotel.replay_tools.sources import ToolsError, open_tools

    has_tools = bool(tools or mcp)
    if not (has_tools or policy):
        _fail("give today's tools with --tools or --mcp, or today's policy with --policy")
    if old_policy and not policy:
        _fail("--old-policy needs --policy to compare it with")
    if run and not has_tools:
        _fail("--run needs --tools or --mcp")
    policies = load_policy(policy), load_policy(old_policy)
    try:
        with open_tools(tools or (), mcp or (), timeout) as found:
            if wrong := _names(run) - found.keys():
                _fail(f"--run: {unknown('tool', min(wrong), found)}")
            chosen = _names(run), _names(skip), _names(ignore)
            today = Today(found if has_tools else None, *policies, *chosen)
            totals, bad_input = _show(files, today, format, everything)
    except ToolsError as error:
        _fail(str(error))
    if totals.without_content:
        _fail(f"{totals.without_content:,} of {totals.runs:,} runs were {_NO_CONTENT}")
    if bad_input:
        raise typer.Exit(BAD_INPUT)
    if not (totals.calls or policy):
        _fail("the recording has no tool calls")
    failing = {str(kind) for kind in fail_on or ()}
    if FailOn.ANY in failing:
        failing |= set(FailOn) - {FailOn.UNSURE}
    if failing & totals.changes.keys():
        raise typer.Exit(CHECK_FAILED)
    if FailOn.RESULT in failing and has_tools and not totals.ran:
        _fail("no call was run, so no result was checked; --fail-on schema checks only the fit")


def _show(
    files: list[str], today: "Today", format: Format, everything: bool
) -> tuple["Totals", bool]:
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.replay.replayer import replay
    from agentotel.report import replay as report
    from agentotel.report.terminal import make_console
    from agentotel.runs.files import Recordings

    recordings = Recordings(files, progress=ReadingProgress(stream=True))
    console = make_console()
    totals = report.Totals()
    for run in recordings:
        result = replay(run, today)
        totals.add(result)
        if format is Format.JSON:
            print(report.json_line(result), flush=True)
        elif not result.no_content and (everything or result.changes):
            report.print_replay(console, result, everything)
    if format is Format.TEXT and totals.runs > totals.without_content:
        report.print_totals(console, totals)
    if advice := totals.advice():
        recordings.progress.say(advice)
    return totals, recordings.bad_input


def _names(given: list[str] | None) -> set[str]:
    return {name.strip() for names in given or () for name in names.split(",")} - {""}


def _fail(cause: str) -> NoReturn:
    from agentotel.report.terminal import plain

    typer.echo(plain(f"agentotel replay: {cause}").plain, err=True)
    raise typer.Exit(BAD_INPUT)
