"""`agentotel policy`."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from agentotel.cli.options import BAD_INPUT, CHECK_FAILED
from agentotel.cli.replay import McpOption

if TYPE_CHECKING:
    from agentotel.evaluation.draft.drafting import Brief
    from agentotel.model.messages import ToolSpec

_MAX_BYTES = 2**20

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
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="POLICY", help="Default: standard output.")
    ] = None,
    tools: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE.json|MODULE[:NAME]", help="The tools. Default: those of the recordings."
        ),
    ] = None,
    mcp: McpOption = None,
    send_fields: Annotated[
        bool, typer.Option("--send-fields", help="Send the field names of recorded results too.")
    ] = False,
    attempts: Annotated[int, typer.Option(min=1, help="The most requests to make.")] = 4,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each request.")
    ] = 300,
    force: Annotated[bool, typer.Option("--force", help="Replace POLICY if it exists.")] = False,
) -> None:
    """Have a model turn a written policy into a policy file to review."""
    from agentotel.evaluation.chat_client import ChatClient, ChatError
    from agentotel.evaluation.draft import drafting

    if out:
        _check_destination(out, [written, *map(Path, [*(files or ()), *(tools or ())])], force)
    try:
        client = ChatClient(endpoint, model, timeout)
        brief = _brief(_read(written), _tools(tools or (), mcp or ()), files or (), send_fields)
        made = drafting.draft(client, brief, attempts, _say)
    except ChatError as error:
        _fail(str(error))
    except drafting.NoDraft as error:
        _say("nothing was written, since no draft was valid; a larger model may do. The last had:")
        for mistake in str(error).split("\n"):
            _say(mistake)
        raise typer.Exit(CHECK_FAILED) from None
    _write(drafting.as_file(made, model, len(brief.samples)), out, force)
    for name, doubt in made.doubts.items():
        _say(f"review `{name}`: it {doubt}")
    checked = f"checked against {len(brief.samples):,} runs"
    checked = checked if brief.samples else "not checked against runs, since none were given"
    _say(f"{len(made.records)} rules, {checked}. Read them before you rely on them.")


def _check_destination(out: Path, inputs: list[Path], force: bool) -> None:
    """Before the model is asked, since that costs time and money."""
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        _fail(f"cannot write {out}; name a file in a folder that exists")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        _fail(f"{out} is one of the inputs; name another file")
    if os.path.lexists(out) and not force:
        _fail(f"{out} exists, and may hold your edits; name another file, or give --force")


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        _fail(f"{path} cannot be opened: {error.strerror}")
    if len(data) > _MAX_BYTES:
        _fail(f"{path} has more than 1 MiB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        _fail(f"{path} is not UTF-8 text; save it as plain text or Markdown")
    if not text.strip():
        _fail(f"{path} is empty")
    return "\n".join(text.splitlines())


def _tools(sources: Sequence[str], servers: Sequence[str]) -> "list[ToolSpec]":
    from agentotel.formats.messages.parts import read_tool
    from agentotel.model import jsontext
    from agentotel.replay_tools.sources import START_SECONDS, ToolsError, open_tools

    specs: list[ToolSpec] = []
    lists = [source for source in sources if source.lower().endswith(".json")]
    for path in lists:
        listed = jsontext.parse(_read(Path(path)))
        listed = listed.get("tools") if isinstance(listed, dict) else listed
        entries = listed if isinstance(listed, list) else []
        read = [read_tool(entry) for entry in entries if isinstance(entry, dict)]
        if not read or len(read) < len(entries) or not all(spec.name for spec in read):
            _fail(f"{path} is not a JSON list of tools in OpenAI's, Anthropic's or MCP's form")
        specs += read
    try:
        with open_tools([s for s in sources if s not in lists], servers, START_SECONDS) as found:
            return specs + [tool.spec for tool in found.values()]
    except ToolsError as error:
        _fail(str(error))


def _brief(text: str, tools: "list[ToolSpec]", files: Sequence[str], send_fields: bool) -> "Brief":
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.draft.check import Sample, recorded_tools
    from agentotel.evaluation.draft.drafting import Brief
    from agentotel.evaluation.draft.prompt import result_fields
    from agentotel.evaluation.learn.lesson import went_well
    from agentotel.runs.files import Recordings

    recordings = Recordings(files, progress=ReadingProgress())
    try:
        samples = [Sample(run.steps, went_well(run)) for run in recordings]
    except ValueError as error:
        _fail(str(error))
    if files and recordings.bad_input:
        _fail("the model was not asked, since some input could not be read")
    tools = tools or recorded_tools(samples)
    if not tools:
        _fail("no tool schemas were found; give --tools, --mcp, or recordings that hold them")
    return Brief(text, tools, samples, result_fields(samples) if send_fields else {})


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


def _say(message: str) -> None:
    from agentotel.report.terminal import plain

    typer.echo(plain(f"agentotel policy draft: {message}").plain, err=True)


def _fail(cause: str) -> NoReturn:
    _say(cause)
    raise typer.Exit(BAD_INPUT)
