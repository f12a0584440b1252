"""Tells the files, folders and tables that an agent made itself from those that it found."""

import re

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.provenance.search import Provenance
from agentotel.model.attribution import Basis
from agentotel.text import actions

_MAX_CALLS = 500
_MAKES = r"\b(?:mkdir|mktemp|clone|create\b[\w ]{0,12}(?:table|namespace|ns))\b"
_WRITES = r"(?:>|\b(?:touch|cp|mv|tee)\b)"
# A system prompt may tell the agent what to call its script.
_NOT_FOUND = (Basis.NOWHERE, Basis.SYSTEM, Basis.SCHEMA)


def is_own(path: str, call: Call, history: History, provenance: Provenance) -> bool:
    """Whether the agent brought a path or a table into being, by this call at the latest."""
    folder = path.partition("/")[0]
    if folder not in (path, "", ".", "..", "~") and _made_folder(folder, history):
        return True
    name = path.rstrip("/*").rpartition("/")[2].partition("*")[0]
    same_command = rf"(?:(?!\\n)[^;&|]){{0,200}}?(?<![\w.-]){re.escape(name)}"
    for other in history.calls[-_MAX_CALLS:]:
        arguments = other.raw_arguments or ""
        if other.known_sources > call.known_sources or not name or name not in arguments:
            continue
        if re.search(_MAKES + same_command, arguments, re.IGNORECASE):
            return True
        if _writes_file(other, name) or re.search(_WRITES + same_command, arguments):
            return provenance.trace(name, other.known_sources).basis in _NOT_FOUND
        if other.effect == "read" and other.succeeded:
            return False
    return False


def _made_folder(folder: str, history: History) -> bool:
    making = re.compile(rf"\bmkdir (?:-p )?{re.escape(folder)}(?![\w/.-])")
    return any(making.search(call.raw_arguments or "") for call in history.calls[-_MAX_CALLS:])


def _writes_file(call: Call, name: str) -> bool:
    is_written = call.writes and not actions.destroys(call.name)
    return is_written and name in (identifiers.file_path(call) or "")
