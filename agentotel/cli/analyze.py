"""`agentotel analyze`."""

from typing import Annotated

import typer

from agentotel.cli.html import HtmlFile, HtmlOption
from agentotel.cli.options import (
    BAD_INPUT,
    CHECK_FAILED,
    AllOption,
    FilesArgument,
    Format,
    FormatOption,
    PolicyOption,
    load_policy,
)
from agentotel.model.finding import Severity


def analyze(
    files: FilesArgument,
    policy: PolicyOption = None,
    format: FormatOption = Format.TEXT,
    html: HtmlOption = None,
    fail_on: Annotated[
        Severity | None,
        typer.Option(case_sensitive=False, help="Exit with 1 on a finding this severe or worse."),
    ] = None,
    everything: AllOption = False,
) -> None:
    """Check recorded runs."""
    from agentotel.cli.results import show

    page = HtmlFile(html, "analyze")
    totals, bad_input = show(files, load_policy(policy), format, everything, page)
    if bad_input:
        raise typer.Exit(BAD_INPUT)
    if fail_on and totals.reach(fail_on):
        raise typer.Exit(CHECK_FAILED)
