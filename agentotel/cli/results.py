"""Writes checked runs to standard output."""

import sys

from agentotel.cli.html import HtmlFile
from agentotel.cli.options import Format
from agentotel.report import json_lines
from agentotel.report.overview import Riskiest, Totals, print_totals
from agentotel.report.terminal import make_console
from agentotel.report.tree import print_run
from agentotel.runs.files import Recordings


def show(recordings: Recordings, format: Format, everything: bool, page: HtmlFile) -> Totals:
    console, totals, riskiest = make_console(), Totals(), Riskiest()
    streaming = format is Format.JSON or everything
    if streaming and sys.stdout.isatty():
        recordings.progress.wanted = False  # The results would run through the bar.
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
    return totals
