"""Reads a model call's messages, of which most are those of the same agent's previous call."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from agentotel.integration import Message, enclosing, langchain_messages
from agentotel_langchain.states import read_message


class _Known(NamedTuple):
    fields: list[Any]
    """A copy of what was read, since middleware may edit a message in place."""
    message: Message


_previous: WeakKeyDictionary[object, dict[str | None, dict[object, _Known]]] = WeakKeyDictionary()
"""For each run and agent, the messages of its latest call by their ids."""


def read_history(messages: list[Any]) -> list[Message]:
    live = enclosing()
    if live is None:
        return list(map(read_message, messages))
    agents = _previous.setdefault(live.run, {})
    previous = agents.get(live.step.agent, {})
    current = {}
    history = []
    for message in messages:
        values = vars(message)
        key = values.get("id") or id(message)
        fields = list(map(values.get, langchain_messages.FIELDS))
        known = previous.get(key)
        if known is None or known.fields != fields:
            known = _Known(_copy(fields), read_message(message))
        current[key] = known
        history.append(known.message)
    agents[live.step.agent] = current
    return history


def _copy(value: Any) -> Any:
    """Copies lists and dictionaries, and shares all else. `deepcopy` takes longer than reading."""
    if isinstance(value, list):
        return [_copy(item) if isinstance(item, (list, dict)) else item for item in value]
    return {k: _copy(v) if isinstance(v, (list, dict)) else v for k, v in value.items()}
