"""The options and exit statuses that the commands share."""

import os
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from agentotel.policies import Policy

CHECK_FAILED = 1
BAD_INPUT = 2


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def _writable(path: Path | None) -> Path | None:
    """The path is checked before the work starts. `--html *.jsonl` must not replace a recording."""
    if path is None:
        return None
    if not os.path.isdir(folder := path.resolve().parent):
        raise typer.BadParameter(f"there is no folder {path.parent}")
    if not os.access(folder, os.W_OK):
        raise typer.BadParameter(f"cannot write in {folder}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise typer.BadParameter(f"{path} is not a regular file")
    has_content = os.path.isfile(path) and path.stat().st_size
    if has_content and path.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter(f"{path} would be replaced; name a file that ends in .html")
    return path


HtmlOption = Annotated[
    Path | None,
    typer.Option(
        "--html", metavar="FILE", callback=_writable, help="Also write a report, with content."
    ),
]
McpOption = Annotated[
    list[str] | None,
    typer.Option(metavar="URL|COMMAND", help="An MCP server: its URL, or its command in quotes."),
]
ObjectFormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="json prints one object.")
]
PolicyOutOption = Annotated[
    Path | None, typer.Option("-o", "--out", metavar="POLICY", help="Default: standard output.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace POLICY if it exists.")]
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
RULES_HELP = "Run your own rules too, from a Python file or module. May be repeated."
RISK_MODEL_HELP = "Rank runs by this model from `agentotel calibrate`."
RulesOption = Annotated[
    list[str] | None, typer.Option("--rules", metavar="FILE|MODULE", help=RULES_HELP)
]
RiskModelOption = Annotated[
    Path | None, typer.Option("--risk-model", metavar="MODEL.json", help=RISK_MODEL_HELP)
]


def set_up_analysis(command: str, rules: list[str] | None, model: Path | None = None) -> None:
    """Puts `--rules` and `--risk-model` in force, or exits with the mistake."""
    from agentotel.analysis import registry, risk_model
    from agentotel.runs.workers import repeat_in_workers

    repeat_in_workers("analysis", partial(set_up_analysis, command, rules, model))
    if rules:
        sys.path.append(os.getcwd())  # A module may be the user's own, as with `python -m`.
    try:
        registry.use([rule for source in rules or () for rule in registry.load(source)])
        risk_model.use(risk_model.RiskModel.load(model) if model else None)
    except (registry.RuleError, risk_model.RiskModelError) as error:
        fail(command, str(error))


def load_policy(path: Path | None) -> "Policy | None":
    """Loads a policy file, or exits with its mistakes."""
    if path is None:
        return None
    from agentotel.policies import PolicyError, load

    try:
        return load(path)
    except PolicyError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(BAD_INPUT) from None


def say(command: str, message: str) -> None:
    from agentotel.report.terminal import plain

    typer.echo(plain(f"agentotel {command}: {message}").plain, err=True)


def fail(command: str, cause: str) -> NoReturn:
    say(command, cause)
    raise typer.Exit(BAD_INPUT)
