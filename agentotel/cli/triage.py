"""`agentotel triage`."""

import json
import re
from functools import partial
from typing import Annotated

import typer

from agentotel.cli import options

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _seconds(duration: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", duration.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter("write a number and a unit, such as 30m, 12h, 3d or 2w")
    return float(match[1]) * _UNIT_SECONDS[match[2]]


def triage(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE...]", help="Recorded runs, as for analyze.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="Compare two values of service.version."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Split each problem by a label of the runs.")
    ] = None,
    jaeger: Annotated[
        str | None, typer.Option(metavar="URL", help="Read from this Jaeger in place of files.")
    ] = None,
    service: Annotated[
        str | None, typer.Option(metavar="NAME", help="The service to read from Jaeger.")
    ] = None,
    since: Annotated[
        float, typer.Option(metavar="DURATION", parser=_seconds, help="How far back in Jaeger.")
    ] = "1d",  # type: ignore[assignment]
    policy: options.PolicyOption = None,
    rules: options.RulesOption = None,
    risk_model: options.RiskModelOption = None,
    format: options.ObjectFormatOption = options.Format.TEXT,
    html: options.HtmlOption = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 on a new or worse problem.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Show every problem.")] = False,
) -> None:
    """Group findings into problems, worst first."""
    from agentotel.cli.output import HtmlFile
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.triage.problems import Triage, regressions, triaged
    from agentotel.report.terminal import make_console
    from agentotel.report.triage import print_triage
    from agentotel.runs.files import Recordings
    from agentotel.runs.jaeger import JaegerRuns

    if bool(files) == bool(jaeger):
        options.fail("triage", "name files, or --jaeger URL, but not both")
    if bool(jaeger) != bool(service):
        options.fail("triage", "--jaeger and --service go together")
    if jaeger and not jaeger.lower().startswith(("http://", "https://")):
        options.fail("triage", "--jaeger takes a URL, such as http://localhost:16686")
    if fail_on_regression and not compare:
        options.fail("triage", "--fail-on-regression needs --compare OLD NEW")
    if compare and compare[0] == compare[1]:
        options.fail("triage", "--compare takes two different releases")

    options.set_up_analysis("triage", rules, risk_model)
    loaded = options.load_policy(policy)
    source: Recordings | JaegerRuns
    if jaeger and service:
        source = JaegerRuns(jaeger, service, since, loaded, ReadingProgress())
    else:
        source = Recordings(files or [], loaded, ReadingProgress())
    page = HtmlFile(html, "triage")
    problems = Triage(compare, by)
    for run in page.including(source, partial(triaged, by=by), problems.includes):
        problems.add(run)
    if not problems.versions:
        raise typer.Exit(options.BAD_INPUT)
    if mistake := problems.mistake():
        options.fail("triage", mistake)

    is_partial = source.is_partial if isinstance(source, JaegerRuns) else source.bad_input
    result = problems.as_data() | {"partial": is_partial}
    try:
        if format is options.Format.JSON:
            print(json.dumps(result))
        else:
            print_triage(make_console(), result, everything)
    finally:  # A reader such as `head` may have closed the pipe.
        page.write(triage=result)
    if is_partial:
        raise typer.Exit(options.BAD_INPUT)
    if fail_on_regression and regressions(result):
        raise typer.Exit(options.CHECK_FAILED)
