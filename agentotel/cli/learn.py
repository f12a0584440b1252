"""`agentotel learn`."""

from functools import partial
from typing import Annotated

import typer

from agentotel.cli import options

_fail = partial(options.fail, "learn")


def learn(
    files: options.FilesArgument,
    out: options.PolicyOutOption = None,
    min_support: Annotated[
        int, typer.Option(metavar="RUNS", min=1, help="The fewest runs that a rule may rest on.")
    ] = 3,
    force: options.ForceOption = False,
) -> None:
    """Write a policy to review, from good runs.

    A run is left out if its outcome is failure, or if it has no outcome and has an error finding.
    """
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.learn.lesson import learn
    from agentotel.runs.files import Recordings

    if out and out.is_file() and out.stat().st_size and not force:
        _fail(f"{out} exists, and may hold your edits; name another file, or give --force")
    recordings = Recordings(files, progress=ReadingProgress())
    try:
        lesson = learn(recordings, min_support)
    except ValueError as error:
        _fail(str(error))
    if recordings.bad_input:
        _fail("nothing was written, since some input could not be read")
    if not lesson.runs:
        _fail(f"none of the {lesson.left_out} runs went well, so there is nothing to learn from")
    try:
        if out:
            out.write_text(lesson.text, encoding="utf-8")
        else:
            print(lesson.text, end="")
    except OSError as error:
        _fail(f"cannot write {out}: {error.strerror}")
    said = f"{lesson.rules} rules from {lesson.runs} good runs; {lesson.left_out} runs left out."
    if lesson.runs < min_support:
        said += f" A rule needs {min_support} runs: record more, or lower --min-support."
    if lesson.has_tools and not lesson.has_arguments:
        said += " No call has arguments: record with content, as `agentotel run --out` does."
    typer.echo(said, err=True)
