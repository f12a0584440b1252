"""Chat Completions. Of several choices, the first is the reply."""

from collections import defaultdict
from dataclasses import dataclass, field

from agentotel.integration import (
    Endpoint,
    Json,
    Step,
    finish_reason,
    pick,
    pick_objects,
    read_chat_message,
    read_once,
    read_tool,
)
from agentotel_openai import common

_read_message = read_once(read_chat_message)


def read_request(step: Step, request: Json) -> None:
    common.read_settings(step, request)
    tools = pick_objects(request, "tools") + pick_objects(request, "functions")
    step.tools = list(map(read_tool, tools))
    step.input_messages = list(map(_read_message, pick_objects(request, "messages")))
    searches = "-search" in step.name or pick(dict, request, "web_search_options") is not None
    if searches or pick_objects(request, "data_sources"):  # The latter are Azure's.
        step.remote_history = True


def read_response(step: Step, response: Json) -> None:
    common.read_totals(step, response)
    choice = _first_choice(response)
    step.finish_reason = finish_reason(choice.get("finish_reason"))
    if (message := pick(dict, choice, "message")) is None:
        return
    reply = read_chat_message(message | {"role": "assistant"})
    if message.get("audio"):
        transcript = pick(str, message, "audio", "transcript") or ""
        reply = reply._replace(text=reply.text or transcript, media=("audio",))
    # Compatible servers have two names for a model's thinking.
    thinking = pick(str, message, "reasoning_content") or pick(str, message, "reasoning") or ""
    step.reply = reply._replace(reasoning=thinking) if thinking else reply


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

    def whole(self) -> Json:
        kind, key = ("custom", "input") if self.custom else ("function", "arguments")
        return {"id": self.id, kind: {"name": self.name, key: "".join(self.arguments)}}


class Chunks:
    def __init__(self) -> None:
        self._totals: Json = {}
        self._finish_reason: str | None = None
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}

    def add(self, event: Json) -> bool:
        for key in ("id", "model", "usage"):
            if value := event.get(key):
                self._totals[key] = value
        choice = _first_choice(event)
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta")
        for key, value in delta.items() if isinstance(delta, dict) else ():
            if isinstance(value, str):
                self._texts[key].append(value)
            elif key == "tool_calls":
                for piece in pick_objects(value):
                    self._add_call(piece)
            elif key == "function_call" and value:
                self._add_call({"function": value})
            elif key == "audio" and value:
                self._texts["transcript"].append(pick(str, value, "transcript") or "")
        return False  # The usage follows the finish reason, and `[DONE]` follows that.

    def _add_call(self, piece: Json) -> None:
        index, call_id = pick(int, piece, "index"), pick(str, piece, "id") or ""
        fields = pick(dict, piece, "function") or pick(dict, piece, "custom") or {}
        name, call = pick(str, fields, "name") or "", self._by_index.get(index)
        # Some compatible servers give parallel calls the same index, or none.
        if call is None or (name and call_id and call.id and call_id != call.id):
            call = self._by_index[index] = _Call(call_id, bool(piece.get("custom")))
            self._calls.append(call)
        call.id = call.id or call_id
        call.name += "" if name == call.name else name
        call.arguments.append(pick(str, fields, "input" if call.custom else "arguments") or "")

    def body(self) -> Json:
        if not (self._texts or self._calls or self._finish_reason):
            return self._totals
        message: Json = {key: "".join(pieces) for key, pieces in self._texts.items()}
        message["tool_calls"] = [call.whole() for call in self._calls]
        if "transcript" in message:
            message["audio"] = {"transcript": message["transcript"]}
        choice = {"message": message, "finish_reason": self._finish_reason}
        return self._totals | {"choices": [choice]}


ENDPOINT = Endpoint("chat", read_request, read_response, Chunks, last_event=b"[DONE]")
