"""Recognises replies that are no answer, by their form and in any language."""

import re
from collections.abc import Container

from agentotel.text.patterns import regex

# The markup in which chat templates and text protocols write a call, with the tool's name.
_WRITTEN_CALL = regex(
    r"""
      ["'](?:\w*name|action|tool|function)["']:\s*["'](?P<json>[\w.-]{1,80})["'],\s*
        ["'](?:arguments|parameters|params|args|input|action_input|tool_input)["']
    | \}"?,\s*"name":\s*"(?P<name_last>[\w.-]{1,80})"\s*\}
    | <(?:function=|(?:invoke|function|tool)\w{0,8}\ name=["'])(?P<tag>[\w.-]{1,80})
    | (?:\[TOOL_CALLS\]|<[|\uff5c]?(?:tool.(?:call|sep|name)|\w{0,8}function_call|python_tag)
        [^<>\n]{0,12}>)[\s\[]{0,8}(?:call:)?(?P<token>[\w.-]{1,80})
    | \bto=functions\.(?P<channel>[\w.-]{1,80})
    | ^\W{0,4}(?:Action|[Tt]ool):\W{0,4}(?P<react>[\w.-]{1,80})\W{1,6}
        (?:(?:Action|Tool)\ Input|[Aa]rg(?:ument)?s|[Pp]arameters):
    | (?:\A|```tool_\w{1,8})[\s\[`]{0,8}(?:print\()?(?P<python>[\w.]{1,80})\((?:\w+=|\{|\)\W*\Z)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Ordinary XML and code look like these too, so they count only with the name of an offered tool.
_POSSIBLE_CALL = regex(
    r"""
      ^<(?P<element>[\w.-]{1,80})>\s{0,20}(?:<\w|\{)
    | ^(?:\W{0,4}(?:Action|Tool\ [Cc]all|Calling):?\ )?[\[`]?(?P<last_line>[\w.]{1,80})
        \((?:\w+\ ?=|["'{])[^\n]{0,2000}\)[\]`\s]{0,12}\Z
    | \b(?P<told>[\w.-]{1,80})\W{1,3}(?:with\ )?(?:arguments|args|parameters)\W{1,3}\{
    """,
    re.VERBOSE | re.MULTILINE,
)
_NAMESPACE = regex(r"^(?:default_api|functions)\.|\.call$")
# Each of those forms has one of these marks, and they are far quicker to look for.
_CALL_MARK = regex(r"[:<\[=(]")
_RESULT_MARKUP = regex(
    r"<[|\uff5c]?(?:tool|function).(?:response|result|output)|```tool_outputs?\b"
)
_OBSERVATION = regex(r"^\W{0,4}Observation:", re.MULTILINE)
# What frameworks return in place of an answer at their step limit. The notice has no subject but
# the agent, which tells it from an answer about some other program's limit.
_STEPS = r"(?:step|iteration|turn|round|recursion|(?:tool|llm|model).call)s?"
_LIMIT = rf"(?:max\w*[ _](?:number\ of\ )?(?:\w+\ )?{_STEPS}|{_STEPS}[ _](?:limit|budget))"
_STEP_LIMIT = regex(
    rf"""\W*(?:\w*(?:error|exceeded|warning|stopped|terminated|sorry)\W+)?
        (?:(?:the\ )?(?:agent|run|task|execution|I|I've|I\ have)\ )?
        (?:(?:reached|exceeded|hit|stopped|terminated)\W+(?:\w+\ ){{0,4}}{_LIMIT}
        | {_LIMIT}\b.{{0,12}}(?<!not\ )(?:reached|exceeded))""",
    re.VERBOSE | re.IGNORECASE,
)
_NEEDS_MORE_STEPS = "need more steps to process"
_MAX_STOCK_LENGTH = 200
_MAX_LENGTH = 16_000
_TAIL_LENGTH = 1200
_MIN_REPETITION_LENGTH = 150
_PIECE_LENGTH = 8
_SAMPLE_STRIDE = 7
# Prose has over 0.8, and a table whose rows differ in a single number has about 0.2.
_MIN_DISTINCT_SHARE = 0.12


def written_calls(reply: str, offered: Container[str] = ()) -> list[str]:
    """Return the names of the tools for which a reply spells out a call."""
    if not _CALL_MARK.search(reply):
        return []
    names = _names(_WRITTEN_CALL, reply)
    if names or not offered or not _may_end_on_a_call(reply):
        return names
    return [name for name in _names(_POSSIBLE_CALL, reply) if name in offered]


def _may_end_on_a_call(reply: str) -> bool:
    return reply.rstrip().endswith((">", ")", "]", "}", "`"))


def _names(pattern: re.Pattern[str], reply: str) -> list[str]:
    matches = pattern.finditer(reply[:_MAX_LENGTH])
    return [_NAMESPACE.sub("", next(filter(None, match.groups()))) for match in matches]


def has_result_markup(reply: str) -> bool:
    """Whether a reply has the markup in which a chat template shows a result to the model."""
    may_have_markup = "<" in reply or "```" in reply
    return may_have_markup and _RESULT_MARKUP.search(reply[:_MAX_LENGTH]) is not None


def has_written_result(reply: str) -> bool:
    return any(p.search(reply[:_MAX_LENGTH]) for p in (_RESULT_MARKUP, _OBSERVATION))


def is_step_limit_text(reply: str) -> bool:
    if len(reply) > _MAX_STOCK_LENGTH:
        return False
    return _NEEDS_MORE_STEPS in reply.lower() or _STEP_LIMIT.match(reply) is not None


def is_degenerate(reply: str) -> bool:
    """Whether a reply ends in the same few words or characters, over and over."""
    if len(reply) < _MIN_REPETITION_LENGTH or reply.rstrip().endswith(("|", "```", "]", "}")):
        return False  # Tables, code and data repeat themselves by nature.
    tail = " ".join(reply[-_TAIL_LENGTH:].split())
    starts = range(len(tail) - _PIECE_LENGTH)
    enough = len(starts) * _MIN_DISTINCT_SHARE
    if _count_distinct_pieces(tail, starts[::_SAMPLE_STRIDE]) >= enough:
        return False  # In prose, a sample already has enough.
    return _count_distinct_pieces(tail, starts) < enough


def _count_distinct_pieces(text: str, starts: range) -> int:
    return len({text[start : start + _PIECE_LENGTH] for start in starts})
