"""`agentotel run`."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentotel.cli.child import run_child
from agentotel.cli.html import HtmlFile, HtmlOption
from agentotel.cli.options import AllOption, Format, FormatOption, PolicyOption, load_policy

if TYPE_CHECKING:
    from agentotel.policies import Policy


def run(
    program: Annotated[list[str], typer.Argument(metavar="SCRIPT [ARG...]")],
    module: Annotated[
        bool, typer.Option("-m", help="Run a module instead of a script, as python -m does.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the spans, with content, as OTLP JSON lines."),
    ] = None,
    policy: PolicyOption = None,
    format: FormatOption = Format.TEXT,
    html: HtmlOption = None,
    everything: AllOption = False,
) -> None:
    """Run an unchanged Python program, then show its runs and findings."""
    if not module and not _is_file(program[0]):
        problem = "there is no such file; name a Python script, or a module after -m"
        raise typer.BadParameter(problem, param_hint=repr(program[0]))
    if out and html and out.resolve() == html.resolve():
        raise typer.BadParameter("it would replace the recording of --out", param_hint="--html")
    loaded = load_policy(policy)
    recording = _new_recording(out, Path(program[0]))
    launcher = [sys.executable, "-P", "-m", "agentotel.sdk.launch", str(recording)]
    status = run_child(
        [*launcher, *(["-m"] if module else []), *program],
        stdout=sys.stderr if format is Format.JSON else None,
        variables={"AGENTOTEL_POLICY": str(policy.absolute())} if policy else {},
    )
    if not recording.stat().st_size:
        recording.unlink()
        unchanged = f", and {out} was not written" if out else ""
        print(
            f"agentotel: no model call or agent step was recorded{unchanged}. "
            "`agentotel doctor` lists the libraries that are traced.",
            file=sys.stderr,
        )
    elif out:
        _show(recording.replace(out.resolve()), loaded, format, everything, html)
    else:
        try:
            _show(recording, loaded, format, everything, html)
        finally:
            recording.unlink()
    raise typer.Exit(status)


def _is_file(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)


def _new_recording(out: Path | None, script: Path) -> Path:
    """A private file. It takes the place of `out` only once there is something in it."""
    if out and out.exists() and not out.is_file():
        raise typer.BadParameter(f"{out} is not a regular file", param_hint="--out")
    if out and (out.resolve() == script.resolve() or out.suffix == ".py"):
        raise typer.BadParameter(
            f"{out} is a program; name a file to record to", param_hint="--out"
        )
    try:
        descriptor, path = tempfile.mkstemp(
            prefix=f"{out.name if out else 'agentotel'}.",
            suffix=".partial",
            dir=out.resolve().parent if out else None,
        )
    except OSError as error:
        problem = f"cannot write {out or 'a temporary file'}: {error.strerror}"
        raise typer.BadParameter(problem, param_hint="--out") from None
    os.close(descriptor)
    return Path(path)


def _show(
    recording: Path, policy: "Policy | None", format: Format, everything: bool, html: Path | None
) -> None:
    from agentotel.cli.results import show

    if format is Format.TEXT:
        print()
    show([str(recording)], policy, format, everything, HtmlFile(html, "run"))
