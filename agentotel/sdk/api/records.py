"""What an application records by hand: model calls, handoffs, choices and facts about the run."""

from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry import context as otel_context

from agentotel.formats.messages import openai_chat, parts
from agentotel.formats.messages.parts import finish_reason as normal_finish_reason
from agentotel.model import jsontext
from agentotel.model.cache import read_once
from agentotel.model.faults import guard, logger
from agentotel.model.jsontext import well_formed
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import AttributeValue, Step, StepKind
from agentotel.sdk.api.scopes import UNSET, Block
from agentotel.sdk.content import capture
from agentotel.sdk.content.snapshot import CUT, Copier
from agentotel.sdk.runtime import is_on, start
from agentotel.sdk.tracing.enforcement import admit
from agentotel.sdk.tracing.run_facts import NO_FACTS, RunFacts
from agentotel.sdk.tracing.step import FACTS_KEY, LiveStep, enclosing

_MAX_LABEL = 1024
_read_message = read_once(openai_chat.read_message)


def _message(message: Any, step: Step) -> Message:
    if isinstance(message, str):
        return Message("user", message)
    if isinstance(message, dict):
        try:  # `suppress` would cost more than recalling the message does.
            return _read_message(message)
        except (AttributeError, TypeError):
            pass  # It holds a client's own objects.
    return openai_chat.read_message(_plain(message, step))


def _tool(tool: Any, step: Step) -> ToolSpec:
    return parts.read_tool(tool if Copier().fits_as_it_is(tool) else _plain(tool, step))


def _plain(value: Any, step: Step) -> Any:
    copier = Copier()
    plain = copier.copy(value)
    if copier.cut:
        step.partial = True
    return plain


class ModelCall:
    """The call that a `model_call` block is making."""

    def __init__(self, live: LiveStep | None) -> None:
        self._live = live

    def record(
        self,
        reply: object,
        *,
        finish_reason: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cached_tokens: int | None = None,
    ) -> None:
        """`reply` is the text, or an assistant message in OpenAI's format (dict or object)."""
        if self._live is None or self._live.ended:
            return
        step = self._live.step
        with guard:
            step.finish_reason = normal_finish_reason(finish_reason)
            step.input_tokens, step.output_tokens = input_tokens, output_tokens
            step.cached_tokens = cached_tokens
            plain = _plain(reply, step)
            message = plain if isinstance(plain, dict) else {"content": plain}
            step.reply = openai_chat.read_message(message | {"role": "assistant"})


class model_call(Block):
    """Records a call to a model that no integration covers. Use it in a `with` statement.

    `messages` and `tools` are in OpenAI's chat format.
    """

    def __init__(
        self,
        model: str,
        *,
        messages: Iterable[Any] | None = None,
        tools: Iterable[Any] | None = None,
        provider: str = "unknown",
    ) -> None:
        super().__init__()
        self._model, self._messages, self._tools, self._provider = model, messages, tools, provider

    def __enter__(self) -> ModelCall:
        live = None
        if is_on():
            step = Step(StepKind.MODEL, str(self._model), operation="chat", provider=self._provider)
            with guard:
                # An iterator is left for the real call to consume.
                if isinstance(self._messages, list | tuple):
                    step.input_messages = [_message(message, step) for message in self._messages]
                elif isinstance(self._messages, str):
                    step.input_messages = [_message(self._messages, step)]
                if isinstance(self._tools, list | tuple):
                    step.tools = [_tool(tool, step) for tool in self._tools]
            live = start(step)
            admit(live)
        self._enter(live)
        return ModelCall(live)

    async def __aenter__(self) -> ModelCall:
        return self.__enter__()


def handoff(to: str, brief: Any = UNSET, *, returns: bool = False) -> None:
    """Records that the current agent passes the work to another.

    `brief` is all that the other is told; leave it out when they share the conversation.
    `returns` says that control comes back afterwards.
    """
    if not is_on():
        return
    with guard:
        mode = "return_to_caller" if returns else "pass_control"
        step = Step(StepKind.HANDOFF, str(to), transfer_mode=mode)
        if brief is not UNSET:
            capture.record_input(step, brief)
        _record(step)


def entity_mapping(
    mention: str,
    chosen: str | int,
    candidates: Iterable[str | int] | Mapping[str, float] = (),
    *,
    source: str | None = None,
    reason: str | None = None,
) -> None:
    """Records which id a mention, such as "Sam", was taken to mean.

    `candidates` are the ids that it could mean, with scores if there are any, and `source` is the
    look-up that gave them. Give a `reason` when something settled a tie. All of this is content.
    """
    if not is_on():
        return
    with guard:
        step = Step(StepKind.REASONING, "entity_mapping", mention=str(mention), chosen=str(chosen))
        scores = candidates if isinstance(candidates, Mapping) else {}
        listed = {str(id): float(scores[id]) if id in scores else None for id in candidates}  # type: ignore[index]
        step.candidates, step.candidate_source = jsontext.dump(listed), source and str(source)
        step.decision = reason and str(reason)
        _record(step)


def tool_shortlist(offered: Iterable[str], catalogue: Iterable[str]) -> None:
    """Records the names of the tools that the model is offered, out of all that there are."""
    if not is_on():
        return
    with guard:
        step = Step(StepKind.REASONING, "tool_shortlist")
        step.shortlist, step.catalogue = list(map(str, offered)), list(map(str, catalogue))
        _record(step)


def _record(step: Step) -> None:
    if live := start(step):
        live.end()


class Declared:
    """Facts that hold for the current run. In a `with`, they hold for runs that start inside."""

    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts
        self._entered: dict[int, tuple[RunFacts, otel_context.Context]] = {}
        live = enclosing()
        self._used = live is not None or not is_on()
        if live:
            live.run.add_facts(facts)

    def __enter__(self) -> None:
        self._used = True
        outer: Any = otel_context.get_value(FACTS_KEY) or NO_FACTS
        inner = outer.merge(self._facts)
        self._entered[id(inner)] = inner, otel_context.get_current()
        otel_context.attach(otel_context.set_value(FACTS_KEY, inner))

    def __exit__(self, *_: object) -> None:
        # Tasks may share this object, and a generator may be closed from another task.
        if entry := self._entered.pop(id(otel_context.get_value(FACTS_KEY)), None):
            otel_context.attach(entry[1])

    def __del__(self) -> None:
        if not self._used:
            logger.warning("outside a run, trust() and run_attributes() need a `with` statement")


def run_attributes(
    *, conversation_id: str | None = None, **attributes: AttributeValue | None
) -> Declared:
    """Labels a run, such as with its user, tenant or prompt version. These are always exported."""
    facts = NO_FACTS
    with guard:
        labels = labelled(attributes)
        facts = RunFacts(None if conversation_id is None else str(_label(conversation_id)), labels)
    return Declared(facts)


def labelled(attributes: dict[str, Any]) -> dict[str, AttributeValue]:
    return {well_formed(k): _label(v) for k, v in attributes.items() if v is not None}


def _label(value: Any) -> AttributeValue:
    if type(value) in (bool, float) or (type(value) is int and abs(value) < 2**63):
        return value  # type: ignore[no-any-return]
    text = Copier().text(value)
    return text if len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 1] + CUT


def trust(**values: Any) -> Declared:
    """Declares values that the agent may use without having read them, such as a login's user id.

    They are content, and are not exported unless content capture is on.
    """
    facts = NO_FACTS
    with guard:
        facts = RunFacts(trusted=Copier().copy(values))
    return Declared(facts)
