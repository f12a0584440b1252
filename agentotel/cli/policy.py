"""`agentotel policy`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agentotel.cli import options

_say = partial(options.say, "policy draft")
_fail = partial(options.fail, "policy draft")

policy = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Work on policy files.")


@policy.command()
def draft(
    written: Annotated[Path, typer.Argument(metavar="TEXT", help="The policy, in prose.")],
    endpoint: Annotated[
        str, typer.Option(metavar="URL", help="Send TEXT and the tool schemas to this endpoint.")
    ],
    model: Annotated[str, typer.Option(metavar="NAME", help="The model to ask there.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RECORDING]...", help="Runs to check the draft against."),
    ] = None,
    out: options.PolicyOutOption = None,
    tools: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE.json|MODULE[:NAME]", help="The tools. Default: those of the recordings."
        ),
    ] = None,
    mcp: options.McpOption = None,
    send_fields: Annotated[
        bool, typer.Option("--send-fields", help="Send the field names of recorded results too.")
    ] = False,
    attempts: Annotated[int, typer.Option(min=1, help="The most requests to make.")] = 4,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each request.")
    ] = 300,
    force: options.ForceOption = False,
) -> None:
    """Experimental: have a model turn a written policy into a policy file to review."""
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.chat_client import ChatClient, ChatError
    from agentotel.evaluation.draft import drafting, inputs
    from agentotel.replay_tools.sources import tool_specs
    from agentotel.runs.files import Recordings

    if out:
        _check_destination(out, [written, *map(Path, [*(files or ()), *(tools or ())])], force)
    recordings = Recordings(files, progress=ReadingProgress()) if files else None
    try:
        client = ChatClient(endpoint, model, timeout)
        text = inputs.read_text(written)
        brief = inputs.brief(text, tool_specs(tools or (), mcp or ()), recordings, send_fields)
    except (ChatError, ValueError) as error:
        _fail(str(error))
    try:
        made = drafting.draft(client, brief, attempts, _say)
    except ChatError as error:
        _fail(str(error))
    except drafting.NoDraft as error:
        _say("nothing was written, since no draft was valid; a larger model may do. The last had:")
        for mistake in str(error).split("\n"):
            _say(mistake)
        raise typer.Exit(options.CHECK_FAILED) from None
    _write(drafting.as_file(made, model, len(brief.samples)), out, force)
    for name, doubt in made.doubts.items():
        _say(f"review `{name}`: it {doubt}")
    checked = "not checked against runs, since none were given"
    if brief.samples:
        checked = f"checked against {len(brief.samples):,} runs"
    _say(f"{len(made.records)} rules, {checked}. Read them before you rely on them.")


def _check_destination(out: Path, inputs: list[Path], force: bool) -> None:
    """The destination is checked before the model is asked, which costs time and money."""
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        _fail(f"cannot write {out}; name a file in a folder that exists")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        _fail(f"{out} is one of the inputs; name another file")
    if os.path.lexists(out) and not force:
        _fail(f"{out} exists, and may hold your edits; name another file, or give --force")


def _write(text: str, out: Path | None, force: bool) -> None:
    try:
        if out:
            with out.open("w" if force else "x", encoding="utf-8") as file:
                file.write(text)
        else:
            typer.echo(text.encode(), nl=False)
    except OSError as error:
        typer.echo(text.encode(), nl=False)
        _fail(f"cannot write {out}: {error.strerror}; the draft is on standard output")
