"""`agentotel reliability`."""

from typing import TYPE_CHECKING, Annotated

import typer

from agentotel.cli.html import HtmlFile, HtmlOption
from agentotel.cli.options import (
    BAD_INPUT,
    CHECK_FAILED,
    FilesArgument,
    Format,
    PolicyOption,
    load_policy,
)

if TYPE_CHECKING:
    from agentotel.evaluation.reliability.samples import Samples
    from agentotel.policies import Policy

_MAX_COMPLAINTS = 10


def reliability(
    files: FilesArgument,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Earlier runs of the same tasks, to compare with."),
    ] = None,
    minimums: Annotated[
        list[str] | None,
        typer.Option(
            "--min", metavar="SCORE=VALUE", help="Exit with 1 below this, as in pass^4=0.8."
        ),
    ] = None,
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression", help="Exit with 1 when a score is worse beyond noise."
        ),
    ] = False,
    policy: PolicyOption = None,
    format: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="json prints one object.")
    ] = Format.TEXT,
    html: HtmlOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Show every task and k.")] = False,
) -> None:
    """Measure an agent over repeated runs of the same tasks."""
    from agentotel.evaluation.reliability import gate
    from agentotel.evaluation.reliability.comparison import compare
    from agentotel.evaluation.reliability.measure import measure
    from agentotel.report import reliability_json
    from agentotel.report.reliability import print_reliability
    from agentotel.report.terminal import make_console

    try:
        wanted = gate.thresholds(dict(map(_pair, minimums or ())))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--min") from None
    if fail_on_regression and not baseline:
        raise typer.BadParameter("it needs --baseline", param_hint="--fail-on-regression")
    rules, page = load_policy(policy), HtmlFile(html, "reliability")
    gathered, bad_input = _gather(files, rules, page)
    earlier, bad_baseline = (
        _gather(baseline, rules, HtmlFile(None, "")) if baseline else (None, False)
    )
    if not (samples := gathered.finish(earlier)):
        raise typer.Exit(BAD_INPUT)
    result = measure(samples, gathered.notes())
    if earlier:
        result.comparison = compare(earlier.finish(gathered), samples)
        bad_input |= bad_baseline
        if not result.comparison.shared_tasks:
            typer.echo("agentotel: the baseline has no `task_id` of these runs", err=True)
            bad_input = True
    result.gate = gate.check(result, wanted)
    if fail_on_regression:
        result.gate.append(gate.check_regression(result))
    if format is Format.JSON:
        print(reliability_json.line(result))
    else:
        print_reliability(make_console(), result, everything)
    page.write(reliability=reliability_json.as_data(result))
    if bad_input or not result.passed:
        raise typer.Exit(BAD_INPUT if bad_input else CHECK_FAILED)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"write SCORE=VALUE, as in pass^4=0.8, not {text!r}")
    return name.removesuffix(">"), value


def _gather(files: list[str], policy: "Policy | None", page: HtmlFile) -> tuple["Samples", bool]:
    """The trials in the files, and whether any input was bad."""
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.reliability.samples import Samples
    from agentotel.runs.files import Recordings

    recordings, samples, refused = Recordings(files, policy, ReadingProgress()), Samples(policy), 0
    for run in page.including(recordings):
        try:
            samples.add(run)
        except ValueError as error:
            refused += 1
            if refused <= _MAX_COMPLAINTS:
                source = f"{run.source}, " if run.source else ""
                recordings.progress.say(f"{source}run {run.id[:200]} is left out: {error}")
    if refused > _MAX_COMPLAINTS:
        recordings.progress.say(f"{refused - _MAX_COMPLAINTS:,} more runs are left out")
    return samples, recordings.bad_input or bool(refused)
