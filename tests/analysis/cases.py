"""The runs that the rules are tested on: each rule's two examples, and those in cases.txt.

A case there is a heading, `RULE finds: NAME` or `RULE passes: NAME`, and then a run in the
examples' notation.
"""

from pathlib import Path
from typing import NamedTuple

from agentotel.analysis.recorded import check_transcript
from agentotel.analysis.rules import RULES, notation
from agentotel.model.step import StepKind


class Case(NamedTuple):
    rule: str
    fails: bool
    name: str
    text: str

    def __str__(self):
        return f"{self.rule}: {self.name}"

    def check(self):
        return check_transcript("run", notation.read(self.text))

    @property
    def fits_a_transcript(self):
        """Whether the run is only a chat with one agent, so that `transcript` loses nothing."""
        labels = {line.partition(":")[0] for line in self.text.splitlines()}
        return labels <= {"system", "user", "agent", "call", "tools"}

    def transcript(self):
        """Return the run's messages and tools in OpenAI's format."""
        steps = notation.read(self.text)
        last_chat = [step for step in steps if step.is_chat][-1]
        messages = [as_openai(message) for message in [*last_chat.input_messages, last_chat.reply]]
        last = steps[-2]
        if last.kind is StepKind.TOOL:
            messages.append({"role": "tool", "tool_call_id": last.call_id, "content": last.output})
        tools = [{"name": t.name, "parameters": t.parameters} for t in last_chat.tools or ()]
        return messages, tools or None


def as_openai(message):
    if message.tool_calls:
        (call,) = message.tool_calls
        function = {"name": call.name, "arguments": call.arguments}
        return {"role": "assistant", "tool_calls": [{"id": call.id, "function": function}]}
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    return {"role": message.role, "content": message.text}


def examples():
    for rule in sorted(RULES, key=lambda rule: rule.name):
        failing, healthy = notation.examples(rule)
        yield Case(rule.name, True, "the failing example", failing)
        yield Case(rule.name, False, "the healthy example", healthy)


def further_cases():
    for block in Path(__file__).with_name("cases.txt").read_text("utf-8").strip().split("\n\n"):
        heading, _, text = block.partition("\n")
        rule, outcome, name = heading.split(maxsplit=2)
        yield Case(rule, {"finds:": True, "passes:": False}[outcome], name, text)


CASES = [*examples(), *further_cases()]
TRANSCRIPT_CASES = [case for case in CASES if case.fits_a_transcript]
