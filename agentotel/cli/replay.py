"""`agentotel replay`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agentotel.cli import options

_fail = partial(options.fail, "replay")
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


def replay(
    files: options.FilesArgument,
    tools: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE[:NAME]", help="A Python file or module with today's tools."),
    ] = None,
    mcp: options.McpOption = None,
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
    format: options.FormatOption = options.Format.TEXT,
    fail_on: Annotated[
        list[FailOn] | None,
        typer.Option(case_sensitive=False, help="Exit with 1 on such a change. any omits unsure."),
    ] = None,
    everything: options.AllOption = False,
) -> None:
    """Hold recorded tool calls against today's tools and policy.

    Only tools that declare themselves read-only are run. The rest answer from the recording.
    """
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.replay.replayer import Today, replay
    from agentotel.replay_tools.sources import open_tools
    from agentotel.replay_tools.startup import ToolsError
    from agentotel.report.replay import print_replays
    from agentotel.runs.files import Recordings
    from agentotel.text.suggestions import unknown

    has_tools = bool(tools or mcp)
    if not (has_tools or policy):
        _fail("give today's tools with --tools or --mcp, or today's policy with --policy")
    if old_policy and not policy:
        _fail("--old-policy needs --policy to compare it with")
    if run and not has_tools:
        _fail("--run needs --tools or --mcp")
    policies = options.load_policy(policy), options.load_policy(old_policy)
    recordings = Recordings(files, progress=ReadingProgress(stream=True))
    try:
        with open_tools(tools or (), mcp or (), timeout) as found:
            if wrong := _names(run) - found.keys():
                _fail(f"--run: {unknown('tool', min(wrong), found)}")
            chosen = _names(run), _names(skip), _names(ignore)
            today = Today(found if has_tools else None, *policies, *chosen)
            replay_run = partial(replay, today=today)
            # Today's tools are called from this process alone, one run after another.
            replays = map(replay_run, recordings) if has_tools else recordings.map(replay_run)
            totals = print_replays(replays, format is options.Format.JSON, everything)
    except ToolsError as error:
        _fail(str(error))
    if advice := totals.advice():
        recordings.progress.say(advice)
    if totals.without_content:
        _fail(f"{totals.without_content:,} of {totals.runs:,} runs were {_NO_CONTENT}")
    if recordings.bad_input:
        raise typer.Exit(options.BAD_INPUT)
    if not (totals.calls or policy):
        _fail("the recording has no tool calls")
    failing = {str(kind) for kind in fail_on or ()}
    if FailOn.ANY in failing:
        failing |= set(FailOn) - {FailOn.UNSURE}
    if failing & totals.changes.keys():
        raise typer.Exit(options.CHECK_FAILED)
    if FailOn.RESULT in failing and has_tools and not totals.ran:
        _fail("no call was run, so no result was checked; --fail-on schema checks only the fit")


def _names(given: list[str] | None) -> set[str]:
    return {name.strip() for names in given or () for name in names.split(",")} - {""}
