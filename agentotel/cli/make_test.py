"""`agentotel make-test`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agentotel.cli import options

_fail = partial(options.fail, "make-test")


def make_test(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A failed run, with its content.")],
    agent: Annotated[
        str, typer.Option(metavar="MODULE:FUNCTION", help="The function that takes the request.")
    ],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="TEST.py", help="Where to write the test.")
    ],
    run_id: Annotated[
        str | None, typer.Option("--run", metavar="ID", help="Which run, if the file has several.")
    ] = None,
    force: options.ForceOption = False,
) -> None:
    """Write a pytest test from a failed run. The recording answers the agent's tools."""
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.regression import read_agent, write_test
    from agentotel.runs.files import Recordings

    if out.suffix != ".py":
        _fail(f"the test's name must end in .py, unlike {out}")
    if out.is_file() and out.stat().st_size and not force:
        _fail(f"{out} exists, and may hold your edits; name another file, or give --force")
    try:
        module, function = read_agent(agent)
    except ValueError as error:
        _fail(str(error))
    recordings = Recordings([file], progress=ReadingProgress())
    failed = [run for run in recordings if run.findings and run_id in (None, run.id)]
    if recordings.bad_input:
        _fail("nothing was written, since some input could not be read")
    if not failed:
        _fail(f"{file} has no run {f'{run_id} ' if run_id else ''}with a finding")
    run = min(failed, key=lambda run: (run.verdict != "failed", run.root.start))
    try:
        test = write_test(run, module, function)
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(test.text, encoding="utf-8")
    except ValueError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"cannot write {out}: {error.strerror}")
    rules = ", ".join(map(repr, test.rules))
    notes = [f"Wrote {out}, which passes once {rules} is gone. It holds the run's content."]
    if len(failed) > 1:
        notes.append(f"Of {len(failed)} runs with a finding, this is {run.id!r}; see --run.")
    typer.echo("\n".join(notes + list(dict.fromkeys(test.notes))), err=True)
