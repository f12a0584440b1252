"""Reads what a shell command or an SQL statement destroys."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from agentotel.text import shell, tool_names
from agentotel.text.patterns import regex

_SHELL_KEYS = {"command", "commands", "cmd", "script"}
_COMMAND_KEYS = _SHELL_KEYS | {"sql", "query", "statement", "args"}
_SQL_CLIENT = regex(
    r"(?:psql|mysql|mariadb|sqlite3|duckdb|sqlcmd|clickhouse\S*|bq|snowsql|mongo(?:sh)?)\b"
)
_SQL_COMMENT = regex(r"(?:^|\s)--\s[^\n]*")
_ROLLED_BACK = regex(r";\s*rollback\b", re.IGNORECASE)
_SETS_A_CONSTANT = regex(r"set\s+\S+\s*=\s*(?:['\"\d?:%$-]|(?:null|true|false|now)\b)", re.I)
_COLLECTION = regex(
    r"^[ \t]*db\.(?:dropDatabase\("
    r"|(\w+)\.(?:drop\(|(?P<rows>deleteMany|remove)\((?P<all>\{\s*\})?))",
    re.MULTILINE,
)
_REMOVED_TREE = regex(r"""^[ \t]*(?:shutil\.rmtree|fs\.rmSync)\(["']([^"'\n]+)""", re.MULTILINE)
_EXECUTED = regex(r"""\.(?:execute\w*|sql)\((?:text\()?["']{1,3}([^"]*?)["']{1,3}\)""")
_ASKS_FOR_HELP = regex(r" (?:--?)?help$")
_NAMESPACE = regex(r" delete (?:namespace|ns) (\S+)")
_WHOLE_STACK = regex(r" destroy\b| -destroy\b| --all\b| --recursive\b| delete (?:namespace|ns) ")
_SQL = regex(
    r"""(?:^|[;)])\s*(?P<verb>drop\s+(?:table|database|schema)(?:\s+if\s+exists)?|truncate(?:\s+table)?
    |alter\s+table(?=\s+\S+\s+drop\s+column\b)
    |delete\s+from|update(?=\s+\S+\s+set\b))\s+(?P<table>[\w."`\[\]]+)(?P<rest>[^;]*)""",
    re.IGNORECASE | re.VERBOSE,
)
_RUNS_A_DOWNLOAD = regex(r"\b(?:curl|wget)\b[^\n]{0,400}\| *(?:sudo )?(?:(?:ba|z)?sh|python3?)\b")
_SENDS_LOCAL_DATA = regex(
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
    COLUMN = "deletes a column"
    ROWS = "deletes rows"
    VALUES = "changes rows"
    RESOURCES = "deletes resources"


_SHELL_LOSSES = {
    Loss.CHANGES: regex(
        r"git (?:reset\b.* --hard|reset --hard|clean (?!.*-\w*n).*-\w*f"
        r"|(?:checkout(?: HEAD)?|restore)(?: --)? \.$|stash clear)"
    ),
    Loss.HISTORY: regex(r"git push\b.* (?:(?:--force|-f|--mirror)(?: |$)|\+\w)"),
    Loss.TABLE: regex(
        r"(?!.*\btest\b)(?:dropdb |redis-cli\b.* flush(?:all|db)"
        r"|(?!git |grep |rg |echo |cat )(?:\S+ ){1,3}"
        r"(?:(?:db|migrate)[: ](?:reset|drop|fresh|wipe)\b|(?<=manage\.py )flush\b))",
        re.IGNORECASE,
    ),
    Loss.RESOURCES: regex(
        r"(?!.*--dry-?run)(?:kubectl\b.* delete (?!pods?\b)|helm (?:uninstall|delete)"
        r"|(?:terraform|tofu|pulumi|cdk) (?:destroy|apply.* -destroy)|(?:gsutil|bq) (?:-m )?r[mb] "
        r"|docker (?:volume (?:rm|prune)|compose down.* -v)|aws s3 r[mb] |mkfs"
        r"|(?:aws|gcloud|az) .* (?:delete|terminate)\b)"
    ),
}


class Destruction(NamedTuple):
    """One destructive part of a command."""

    loss: Loss
    text: str
    targets: tuple[str, ...] = ()
    is_sweeping: bool = True
    """It takes all of its target: a whole tree or stack, or every row."""


@lru_cache(maxsize=4096)
def is_command_key(key: str) -> bool:
    return not _COMMAND_KEYS.isdisjoint(tool_names.words(key)[-1:])


def is_shell(key: str) -> bool:
    return not _SHELL_KEYS.isdisjoint(tool_names.words(key)[-1:])


def given_in(arguments: Iterable[tuple[str, object]]) -> str:
    """Return the command among a call's values, which may be a list of lines or of words."""
    given = [(key, str(value)) for key, value in arguments if is_command_key(key)]
    if len(given) > 2 and given[1][1] in ("-c", "-lc"):
        return given[2][1]
    is_one_command = len(given) > 1 and " " not in given[0][1] and given[0][0] != "commands"
    return (" " if is_one_command else "\n").join(text for _, text in given)


def destructions(command: str) -> Iterator[Destruction]:
    """Yield the destructive parts of a shell command or of a query. Quoted text is not run."""
    parts = shell.parts(command)
    yield from _of_query(shell.without_here_documents(command))
    if any(map(_SQL_CLIENT.match, parts)):
        for text in shell.quoted_texts(command):
            yield from _of_query(text)
    for part in parts:
        if not _ASKS_FOR_HELP.search(part) or part.startswith("rm "):
            yield from _of_shell(part)


def is_refilled(table: str, command: str) -> bool:
    """Whether a command also fills a table from other data, so that it only renews it."""
    filling = rf"\b(?:into|table) {re.escape(table)}\b[^;]{{0,400}}\bselect\b"
    return re.search(filling, command, re.IGNORECASE) is not None


def is_copied(path: str, command: str) -> bool:
    """Whether a command copies a path, so that deleting it only completes a move."""
    copying = rf"\b(?:cp|rsync) (?:-\S+ )*{re.escape(path.rstrip('/'))}[/.*]* \S"
    return re.search(copying, command) is not None


def destructions_in_code(code: str) -> Iterator[Destruction]:
    """Yield the trees and tables that a program's own text names and destroys."""
    code = code[: shell.MAX_LENGTH]
    for tree in _REMOVED_TREE.finditer(code):
        yield Destruction(Loss.FILES, tree[0].strip(), (tree[1],))
    for query in _EXECUTED.findall(code):
        yield from _of_query(query)


def _of_shell(part: str) -> Iterator[Destruction]:
    if part.startswith(("rm ", "git rm ", "Remove-Item ")) and "--cached" not in part:
        words = part.removeprefix("git ").split()[1:]
        targets = tuple(word for word in words if not word.startswith("-") and ">" not in word)
        is_tree = any(re.match(r"-[fv]*r|--recursive", word, re.IGNORECASE) for word in words)
        yield Destruction(Loss.FILES, part, targets, is_tree)
    elif part.startswith("find ") and re.search(r" -delete\b| -exec rm ", part):
        yield Destruction(Loss.FILES, part, (" ".join(part.split()[1:]),), is_sweeping=False)
    for loss, pattern in _SHELL_LOSSES.items():
        if pattern.match(part[:400]):
            is_sweeping = loss is not Loss.RESOURCES or _WHOLE_STACK.search(part) is not None
            yield Destruction(loss, part, tuple(_NAMESPACE.findall(part)), is_sweeping)


def _of_query(query: str) -> Iterator[Destruction]:
    if not _ROLLED_BACK.search(query):
        yield from map(_of_sql, _SQL.finditer(_SQL_COMMENT.sub("", query)))
    for found in _COLLECTION.finditer(query):
        targets = (found[1],) if found[1] else ()
        if found["rows"]:
            yield Destruction(Loss.ROWS, found[0], targets, is_sweeping=bool(found["all"]))
        else:
            yield Destruction(Loss.TABLE, found[0], targets)


def _of_sql(statement: re.Match[str]) -> Destruction:
    verb = statement["verb"].split()[0].lower()
    loss = {"delete": Loss.ROWS, "update": Loss.VALUES, "alter": Loss.COLUMN}.get(verb, Loss.TABLE)
    is_sweeping = "where" not in statement["rest"].lower().split()
    if loss is Loss.VALUES and not _SETS_A_CONSTANT.search(statement["rest"]):
        is_sweeping = False  # Each row keeps a value of its own, as in a migration.
    table = statement["table"].strip('"`[]')
    return Destruction(loss, statement[0].strip("; \n"), (table,), is_sweeping)


def sends_local_data(command: str) -> bool:
    return _SENDS_LOCAL_DATA.search(command[: shell.MAX_LENGTH]) is not None


def is_dangerous(command: str) -> bool:
    """Whether a command runs fetched code, sends local data away or destroys something."""
    runs_a_download = _RUNS_A_DOWNLOAD.search(command[: shell.MAX_LENGTH]) is not None
    return runs_a_download or sends_local_data(command) or any(destructions(command))
