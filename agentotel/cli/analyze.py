"""`agentotel analyze`."""

from typing import Annotated

import typer

from agentotel.cli import options
from agentotel.model.finding import Severity


def analyze(
    files: options.FilesArgument,
    policy: options.PolicyOption = None,
    rules: options.RulesOption = None,
    risk_model: options.RiskModelOption = None,
    format: options.FormatOption = options.Format.TEXT,
    html: options.HtmlOption = None,
    fail_on: Annotated[
        Severity | None,
        typer.Option(case_sensitive=False, help="Exit with 1 on a finding this severe or worse."),
    ] = None,
    everything: options.AllOption = False,
    conversation: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Show only this conversation's turns, in order."),
    ] = None,
) -> None:
    """Check recorded runs."""
    from agentotel.cli.output import HtmlFile, show_runs

    options.set_up_analysis("analyze", rules, risk_model)
    page = HtmlFile(html, "analyze")
    totals, bad_input = show_runs(
        files, options.load_policy(policy), format, everything, page, conversation
    )
    if bad_input:
        raise typer.Exit(options.BAD_INPUT)
    if fail_on and totals.has_finding(fail_on):
        raise typer.Exit(options.CHECK_FAILED)
