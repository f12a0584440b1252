"""Options and exit statuses that the commands share."""

from enum import StrEnum
from typing import Annotated

import typer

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
