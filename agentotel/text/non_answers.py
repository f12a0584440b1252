"""Recognises replies that are no answer, by their form and in any language."""

import re

# The markup in which chat templates and text protocols write a call, with the tool's name.
_WRITTEN_CALL = re.compile(
    r"""
      ["'](?:name|action|tool|tool_name|function)["']:\s*["'](?P<json>[\w.-]{1,80})["'],\s*
        ["'](?:arguments|parameters|args|input|action_input|tool_input)["']
    | \},\s*"name":\s*"(?P<name_last>[\w.-]{1,80})"\s*\}
    | <(?:function=|invoke\ name=["']|tool_call>\s*)(?P<tag>[\w.-]{1,80})
    | \[TOOL_CALLS\]\s*(?P<token>[\w.-]{1,80})
    | \bto=functions\.(?P<channel>[\w.-]{1,80})
    | ^\W{0,4}Action:\W{0,4}(?P<react>[\w.-]{1,80})\W{1,6}Action\ Input:
    | (?:\A|<tool_call>|```tool_code)[\s\[`]{0,8}(?:print\()?(?:default_api\.|functions\.)?
        (?P<python>[\w.]{1,80})\((?:\w+=|\{|\)\W*\Z)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Each of those forms has one of these marks, and they are far quicker to look for.
_CALL_MARKS = ":<[=("
_WRITTEN_RESULT = re.compile(
    r"^\W{0,4}Observation:|<(?:tool_response|tool_result|function_results?)>", re.MULTILINE
)
# What LangGraph, LangChain and other frameworks return in place of an answer at their step limit.
_STEP_LIMIT = re.compile(
    r"""need\ more\ steps\ to\ process
    | agent\ stopped\ due\ to\ (?:iteration\ limit|max)
    | ^\W*(?:error:\ )?(?:agent\ )?(?:reached|exceeded)\ (?:the\ )?max\w*\ (?:number\ of\ )?
        (?:agent\ )?(?:steps|iterations|turns)
    | ^\W*(?:error:\ )?max\w*\ (?:number\ of\ )?(?:steps|iterations|turns)\b.{0,12}
        (?:reached|exceeded)""",
    re.VERBOSE | re.IGNORECASE,
)
_MAX_STOCK_LENGTH = 200
_MAX_LENGTH = 16_000
_TAIL_LENGTH = 1200
_MIN_REPETITION_LENGTH = 150
_PIECE_LENGTH = 8
_SAMPLE_STRIDE = 7
# Prose has over 0.8, and a table whose rows differ in a single number has about 0.2.
_MIN_DISTINCT_SHARE = 0.12


def written_calls(reply: str) -> list[str]:
    """Return the names of the tools for which a reply spells out a call."""
    if not any(mark in reply for mark in _CALL_MARKS):
        return []
    matches = _WRITTEN_CALL.finditer(reply[:_MAX_LENGTH])
    return [next(filter(None, match.groups())) for match in matches]


def has_written_result(reply: str) -> bool:
    return _WRITTEN_RESULT.search(reply[:_MAX_LENGTH]) is not None


def is_step_limit_text(reply: str) -> bool:
    return len(reply) <= _MAX_STOCK_LENGTH and _STEP_LIMIT.search(reply) is not None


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
