"""`agentotel run`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from agentotel.cli import options


def run(
    program: Annotated[list[str], typer.Argument(metavar="SCRIPT [ARG...]")],
    module: Annotated[
        bool, typer.Option("-m", help="Run a module instead of a script, as python -m does.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the spans, with content, as OTLP JSON lines."),
    ] = None,
    policy: options.PolicyOption = None,
    rules: options.RulesOption = None,
    risk_model: options.RiskModelOption = None,
    format: options.FormatOption = options.Format.TEXT,
    html: options.HtmlOption = None,
    everything: options.AllOption = False,
) -> None:
    """Run an unchanged Python program, then show its runs and findings."""
    from agentotel.sdk import child

    _check_paths(program[0], module, out, html)
    options.set_up_analysis("run", rules, risk_model)
    loaded = options.load_policy(policy)
    try:
        recording = child.new_recording(out)
    except OSError as error:
        problem = f"cannot write {out or 'a temporary file'}: {error.strerror}"
        raise typer.BadParameter(problem, param_hint="--out") from None
    arguments = ["-m", *program] if module else program
    stdout = sys.stderr if format is options.Format.JSON else None
    if rules:
        os.environ["AGENTOTEL_RULES"] = os.pathsep.join(rules)
    status = child.record(arguments, recording, policy, stdout)
    if not recording.stat().st_size:
        recording.unlink()
        unchanged = f", and {out} was not written" if out else ""
        print(
            f"agentotel: no model call or agent step was recorded{unchanged}. "
            "`agentotel doctor` lists the libraries that are traced.",
            file=sys.stderr,
        )
        raise typer.Exit(status)
    from agentotel.cli.output import HtmlFile, show_runs

    if out:
        recording = recording.replace(out.resolve())
    try:
        if format is options.Format.TEXT:
            print()
        show_runs([str(recording)], loaded, format, everything, HtmlFile(html, "run"))
    finally:
        if not out:
            recording.unlink()
    raise typer.Exit(status)


def _check_paths(script: str, is_module: bool, out: Path | None, html: Path | None) -> None:
    if not is_module and (not os.path.exists(script) or os.path.isdir(script)):
        problem = "there is no such file; name a Python script, or a module after -m"
        raise typer.BadParameter(problem, param_hint=repr(script))
    if out is None:
        return
    if html and out.resolve() == html.resolve():
        raise typer.BadParameter("it would replace the recording of --out", param_hint="--html")
    if out.exists() and not out.is_file():
        raise typer.BadParameter(f"{out} is not a regular file", param_hint="--out")
    if out.resolve() == Path(script).resolve() or out.suffix == ".py":
        problem = f"{out} is a program; name a file to record to"
        raise typer.BadParameter(problem, param_hint="--out")
