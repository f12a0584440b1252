"""The `agentotel` command. Each command imports what it needs when it runs, to start fast."""

import os
from functools import partial
from typing import Annotated

import typer

from agentotel.cli.analyze import analyze
from agentotel.cli.calibrate import calibrate
from agentotel.cli.collect import collect
from agentotel.cli.doctor import doctor
from agentotel.cli.evaluate import evaluate
from agentotel.cli.learn import learn
from agentotel.cli.make_test import make_test
from agentotel.cli.policy import policy
from agentotel.cli.reliability import reliability
from agentotel.cli.replay import replay
from agentotel.cli.rules import rules
from agentotel.cli.run import run
from agentotel.cli.triage import triage
from agentotel.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# What follows the program's name is the program's own.
app.command(context_settings={"allow_interspersed_args": False})(run)
app.command()(analyze)
app.command()(triage)
app.command()(make_test)
app.command()(collect)
app.command()(reliability)
app.command()(learn)
app.command()(calibrate)
app.add_typer(policy, name="policy")
app.command()(replay)
app.command()(evaluate)
app.command()(rules)
app.command()(doctor)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agentotel {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find where an AI agent's run went wrong, and why."""
    # `run` leaves the reader to its program, which has its own folder on the import path.
    reader = os.environ.get("AGENTOTEL_REPLY_READER")
    if reader and context.invoked_subcommand != "run":
        from agentotel.runs.workers import repeat_in_workers
        from agentotel.text.replies import use_reader

        repeat_in_workers("reader", partial(use_reader, reader))
        try:
            use_reader(reader)
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="AGENTOTEL_REPLY_READER") from None
    if "AGENTOTEL_WORKERS" in os.environ:
        from agentotel.runs.workers import worker_count

        try:
            worker_count()
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="AGENTOTEL_WORKERS") from None


def main() -> None:
    app(prog_name="agentotel")
