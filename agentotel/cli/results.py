"""Writes checked runs to standard output."""

from agentotel.cli.html import HtmlFile
from agentotel.cli.options import Format
from agentotel.cli.progress import ReadingProgress
from agentotel.policies import Policy
from agentotel.report import json_lines
from agentotel.report.overview import Riskiest, Totals, print_totals
from agentotel.report.terminal import make_console
from agentotel.report.tree import print_run
from agentotel.runs.files import Recordings


def show(
    files: list[str], policy: Policy | None, format: Format, everything: bool, page: HtmlFile
) -> tuple[Totals, bool]:
    """Returns the totals, and whether any input was bad."""
    progress = ReadingProgress(stream=format is Format.JSON or everything)
    recordings = Recordings(files, policy, progress)
    console = make_console()
    totals = Totals()
    riskiest = Riskiest()
    for run in page.including(recordings):
        totals.add(run)
        if format is Format.JSON:
            print(json_lines.line(run), flush=True)
        elif everything:
            print_run(console, run, fold=False)
        else:
            riskiest.add(run)
    if format is Format.TEXT:
        shown = riskiest.runs()
        for run in shown:
            print_run(console, run)
        print_totals(console, totals, shown=totals.runs if everything else len(shown))
    page.write()
    return totals, recordings.bad_input
