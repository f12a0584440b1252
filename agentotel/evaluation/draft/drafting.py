"""Has a model turn a written policy into a policy file, and sends its mistakes back to it."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from agentotel.evaluation.chat_client import ChatClient, ChatError
from agentotel.evaluation.draft import prompt
from agentotel.evaluation.draft.check import RuleCounts, Sample, check
from agentotel.model.messages import ToolSpec
from agentotel.policies import Mistake, Policy, PolicyError, parse

_SOURCE = "line"
_BLOCK = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_LEFT_OUT = re.compile(rf"^[ \t]*{prompt.LEFT_OUT}(.*)", re.MULTILINE | re.IGNORECASE)
_REPAIR = "The file has these mistakes. Reply with the whole file again, corrected.\n"
_RECONSIDER = (
    "The file is valid, but these rules look wrong on recorded runs. Correct each one, or keep it "
    "if it says exactly what the written policy says. Reply with the whole file again.\n"
)


class NoDraft(Exception):
    """No reply was a valid policy. Its text lists the mistakes of the last."""


@dataclass
class Draft:
    policy: Policy
    records: dict[str, RuleCounts]
    left_out: list[str]
    """What the model says that it could not express."""
    dropped: list[str] = field(default_factory=list)
    """Rules of an earlier valid draft that this one lacks."""

    @property
    def doubts(self) -> dict[str, str]:
        return {name: record.doubt for name, record in self.records.items() if record.doubt}


@dataclass(frozen=True)
class Brief:
    written: str
    tools: Sequence[ToolSpec]
    samples: Sequence[Sample]
    result_fields: Mapping[str, list[str]]


def draft(client: ChatClient, brief: Brief, attempts: int, say: Callable[[str], None]) -> Draft:
    """Returns the last valid draft. Raises `NoDraft` or `ChatError` if there is none."""
    asked = prompt.request(brief.written, brief.tools, brief.result_fields)
    system = {"role": "system", "content": prompt.INSTRUCTIONS}
    opening = [system, {"role": "user", "content": asked}]
    messages = opening
    best = None
    mistakes = ""
    for attempt in range(1, attempts + 1):
        say(f"asking {client.model}, attempt {attempt} of {attempts}")
        try:
            reply = client.complete(messages)
        except ChatError as error:
            if best is None:
                raise
            say(f"{error}; keeping the earlier draft")
            break
        text = _file_in(reply)
        try:
            latest = _read(text, brief, best)
        except PolicyError as error:
            mistakes = _quoting_lines(error, text)
            feedback = _REPAIR + mistakes
            say(f"the draft is not valid: {error.mistakes[0].cause}")
        else:
            stands_by_it = best is not None and best.policy.file == latest.policy.file
            best = latest
            if stands_by_it or not best.doubts:
                break
            feedback = _RECONSIDER + "\n".join(f"`{n}` {why}" for n, why in best.doubts.items())
            say(f"the recorded runs put in doubt: {', '.join(best.doubts)}")
        # Only the latest exchange, so that a small model's context does not fill.
        exchange = [{"role": "assistant", "content": reply}, {"role": "user", "content": feedback}]
        if opening + exchange == messages:
            break  # The same question would get the same reply.
        messages = opening + exchange
    if best is None:
        raise NoDraft(mistakes)
    return best


def _file_in(reply: str) -> str:
    blocks = _BLOCK.findall(reply.replace("\r\n", "\n")) or [reply]
    text = textwrap.dedent(max(reversed(blocks), key=lambda block: "rules" in block))
    keys = re.findall(r"^(\w+):", text, re.MULTILINE)
    # Small models forget this line, which is not worth another request.
    return f"{text}\nversion: 1" if "rules" in keys and "version" not in keys else text


def _read(text: str, brief: Brief, earlier: Draft | None) -> Draft:
    policy = parse(text, _SOURCE, brief.tools)
    if not policy.rules:
        raise PolicyError(_SOURCE, [Mistake(None, "there are no `rules`")])
    # To stop calls, or to silence a built-in rule, is for a person to decide.
    rules = [rule.model_copy(update={"enforce": "off"}) for rule in policy.file.rules]
    tamed = policy.file.model_copy(update={"rules": rules, "built_in": {}})
    policy = parse(_dump(tamed.model_dump(mode="json", exclude_defaults=True)), _SOURCE)
    before = [*earlier.dropped, *earlier.records] if earlier else []
    dropped = [name for name in before if name not in policy.rule_names]
    return Draft(policy, check(policy, brief.samples), _LEFT_OUT.findall(text), dropped)


def _quoting_lines(error: PolicyError, text: str) -> str:
    """Lists the mistakes with the text of their lines, since models count lines badly."""
    lines = dict(enumerate(text.split("\n"), 1))
    return "\n".join(
        f"line {line}, `{lines.get(line, '').strip()[:120]}`: {cause}" if line else cause
        for line, cause in error.mistakes[:20]
    )


def as_file(made: Draft, model: str, runs: int) -> str:
    """The policy, with each rule's record above it."""
    checked = f"Checked against {runs} recorded runs." if runs else "Not checked against any run."
    notes = [f"Drafted by {model}. Read each rule against the written policy.", checked]
    notes += [f"Not expressed: {statement}" for statement in made.left_out]
    notes += [f"REVIEW: the model dropped or renamed its rule `{name}`." for name in made.dropped]
    data = made.policy.file.model_dump(mode="json", exclude_defaults=True)
    rules = data.pop("rules")
    text = "".join(map(_comment, notes)) + _dump(data) + "\nrules:"
    for rule in rules:
        record = made.records[rule["name"]]
        note = f"REVIEW: it {record.doubt}." if record.doubt else f"It {record}."
        text += "\n" + textwrap.indent(_comment(note) * bool(runs) + _dump([rule]), "  ")
    return text


def _comment(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in text)
    return "".join(f"# {part}\n" for part in textwrap.wrap(" ".join(line.split()), 96))


class _Dumper(yaml.SafeDumper):
    """Lists of names stay on one line, and text with a line break is escaped."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        names = all(isinstance(item, str) for item in sequence)
        return super().represent_sequence(tag, sequence, names)

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        escaped = "'" in value or not value.isprintable()
        return super().represent_scalar(tag, value, '"' if escaped else style)


def _dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
