"""Takes a shell command apart into what it runs and what it only writes or quotes."""

import re
from collections.abc import Iterator

from agentotel.text.patterns import regex

MAX_LENGTH = 8000
_HERE_DOCUMENT = regex(
    r"<<-? ?['\"]?(\w{1,30})['\"]?(?P<line>[^\n]*)(?P<text>.*?)(?:^\1$|\Z)",
    re.DOTALL | re.MULTILINE,
)
_QUOTED = regex(r"\"([^\"]*)\"|'([^']*)'")
_SEPARATOR = regex(r"&&|\|\||[;|\n]")
_OVERWRITTEN = regex(r"(?:(?<![>\d&])> ?|\btee )['\"]?(\w[\w./-]*|[./~][\w./-]+)")
# These run the rest of the line, here or on another machine.
_WRAPPER = regex(
    r"(?:(?:sudo|time|npx|timeout \d+\w?|\w+=\S*|(?:ba|z)?sh -l?c|ssh (?:-\w \S+ )*\S+"
    r"|kubectl [^\n]{0,200}? --|docker (?:compose )?exec (?:-\w+ )*\S+) +)+"
)
_QUOTED_COMMAND = regex(r"""\b(?:(?:ba|z)?sh -l?c|ssh (?:-\w \S+ )*\S+) (["'])(.*?)\1""")


def parts(command: str) -> list[str]:
    """Return the simple commands that a command runs, each quoted text as one word."""
    command = _QUOTED_COMMAND.sub(r"; \2 ;", without_here_documents(command))
    found = []
    for part in _SEPARATOR.split(_QUOTED.sub(_as_one_word, command)):
        part = part.strip()
        if wrapper := _WRAPPER.match(part):
            part = part[wrapper.end() :]
        if part:
            found.append(part)
    return found


def without_here_documents(command: str) -> str:
    return _HERE_DOCUMENT.sub(r"\g<line>", command[:MAX_LENGTH])


def quoted_texts(command: str) -> list[str]:
    """Return the texts that a command has in quotes or in here-documents."""
    quoted = _QUOTED.findall(without_here_documents(command))
    documents = [found["text"] for found in _HERE_DOCUMENT.finditer(command[:MAX_LENGTH])]
    return [double or single for double, single in quoted] + documents


def written_files(command: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the new text of each file that a here-document replaces."""
    if "<<" not in command:
        return
    for document in _HERE_DOCUMENT.finditer(command):
        before = _SEPARATOR.split(command[max(0, document.start() - 200) : document.start()])[-1]
        target = _OVERWRITTEN.search(before + document["line"])
        if target and before.split()[:1] in (["cat"], ["tee"]):
            yield target[1], document["text"]


def _as_one_word(quoted: re.Match[str]) -> str:
    return re.sub(r"[\s;|&]", "_", quoted[0][1:-1])
