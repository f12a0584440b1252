"""An entry of a tau-bench result file, `{task_id, trial, reward, info, traj}`."""

import math
import re
from typing import Any

from agentotel.formats import transcript
from agentotel.formats.spans.span import FormatError
from agentotel.formats.transcript import Transcript
from agentotel.model import trial
from agentotel.model.messages import ToolCall
from agentotel.model.trial import Reference

_TOLERANCE = 1e-6
# Each domain numbers its tasks from 0, and only the system prompt's heading names the domain.
_DOMAIN = re.compile(r"#\s*(\w+) agent policy", re.IGNORECASE)


def read(entry: dict[str, Any]) -> Transcript:
    reward, messages = entry["reward"], entry["traj"]
    if not isinstance(reward, int | float) or not -math.inf < reward < math.inf:
        raise FormatError("`reward` must be a number")
    if not isinstance(messages, list):
        raise FormatError("`traj` must be a list of messages")
    info = entry["info"] if isinstance(entry.get("info"), dict) else {}
    name = f"task {entry['task_id']}, trial {entry.get('trial', 0)}"
    outcome = "success" if abs(reward - 1) <= _TOLERANCE else "failure"
    record = {trial.SUITE: _domain(messages), **entry, trial.OUTCOME: outcome}
    if messages:
        run = transcript.read(record | {"messages": messages}, name)
    else:
        # tau-bench keeps no messages of a trial that raised, and it counts as a failure.
        run = transcript.without_messages(record, name)
    if "error" in info:
        run.steps[-1].error, run.steps[-1].error_text = "_OTHER", str(info["error"])
    run.reference = read_reference(info.get("task"))
    return run


def _domain(messages: list[Any]) -> str | None:
    match messages:
        case [{"content": str(prompt)}, *_] if heading := _DOMAIN.match(prompt):
            return heading[1].lower()
    return None


def read_reference(task: Any) -> Reference | None:
    if not isinstance(task, dict) or task.get("actions") is None:
        return None
    try:
        actions = tuple(
            ToolCall.of("", action["name"], action.get("kwargs", action.get("arguments")))
            for action in task["actions"]
        )
        outputs = tuple(map(str, task.get("outputs") or ()))
    except (KeyError, TypeError):
        raise FormatError("`info.task` must list `actions`, each with a `name`") from None
    return Reference(actions, outputs, str(task.get("instruction") or ""))
