"""`agentotel rules`."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from agentotel.cli import options


class RulesFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def rules(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A rule, or a kind of failure.")
    ] = None,
    format: Annotated[
        RulesFormat, typer.Option(case_sensitive=False, help="json prints one line per rule.")
    ] = RulesFormat.TEXT,
    own_rules: options.RulesOption = None,
) -> None:
    """List the rules, or explain one."""
    from agentotel.report import catalogue
    from agentotel.report.terminal import make_console
    from agentotel.text.suggestions import nearest

    options.set_up_analysis("rules", own_rules)
    entries = catalogue.entries()
    if name is not None:
        names = [known for entry in entries for known in (entry.name, entry.kind)]
        entries = [e for e in entries if _spelling(name) in (e.name, _spelling(e.kind))]
        if not entries:
            near = nearest(name, names)
            hint = f"did you mean {near}?" if near else "`agentotel rules` lists them"
            raise typer.BadParameter(f"there is no rule {name!r}; {hint}", param_hint="NAME")
    if format is RulesFormat.JSON:
        print("\n".join(json.dumps(entry._asdict()) for entry in entries), flush=True)
    elif format is RulesFormat.MARKDOWN:
        print(catalogue.markdown(entries), flush=True)
    elif name is None:
        catalogue.print_list(make_console(), entries)
    else:
        catalogue.print_explanations(make_console(), entries)


def _spelling(name: str) -> str:
    return name.lower().replace("_", "-")
