"""Tells the names that `--strip-content` keeps from sentences, addresses and other content."""

import re
from collections.abc import Collection

STRIPPED = "[stripped]"

_MAX_LENGTH = 128
_MAX_WORDS = 6
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*(?:(?:[.-]|::)\w+)*", re.ASCII)
# A long number, or a host's name.
_DATA = re.compile(r"\d{4}|\d+[.-]\d+[.-]\d|^www\.|\.(?:com|org|net)$")
# A URL, a query, an e-mail address, or the punctuation of a sentence.
_PROSE = re.compile(
    r"://|[?!\"\n\u3001\u3002\uff01\uff0c\uff1f]|@[\w-]+\.[A-Za-z]|[,;] | .*[a-z]{4}\.$"
)
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so two letters count as a word.
_UNSPACED_WORD = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{1,2}")
# First words of span names in OpenTelemetry's conventions, in frameworks, and in our own spans.
_OPERATIONS = frozenset(
    """
    chat text_completion generate_content embeddings retrieval execute_tool execute_task
    create_agent invoke_agent invoke_workflow tools/call tools/list
    agent model tool reasoning policy_check handoff finding
    """.split()
)
# What follows one of these is a path or a statement, unless an attribute says otherwise.
_METHODS = frozenset(
    "GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT HTTP SELECT INSERT UPDATE".split()
)
_FIXED_NAME = re.compile(r"Agent workflow|agent run|running tools?|run summary|step \d{1,3}")


def is_identifier(text: str) -> bool:
    """Whether text is written as a name in a program is."""
    return len(text) <= _MAX_LENGTH and bool(_IDENTIFIER.fullmatch(text)) and not _DATA.search(text)


def is_name(text: str) -> bool:
    """Whether the value of a key that should hold a name or an id does."""
    if len(text) > _MAX_LENGTH or _PROSE.search(text):
        return False
    if not text.isascii():
        text = _UNSPACED_WORD.sub(" word ", text)
    return len(text.split()) <= _MAX_WORDS


def span_name(name: str, kept_values: Collection[str]) -> str:
    """Keeps an operation and its target, as far as each is an identifier or a kept attribute."""

    def is_kept(text: str) -> bool:
        if text in kept_values:
            return is_name(text)
        service, _, method = text.rpartition("/")
        return bool(service and method) and service in kept_values and method in kept_values

    if not name or is_identifier(name) or is_kept(name) or _FIXED_NAME.fullmatch(name):
        return name
    operation, _, target = name.partition(" ")
    if operation in _OPERATIONS:
        is_harmless = is_kept(target) or is_identifier(target) or _FIXED_NAME.fullmatch(target)
        return name if is_harmless else operation
    if operation in _METHODS or is_kept(operation):
        return name if is_kept(target) else operation
    return STRIPPED
