"""Chat Completions. Of several choices, the first is the reply."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from agentotel.integration import (
    Endpoint,
    EventSplitter,
    Json,
    Step,
    TextRuns,
    finish_reason,
    pick,
    pick_objects,
    read_chat_message,
    read_each_once,
    read_tools,
    record_provider_error,
)
from agentotel_openai import common

# Compatible servers end a reply with these when they fail after sending status 200.
_FAILURES = ("error", "abort", "insufficient_system_resource", "malformed_function_call")
_read_messages = read_each_once(read_chat_message)


def read_request(step: Step, request: Json) -> None:
    common.read_settings(step, request)
    step.input_messages = _read_messages(pick_objects(request, "messages"))
    step.tools = []
    for key in ("tools", "functions"):
        if key in request:
            step.tools += read_tools(pick_objects(request, key))
    searches = "-search" in step.name or isinstance(request.get("web_search_options"), dict)
    has_data_sources = "data_sources" in request and pick_objects(request, "data_sources")
    if searches or has_data_sources:  # The latter are Azure's.
        step.remote_history = True


def read_response(step: Step, response: Json) -> None:
    common.read_totals(step, response)
    choice = _first_choice(response)
    step.finish_reason = finish_reason(choice.get("finish_reason"))
    if choice.get("error") or step.finish_reason in _FAILURES:
        record_provider_error(step, choice.get("error") or step.finish_reason)
    message = choice.get("message")
    if not isinstance(message, dict):
        return
    reply = read_chat_message(message | {"role": "assistant"})
    if message.get("audio"):
        transcript = pick(str, message, "audio", "transcript") or ""
        reply = reply._replace(text=reply.text or transcript, media=("audio",))
    for key in ("reasoning_content", "reasoning"):  # Compatible servers use either for thinking.
        if (thinking := message.get(key)) and isinstance(thinking, str):
            reply = reply._replace(reasoning=thinking)
            break
    step.reply = reply


def _first_choice(response: Json) -> Json:
    choices = response.get("choices")
    for choice in choices if isinstance(choices, list) else ():
        if isinstance(choice, dict) and not choice.get("index"):
            return choice
    return {}


@dataclass
class _Call:
    id: str
    custom: bool
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    may_be_echo: bool = False
    """It has no id and repeats the previous call's name, so it counts once it has arguments."""

    def is_followed_by(self, call_id: str, name: str) -> bool:
        """Whether a piece with this id and name begins another call."""
        if not name:
            return False
        if call_id and self.id:
            return call_id != self.id
        return self._has_whole_arguments()

    def _has_whole_arguments(self) -> bool:
        if not self.arguments or not self.arguments[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(self.arguments))
        except ValueError:
            return False
        return True

    def whole(self) -> Json:
        kind, key = ("custom", "input") if self.custom else ("function", "arguments")
        return {"id": self.id, kind: {"name": self.name, key: "".join(self.arguments)}}


class Chunks:
    def __init__(self) -> None:
        self._id: object = None
        self._model: object = None
        self._usage: object = None
        self._finish_reason: object = None
        self._error: object = None
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}

    def add(self, event: Json) -> bool:
        self._id = event.get("id") or self._id
        self._model = event.get("model") or self._model
        self._usage = event.get("usage") or self._usage
        choice = _first_choice(event)
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        self._error = choice.get("error") or self._error
        delta = choice.get("delta")
        for key, value in delta.items() if isinstance(delta, dict) else ():
            if isinstance(value, str):
                self._texts[key].append(value)
            elif key == "content" and value:
                piece = read_chat_message({"role": "assistant", "content": value})
                self._texts["content"].append(piece.text)
                self._texts["reasoning"].append(piece.reasoning)
            elif key == "tool_calls":
                for call in pick_objects(value):
                    self._add_call(call)
            elif key == "function_call" and value:
                self._add_call({"function": value})
            elif key == "audio" and value:
                self._texts["transcript"].append(pick(str, value, "transcript") or "")
        return False  # The usage follows the finish reason, and `[DONE]` follows that.

    def _add_call(self, piece: Json) -> None:
        fields = pick(dict, piece, "function") or pick(dict, piece, "custom") or {}
        name = pick(str, fields, "name") or ""
        call = self._call_of(piece, name)
        if name != call.name:
            call.name += name
        arguments = fields.get("input" if call.custom else "arguments")
        if arguments:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call.arguments.append(text)

    def _call_of(self, piece: Json, name: str) -> _Call:
        """Some compatible servers give parallel calls the same index or none, and even no ids."""
        index = pick(int, piece, "index")
        call_id = pick(str, piece, "id") or ""
        latest = self._by_index.get(index)
        if latest and not latest.is_followed_by(call_id, name):
            latest.id = latest.id or call_id
            return latest
        call = self._by_index[index] = _Call(call_id, bool(piece.get("custom")))
        call.may_be_echo = bool(latest and latest.name == name and not call_id)
        self._calls.append(call)
        return call

    def body(self) -> Json:
        totals: Json = {"id": self._id, "model": self._model, "usage": self._usage}
        if not (self._texts or self._calls or self._finish_reason or self._error):
            return totals
        message: Json = {key: "".join(pieces) for key, pieces in self._texts.items()}
        message["role"] = "assistant"  # Some servers repeat it in every event.
        message["tool_calls"] = [c.whole() for c in self._calls if c.arguments or not c.may_be_echo]
        if "transcript" in message:
            message["audio"] = {"transcript": message["transcript"]}
        choice = {"message": message, "finish_reason": self._finish_reason, "error": self._error}
        return totals | {"choices": [choice]}


_RUNS = TextRuns(
    before=rb'"delta": ?\{(?:"role": ?"assistant", ?)?"(?:content|reasoning\w*)": ?"',
    after=rb'"\}',
    padding=rb',"obfuscation":"\w*"',
)
_splitter = partial(EventSplitter, _RUNS)
ENDPOINT = Endpoint("chat", read_request, read_response, Chunks, _splitter, b"[DONE]")
