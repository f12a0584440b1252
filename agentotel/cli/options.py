"""Options and exit statuses that the commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from agentotel.policies import Policy

CHECK_FAILED = 1
BAD_INPUT = 2


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="json prints one line per run.")
]
AllOption = Annotated[
    bool, typer.Option("--all", help="Show every run and step, however many there are.")
]
FilesArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="OTLP JSON, Jaeger downloads or transcripts, plain or gzipped; "
        "folders of them; or - for standard input.",
    ),
]
PolicyOption = Annotated[
    Path | None, typer.Option("--policy", metavar="FILE", help="Apply this policy file too.")
]


def load_policy(path: Path | None) -> "Policy | None":
    """Exits with the file's mistakes, if it has any."""
    if path is None:
        return None
    from agentotel.policies import PolicyError, load

    try:
        return load(path)
    except PolicyError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(BAD_INPUT) from None
