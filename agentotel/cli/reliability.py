"""`agentotel reliability`."""

import json
from typing import Annotated

import typer

from agentotel.cli import options


def reliability(
    files: options.FilesArgument,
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
    policy: options.PolicyOption = None,
    format: options.ObjectFormatOption = options.Format.TEXT,
    html: options.HtmlOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Show every task and k.")] = False,
) -> None:
    """Measure an agent over repeated runs of the same tasks."""
    from agentotel.cli.output import HtmlFile
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.reliability import gate
    from agentotel.evaluation.reliability.comparison import compare
    from agentotel.evaluation.reliability.measure import measure
    from agentotel.evaluation.reliability.samples import Samples
    from agentotel.report.reliability import print_reliability
    from agentotel.report.terminal import make_console
    from agentotel.runs.files import Recordings, whole

    try:
        wanted = gate.parse_thresholds(minimums or ())
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--min") from None
    if fail_on_regression and not baseline:
        raise typer.BadParameter("it needs --baseline", param_hint="--fail-on-regression")
    rules = options.load_policy(policy)
    page = HtmlFile(html, "reliability")
    recordings = Recordings(files, rules, ReadingProgress())
    current = Samples(rules)
    current.add_all(page.including(recordings, whole), recordings.complain)
    earlier = Samples(rules)
    if baseline:
        baseline_runs = Recordings(baseline, rules, ReadingProgress())
        earlier.add_all(baseline_runs, recordings.complain)
        recordings.bad_input |= baseline_runs.bad_input
        recordings.complaints += baseline_runs.complaints
    if not (samples := current.finish(earlier)):
        raise typer.Exit(options.BAD_INPUT)
    result = measure(samples, current.notes())
    if baseline:
        result.comparison = compare(earlier.finish(current), samples)
        if not result.comparison.shared_tasks:
            recordings.complain("the baseline has no `task_id` of these runs")
    result.gate = gate.check(result, wanted)
    if fail_on_regression:
        result.gate.append(gate.check_regression(result))
    result.left_out = recordings.complaints
    result.gate += gate.check_input(result)
    try:
        if format is options.Format.JSON:
            print(json.dumps(result.as_data()))
        else:
            print_reliability(make_console(), result, everything)
    finally:  # A reader such as `head` may have closed the pipe.
        page.write(reliability=result.as_data())
    if recordings.bad_input:
        raise typer.Exit(options.BAD_INPUT)
    if not result.passed:
        raise typer.Exit(options.CHECK_FAILED)
