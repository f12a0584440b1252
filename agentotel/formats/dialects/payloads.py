"""Fills a step from the payloads that other emitters export, and notices what they left out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from agentotel.formats.dialects import histories
from agentotel.formats.fields import first, objects
from agentotel.formats.messages import blocks, langchain, mixed, parts
from agentotel.formats.messages.blocks import WITHHELD
from agentotel.formats.spans.span import Attributes
from agentotel.model import jsontext
from agentotel.model.cache import Memo, read_once
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import Step

REDACTED = "redacted"
_MAX_CACHED_MESSAGES = 16 * 2**20
_MAX_CACHED_TOOLS = 128 * 1024
_SHORTEST_CAP = 256
_SHORTEST_CAP_IN_A_SENTENCE = 100
_ENDINGS = tuple(".!?。\n\"')]}>`")
# A pattern that starts with a plain set of characters is searched for much faster.
_MASK = (
    r"[_\[<](?i:(?<=_)_redacted__"
    r"|(?<!_)(?:redacted|scrubbed|masked|truncated|elided)\b[^\]>]{0,80}[\]>])"
)
_HAS_MASK = re.compile(_MASK)
_IS_MASK = re.compile(rf'"?(?:{_MASK}|\*{{3,}})"?\s*')
_JSON_START = re.compile(r'\{\s*"|\[\s*[{"]')
# For each entry of a flattened list, its fields and their keys. An emitter has few sets of keys.
_Layout = list[list[tuple[str, str]]]
_layouts: Memo[tuple[tuple[str, ...], str], _Layout] = Memo()


def is_mask(text: Any) -> bool:
    return isinstance(text, str) and _IS_MASK.fullmatch(text) is not None


def is_cut(text: Any) -> bool:
    """Whether JSON text was capped, as by OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."""
    if not isinstance(text, str) or not _JSON_START.match(text):
        return False
    if text.rstrip()[-1] not in "}]":
        return True
    # The cut may fall just after an inner bracket.
    is_open = text.count("{") > text.count("}") or text.count("[") > text.count("]")
    return is_open and jsontext.parse(text) is text


def seems_cut(text: str) -> bool:
    """Whether one value, JSON or prose, looks capped."""
    if len(text) >= _SHORTEST_CAP and jsontext.parse(text) is text:
        kept = text.removesuffix("...").removesuffix("…")
        lengths = len(text), len(kept), len(text.encode(errors="replace"))
        if any(map(_is_round, lengths)):
            return True
    return is_cut(text) or _stops_at_usual_limit(text)


def _stops_at_usual_limit(text: str) -> bool:
    """Whether prose stops in mid-sentence at a length such as 128, 300 or 4,095."""
    length = len(text)
    is_usual = length % 100 == 0 or 1 in (length.bit_count(), (length + 1).bit_count())
    return length >= _SHORTEST_CAP_IN_A_SENTENCE and is_usual and not text.endswith(_ENDINGS)


def _is_round(length: int) -> bool:
    return length >= _SHORTEST_CAP and (length % 500 == 0 or length.bit_count() == 1)


def looks_capped(values: Iterable[Any]) -> bool:
    """Capped prose shows no cut. But the longest values then share a length, or it is round."""
    texts = {value for value in values if isinstance(value, str)}
    length = max(map(len, texts), default=0)
    longest = [text for text in texts if len(text) == length]
    if _is_round(length) or any(map(_stops_at_usual_limit, longest)):
        return True
    if len(longest) < 2:
        return False
    unfinished = [text for text in longest if " " in text and not text.endswith(_ENDINGS)]
    return len(unfinished) > 1 or any(map(is_cut, texts))


def parsed(value: Any) -> Any:
    return jsontext.parse(value) if isinstance(value, str) else value


def keyword_arguments(value: Any) -> Any:
    """Unwraps the `{args, kwargs}` that decorators record. Positional arguments have no names."""
    match parsed(value):
        case {"args": list() as positional, "kwargs": dict() as named}:
            return None if positional else named
    return value


def fill(step: Step, fields: Attributes, table: Mapping[str, tuple[str, ...]]) -> None:
    """Set each text or count that is still missing from the first of its keys that has it."""
    for field, keys in table.items():
        for key in keys:
            if (value := fields.get(key)) is not None:
                wanted = int if field.endswith("tokens") else str
                if type(value) is wanted and getattr(step, field) is None:
                    setattr(step, field, value)
                break


def messages(items: Iterable[dict[str, Any]], earlier: Iterable[Message] = ()) -> list[Message]:
    """Every model call repeats the history, so a message is built once and then looked up."""
    found = list(earlier)
    for item in items:
        for message in _remembered(item):
            if message.tool_calls and found and found[-1].role == "assistant":
                # The Responses API spreads one reply over an item for each call.
                found[-1] = blocks.join("assistant", [found[-1], message])._replace(
                    name=found[-1].name
                )
            else:
                found.append(message)
    return found


def _message(item: dict[str, Any]) -> tuple[Message, ...]:
    item = langchain.unwrap(item)
    if langchain.is_message(item):
        return (_note_masks(langchain.read(item)[0]._replace(name=str(item.get("name") or ""))),)
    return tuple(map(_note_masks, mixed.read(item)))


# Long ones too, since reading searches their text for masks.
_remembered = read_once(_message, longest=_MAX_CACHED_MESSAGES, max_size=_MAX_CACHED_MESSAGES)


def _note_masks(message: Message) -> Message:
    masked = message.role == "tool" and is_cut(message.text)
    for text in (message.text, *[call.arguments for call in message.tool_calls]):
        if _IS_MASK.fullmatch(text):
            return message._replace(media=(WITHHELD,))
        masked = masked or _HAS_MASK.search(text) is not None
    return message._replace(media=(*message.media, REDACTED)) if masked else message


def set_input(step: Step, value: Any, instructions: Any = None) -> None:
    """`value` is a list of messages in any provider's form, or its JSON text."""
    if value is not None:
        set_history(step, histories.read(step.trace_id, value, messages), instructions)


def set_history(step: Step, history: list[Message] | None, instructions: Any = None) -> None:
    """A history of `None` was recorded, but could not be read."""
    if history is None:
        step.partial = True
        return
    if instructions:
        step.partial = step.partial or is_cut(instructions) or None
        system = {"role": "system", "content": objects(instructions) or instructions}
        history = messages([system]) + history
    notes = {note for message in history for note in message.media}
    if WITHHELD not in notes:
        step.input_messages = history
    if REDACTED in notes:
        step.partial = True


def set_reply(step: Step, value: Any) -> None:
    """Of several choices, the first is taken as the one that the application used."""
    if value is None:
        return
    items = objects(value)
    if items is None:
        step.partial = True
        return
    said = messages(map(_as_in_a_history, items))
    said = [message for message in said if message.role == "assistant"]
    reply = next((m for m in said if m.text or m.tool_calls), said[0] if said else None)
    if reply is None or WITHHELD in reply.media:
        return
    if any(WITHHELD in message.media for message in said):
        return
    if REDACTED in reply.media or any(m.media for m in said if m is not reply):
        step.partial = True
    step.reply = reply


def _as_in_a_history(reply: dict[str, Any]) -> dict[str, Any]:
    """The next call repeats a reply without its finish reason, and then finds it already read."""
    if "role" in reply:
        reply = reply | {"role": "assistant"}
        reply.pop("finish_reason", None)
    return reply


def set_tools(step: Step, value: Any) -> None:
    """A list that cannot be read whole is left out, or its missing tools would look invented."""
    if value is not None:
        text = jsontext.as_text(value)
        specs = _cached_tools(text) if len(text) <= _MAX_CACHED_TOOLS else _tools(text)
        step.tools = None if specs is None else list(specs)


def _tools(text: str) -> tuple[ToolSpec, ...] | None:
    listed = jsontext.parse(text)
    if not isinstance(listed, list):
        return None
    definitions: list[dict[str, Any]] = []
    for item in map(parsed, listed):
        if not isinstance(item, dict):
            return None
        grouped = first(item, "function_declarations", "functionDeclarations")
        definitions += objects(grouped) or parts.tools_in(item)
    return tuple(map(_tool, definitions))


def _tool(definition: dict[str, Any]) -> ToolSpec:
    spec = parts.read_tool(definition)
    match spec.parameters:
        case {"json": {"type": "object"} as schema}:  # Bedrock's wrapping
            return replace(spec, parameters=schema)
        case {"type": "OBJECT"}:  # Gemini's own schema language, which is not JSON Schema
            return replace(spec, parameters=None)
    return spec


_cached_tools = lru_cache(128)(_tools)


def set_call(step: Step, arguments: Any, result: Any) -> None:
    """The arguments and result of a tool, or the query and documents of a retrieval."""
    for field, value in (("input", arguments), ("output", result)):
        text = None if value is None or is_mask(value) else jsontext.as_text(value)
        setattr(step, field, text)
        if text and _HAS_MASK.search(text):
            step.partial = True
    if is_cut(step.input):
        step.input = None
        step.partial = step.cut = True


def numbered(attributes: Attributes, prefix: str) -> list[Attributes]:
    """The entries of a list that was flattened to `prefix.0.field`, `prefix.1.field` and so on."""
    keys = tuple(attributes)
    layout = _layouts.get((keys, prefix))
    if layout is None:
        if prefix not in "".join(keys):
            return []
        layout = _layouts.keep((keys, prefix), _layout(keys, prefix), 8 * sum(map(len, keys)))
    return [{field: attributes[key] for field, key in entry} for entry in layout]


def _layout(keys: tuple[str, ...], prefix: str) -> _Layout:
    entries = defaultdict(list)
    for key in keys:
        if key.startswith(prefix):
            index, _, field = key[len(prefix) :].partition(".")
            entries[index].append((field, key))
    return [entries[index] for index in sorted(filter(str.isdecimal, entries), key=int)]
