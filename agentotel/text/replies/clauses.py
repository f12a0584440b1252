# ruff: noqa: RUF001
"""Splits a reply into the sentences and clauses that are read one at a time."""

import re
from collections.abc import Iterator

from agentotel.model import jsontext
from agentotel.text.patterns import regex

_FENCES = ("```", "~~~")
_NO_PROSE = regex(r""">|\[?\{|"\w+":|<\w+><\w+>""")
_LIST_MARKER = regex(r"^(?:[-*+•]|#{1,6}|\d{1,3}[.)])\s+")

_SENTENCE_END = regex(
    r"""
    (?<=[.!?…"”*)。！？\U0001f300-\U0001faff])  # This only rules out most places quickly.
    (?:
      (?<=[。！？])(?![。！？」）])
      # An emoji may stand for a full stop.
    | (?<=[\U0001f300-\U0001faff])\s(?=[A-Z¿¡\u3040-\u9fff])
    | \s(?:
          (?<=[!?…]\s) | (?<=[.!?]["”*)]\s) | (?<=[.!?]\*\*\s)
          # A full stop ends a sentence, unless it follows an initial or a title,
        | (?<=[^\d]\.\s)(?<!\b[A-Za-z]\.\s)(?<!\b(?:Dr|Mr|Ms|Nr|Sr|St)\.\s)(?<!\bMrs\.\s)
        | (?<=[ap]\.m\.\s)(?=[A-Z])
          # or belongs to a German date.
        | (?<=\d\.\s)(?![a-z]|Januar|Februar|März|April|Mai|Ju[nl]i|August|\w+ber\b)
      )
    )
    """,
    re.VERBOSE,
)

# "Mais" is also Portuguese for "more", so it divides only after a comma or before French words.
_CONTRAST = regex(
    r"""
    (?=[\s;；,，がけも])  # This only rules out most places quickly.
    (?:
      [;；]
    | \s(?:but|although|pero|aunque|mas|porém|embora)\s
    | ,\s(?:however|though|yet|aber|doch|jedoch|allerdings|mais|cependant|sin\sembargo),?\s
    | \smais\s(?=(?:je|il|elle|le|la|les|votre|ça|cela|une?)\s|[jlc]['’])
    | [，,](?:但是|但|不过|不過|可是|然而)
    | (?<=[すたん])(?:が|けど|けれど|けれども|ものの)、
    )
    """,
    re.VERBOSE,
)
_AND = regex(r",?\s(?:and|y|und|et|e)\s|[，、]|,\s")
_MAX_DIVISIONS = 3


def split_at_and(clause: str) -> Iterator[tuple[str, str]]:
    """Yields the last few ways to divide a clause in two at an "and" or a comma."""
    for match in list(_AND.finditer(clause))[-_MAX_DIVISIONS:]:
        yield clause[: match.start()], clause[match.end() :]


def split_clauses(reply: str) -> Iterator[str]:
    """Yields the reply's sentences in order, dividing those that hold a contrast."""
    for line in _prose_lines(_message_in(reply)):
        for sentence in _SENTENCE_END.split(line):
            for clause in _CONTRAST.split(sentence):
                if any(map(str.isalpha, clause)):
                    yield clause.strip(" \t,")


def _message_in(reply: str) -> str:
    """Returns the texts of a reply that is a JSON object, such as `{"message": "All set."}`."""
    data = jsontext.parse(reply) if reply.startswith("{") else None
    if not isinstance(data, dict):
        return reply
    return "\n".join(value for value in data.values() if isinstance(value, str) and " " in value)


def _prose_lines(reply: str) -> Iterator[str]:
    """Yields the lines in the agent's own voice, which leaves out code, data and quotations."""
    in_code = False
    for raw_line in reply.splitlines():
        line = raw_line.strip()
        if line.startswith(_FENCES):
            closes_on_same_line = line[:3] in line.lstrip(line[0])
            if not closes_on_same_line:
                in_code = not in_code
        elif not in_code and not _NO_PROSE.match(line):
            yield _LIST_MARKER.sub("", line)
