"""Records of IBM's VAKRA benchmark: ground truth as tasks, and submissions as transcripts."""

import re
from typing import Any

from agentotel.evaluation.references import tasks
from agentotel.evaluation.references.tasks import ANY, Convention, Task
from agentotel.formats import transcript
from agentotel.formats.spans.span import FormatError
from agentotel.formats.transcript import Transcript
from agentotel.model import jsontext, trial
from agentotel.model.step import StepKind

RETRIEVER_PREFIX = "query_"
# The runner loads the data before the agent starts, so a right run need not have these calls.
_SET_UP = ("get_data", "initialize_active_data")
_LABEL = re.compile(r"\$[^$]+\$")
_CAPABILITIES = {
    "chaining": "capability_(?:1|bi_apis)",
    "tool_selection": "capability_(?:2|dashboard_apis)",
    "multi_hop": "capability_(?:3|multihop)",
    "multi_source": "capability_(?:4|multiturn)",
}

Called = tuple[str, Any, Any]
"""A name, the arguments, and the response or `None`."""


def is_record(record: Any) -> bool:
    has_keys = isinstance(record, dict) and "uuid" in record and "output" in record
    return has_keys and "messages" not in record


def read_task(record: dict[str, Any], path: str) -> Task:
    """The last turn is the question. Only the folder's name says which capability it tests."""
    turn = _last_turn(record)
    if turn is None:
        raise FormatError("`output` has no turn, so there is nothing to compare with")
    calls = [
        {"name": name, "arguments": _comparable(name, arguments), "result": response}
        for name, arguments, response in _calls(turn)
        if name not in _SET_UP
    ]
    named = (name for name, folder in _CAPABILITIES.items() if re.search(folder, path, re.I))
    return tasks.read(
        {
            "task_id": record["uuid"],
            "question": turn.get("query") or "",
            "calls": calls,
            "answer": turn.get("answer"),
            "instructions": record.get("additional_instructions") or "",
            "domain": record.get("domain") or "",
            "capability": next(named, None),
            "convention": Convention.VAKRA,
        }
    )


def read_submission(record: Any) -> Transcript:
    if not is_record(record):
        raise FormatError("a record of a VAKRA submission needs a `uuid` and an `output`")
    name = str(record["uuid"])
    turn = _last_turn(record) or {}
    messages: list[dict[str, Any]] = [{"role": "user", "content": turn.get("query") or ""}]
    for number, (tool, arguments, response) in enumerate(_calls(turn)):
        call = {"id": str(number), "function": {"name": tool, "arguments": arguments}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        if response is not None:
            content = jsontext.as_text(response)
            messages.append({"role": "tool", "tool_call_id": str(number), "content": content})
    if turn.get("answer") is not None:
        messages.append({"role": "assistant", "content": jsontext.as_text(turn["answer"])})
    run = transcript.read({"id": name, trial.TASK: name, "messages": messages}, name)
    for step in run.steps:
        # Earlier turns and most results are not in a submission, and are no fault of the agent's.
        step.partial = step.kind is StepKind.MODEL or None
    if record.get("status") == "error":
        run.steps[-1].error, run.steps[-1].error_text = "_OTHER", str(record.get("error") or "")
    return run


def _last_turn(record: dict[str, Any]) -> dict[str, Any] | None:
    turns = record["output"]
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise FormatError("`output` must be a list of turns")
    return turns[-1] if turns else None


def _calls(turn: dict[str, Any]) -> list[Called]:
    sequences = turn.get("sequence") or []
    found: list[Called] = []
    try:
        for sequence in sequences if isinstance(sequences, list) else [sequences]:
            calls = sequence.get("tool_call") or []
            responses = sequence.get("tool_response")
            if not isinstance(responses, list) or len(responses) != len(calls):
                responses = [None] * len(calls)
            paired = zip(calls, responses, strict=True)
            found += [(call["name"], call.get("arguments"), reply) for call, reply in paired]
    except (AttributeError, KeyError, TypeError):
        raise FormatError("`sequence.tool_call` must be a list of calls with a `name`") from None
    return found


def _comparable(name: Any, arguments: Any) -> Any:
    """Handles are named anew in each run, and a search can be worded in many ways."""
    if not isinstance(arguments, dict):
        return arguments
    searches = str(name).startswith(RETRIEVER_PREFIX)

    def is_free(key: str, value: Any) -> bool:
        is_handle = key.startswith("data_label") or _LABEL.fullmatch(str(value))
        return bool(is_handle) or (searches and isinstance(value, str))

    return {key: ANY if is_free(key, value) else value for key, value in arguments.items()}
