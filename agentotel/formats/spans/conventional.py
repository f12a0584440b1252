"""An agent's and a retrieval's content, in the forms that tracing backends display.

Each is written beside the step's own text, which is what we read back.
"""

from typing import Any

from agentotel.formats.fields import Json, first, pick
from agentotel.formats.messages import parts
from agentotel.formats.spans.span import Attributes
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.messages import Message
from agentotel.model.step import StepKind

# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_RETRIEVAL = StepKind.RETRIEVAL


def forms_of(kind: StepKind, content: Attributes) -> Attributes:
    """Returns the attributes to add to a step's content attributes, or to replace there."""
    if kind is _AGENT:
        return _agent_messages(content.get(names.INPUT, "{}"), content.get(names.OUTPUT, "null"))
    if kind is _RETRIEVAL and names.RETRIEVAL_DOCUMENTS in content:
        return _documents(content[names.RETRIEVAL_DOCUMENTS])
    return {}


def _agent_messages(arguments: str, result: str) -> Attributes:
    attributes: Attributes = {}
    if arguments != "{}":
        request = parts.write_message(Message("user", _request(arguments)))
        attributes[names.INPUT_MESSAGES] = jsontext.dump([request])
    if result != "null":
        answer = parts.write_message(Message("assistant", result))
        attributes[names.OUTPUT_MESSAGES] = jsontext.dump([answer | {"finish_reason": "stop"}])
    return attributes


def _request(arguments: str) -> str:
    """A function's only argument is shown as the user typed it."""
    parsed = jsontext.parse(arguments)
    values = list(parsed.values()) if isinstance(parsed, dict) else []
    is_one_text = len(values) == 1 and isinstance(values[0], str)
    return str(values[0]) if is_one_text else arguments


def _documents(result: str) -> Attributes:
    found = jsontext.parse(result)
    if not isinstance(found, list):
        found = [found] if found else []
    written = jsontext.dump([_document(item, place) for place, item in enumerate(found)])
    return {names.RETRIEVAL_DOCUMENTS: written, names.OUTPUT: result}


def _document(item: Any, place: int) -> Json:
    """A document that has no id of its own is named by its place in the result."""
    score = None
    if isinstance(item, list) and len(item) == 2 and isinstance(item[1], float):
        item, score = item  # Vector stores return such pairs.
    fields = item if isinstance(item, dict) else {}
    fields = (pick(dict, fields, "metadata") or {}) | fields
    identifier = first(fields, "id", "id_", "doc_id", "document_id")
    if score is None:
        score = pick(float, first(fields, "score", "relevance_score", "similarity"))
    text = first(fields, "content", "page_content", "text")
    return {
        "id": str(place if identifier is None else identifier),
        "score": score,
        "content": jsontext.as_text(item if text is None else text),
    }
