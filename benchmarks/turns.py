"""A conversation as production delivers it: one run for each turn, with the history repeated."""

from agentotel.analysis.recorded import check_transcript
from agentotel.formats.messages import openai_chat, parts
from agentotel.model.finding import Finding
from agentotel.model.step import Step, StepKind
from benchmarks.corpus import Json


def findings_by_turn(record: Json) -> list[Finding]:
    messages = list(map(openai_chat.read_message, record["messages"]))
    tools = list(map(parts.read_tool, record["tools"]))
    turns: list[list[Step]] = []
    for index, message in enumerate(messages):
        if message.role == "user":
            turns.append([])
        elif message.role == "assistant" and turns:
            step = Step(StepKind.MODEL, "model", "trace", str(index), "root", index, index)
            step.operation, step.tools = "chat", tools
            step.input_messages, step.reply = messages[:index], message
            turns[-1].append(step)
    root = Step(StepKind.AGENT, "turn", "trace", "root", end=len(messages))
    runs = (check_transcript("turn", [*steps, root]) for steps in turns if steps)
    return [finding for run in runs for finding in run.findings]
