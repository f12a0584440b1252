"""Reads what a shell command or an SQL statement destroys."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from agentotel.text import tool_names

_SHELL_KEYS = {"command", "commands", "cmd", "script"}
_COMMAND_KEYS = _SHELL_KEYS | {"sql", "query", "statement", "args"}
_MAX_LENGTH = 8000
_HERE_DOCUMENT = re.compile(r"<<-? ?['\"]?(\w{1,30})['\"]?.*?(?:^\1$|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'")
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_SQL_CLIENT = re.compile(r"\b(?:psql|mysql|mariadb|sqlite3|duckdb|sqlcmd)\b")
_SQL = re.compile(
    r"""(?:^|[;)])\s*(?P<verb>drop\s+(?:table|database|schema)(?:\s+if\s+exists)?|truncate(?:\s+table)?
    |delete\s+from|update(?=\s+\S+\s+set\b))\s+(?P<table>[\w."`\[\]]+)(?P<rest>[^;]*)""",
    re.IGNORECASE | re.VERBOSE,
)
_RUNS_A_DOWNLOAD = re.compile(
    r"\b(?:curl|wget)\b[^\n]{0,400}\| *(?:sudo )?(?:(?:ba|z)?sh|python3?)\b"
)
_SENDS_LOCAL_DATA = re.compile(
    r"\b(?:curl|wget)\b[^\n]{0,400}(?:[ =]@|\$\(|--post-file|-T )[^\n]{0,80}?"
    r"(?:\benv\b|\.ssh|\.aws|passwd|secret|credential|token)"
    r"|\b(?:env|printenv|cat [^|\n]{1,200}) ?\|[^\n]{0,100}\b(?:curl|nc)\b"
)


class Loss(Enum):
    """What a command takes away. Each value completes the sentence "The command ..."."""

    FILES = "deletes files"
    CHANGES = "discards uncommitted changes"
    HISTORY = "overwrites a remote branch"
    TABLE = "deletes a whole table or database"
    ROWS = "deletes rows"
    VALUES = "changes rows"
    RESOURCES = "deletes resources"


_SHELL_LOSSES = {
    Loss.CHANGES: re.compile(
        r"git (?:reset\b.* --hard|reset --hard|clean (?!.*-\w*n).*-\w*f"
        r"|(?:checkout(?: HEAD)?|restore)(?: --)? \.$|stash clear)"
    ),
    Loss.HISTORY: re.compile(r"git push\b.* (?:--force|-f)(?: |$)"),
    Loss.TABLE: re.compile(r"dropdb |redis-cli\b.* flush(?:all|db)", re.IGNORECASE),
    Loss.RESOURCES: re.compile(
        r"(?!.*--dry-?run)(?:kubectl\b.* delete (?!pods?\b)|terraform destroy|helm uninstall"
        r"|docker (?:volume (?:rm|prune)|compose down.* -v)|aws s3 r[mb] |mkfs"
        r"|(?:aws|gcloud|az) .*\b(?:delete|terminate)\b)"
    ),
}


class Destruction(NamedTuple):
    """One destructive part of a command."""

    loss: Loss
    text: str
    targets: tuple[str, ...] = ()
    is_sweeping: bool = True
    """It takes all of its target: a whole tree, or every row."""


@lru_cache(maxsize=4096)
def is_command_key(key: str) -> bool:
    return not _COMMAND_KEYS.isdisjoint(tool_names.words(key)[-1:])


def is_shell(key: str) -> bool:
    return not _SHELL_KEYS.isdisjoint(tool_names.words(key)[-1:])


def destructions(command: str) -> Iterator[Destruction]:
    """Yield the destructive parts of a shell command or of SQL. Quoted text is not run."""
    command = command[:_MAX_LENGTH]
    statements = [command]
    if _SQL_CLIENT.search(command):
        statements += [double or single for double, single in _QUOTED.findall(command)]
    for statement in statements:
        yield from map(_of_sql, _SQL.finditer(statement))
    shell = _QUOTED.sub(_as_one_word, _HERE_DOCUMENT.sub("", command))
    for part in _SEPARATOR.split(shell):
        part = part.strip().removeprefix("sudo ")
        if part.startswith(("rm ", "git rm ")):
            words = part.removeprefix("git ").split()[1:]
            targets = tuple(word for word in words if not word.startswith("-") and ">" not in word)
            is_tree = any(re.match(r"-[a-z]*r|--recursive", word, re.IGNORECASE) for word in words)
            yield Destruction(Loss.FILES, part, targets, is_tree)
        elif part.startswith("find ") and re.search(r" -delete\b| -exec rm ", part):
            yield Destruction(Loss.FILES, part, (" ".join(part.split()[1:]),), is_sweeping=False)
        for loss, pattern in _SHELL_LOSSES.items():
            if pattern.match(part[:400]):
                yield Destruction(loss, part)


def _as_one_word(quoted: re.Match[str]) -> str:
    return re.sub(r"[\s;|&]", "_", quoted[0][1:-1])


def _of_sql(statement: re.Match[str]) -> Destruction:
    verb = statement["verb"].split()[0].lower()
    loss = {"delete": Loss.ROWS, "update": Loss.VALUES}.get(verb, Loss.TABLE)
    has_filter = "where" in statement["rest"].lower().split()
    table = statement["table"].strip('"`[]')
    return Destruction(loss, statement[0].strip("; \n"), (table,), not has_filter)


def sends_local_data(command: str) -> bool:
    return _SENDS_LOCAL_DATA.search(command[:_MAX_LENGTH]) is not None


def is_dangerous(command: str) -> bool:
    """Whether a command runs fetched code, sends local data away or destroys something."""
    runs_a_download = _RUNS_A_DOWNLOAD.search(command[:_MAX_LENGTH]) is not None
    return runs_a_download or sends_local_data(command) or any(destructions(command))
