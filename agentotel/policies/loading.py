"""Turns a file into a policy, or lists its mistakes."""

import os
import re
import typing
from collections.abc import Collection, Iterable, Sequence
from typing import Any
from unicodedata import is_normalized

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agentotel.analysis import registry
from agentotel.model.messages import ToolSpec
from agentotel.policies.file import schema
from agentotel.policies.file.conditions import VARIABLES, Condition
from agentotel.policies.file.document import Document, Mistake, Path, PolicyError
from agentotel.policies.file.tools import ToolSet, is_among
from agentotel.policies.policy import Policy
from agentotel.text.suggestions import unknown

MAX_BYTES = 2**20


def load(path: str | os.PathLike[str]) -> Policy:
    """Reads a policy file. Raises `PolicyError`, which lists each mistake with its line."""
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        cause = f"cannot be opened: {error.strerror}"
        raise PolicyError(str(path), [Mistake(None, cause)]) from None
    return parse(text, str(path))


def parse(text: str | bytes, source: str = "policy", tools: Sequence[ToolSpec] = ()) -> Policy:
    """Reads a policy's text. With `tools`, the names of tools and arguments are checked too."""
    if len(text) > MAX_BYTES:
        raise PolicyError(source, [Mistake(None, "a policy may have 1 MiB")])
    document = Document(text, source)
    try:
        file = schema.PolicyFile.model_validate(document.data)
    except ValidationError as error:
        for detail in error.errors():
            document.complain(detail["loc"], _explain(detail))
    document.raise_mistakes()
    references = _References(document, file, tools)
    references.check()
    document.raise_mistakes()
    return Policy(file, references.compiled)


def _explain(error: ErrorDetails) -> str:
    path, given = error["loc"], error["input"]
    key = next((part for part in reversed(path) if isinstance(part, str)), "")
    label = f"`{key}`" if key else "a policy"
    match error["type"]:
        case "extra_forbidden":
            return unknown("key", key, _keys_at(path[:-1]))
        case "missing":
            return f"{label} is missing" + ("; begin with `version: 1`" * (key == "version"))
        case "enum" | "literal_error":
            return unknown(key, given, re.findall(r"'(\w+)'", error["ctx"]["expected"]))
        case "model_type" | "dict_type":
            return f"{label} takes keys with values, such as `name: value`"
        case "string_type":
            return f"{label} takes text; put it in quotes"
        case "string_pattern_mismatch":
            return f"`{given[:80]}` cannot be a name; use letters, digits and underscores"
    if path == ("version",):
        return "this agentotel reads `version: 1`; your own version goes in `revision`"
    return f"{label}: {error['msg'][0].lower()}{error['msg'][1:]}"


def _keys_at(path: Path) -> list[str]:
    model: type[BaseModel] = schema.PolicyFile
    parts = iter(path)
    for part in parts:
        if field := model.model_fields.get(str(part)):
            if typing.get_origin(field.annotation) is dict:
                next(parts, None)  # The user's own name for the entry.
            model = _model_in(field.annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)


class _References:
    """Checks what the schema cannot: that names refer to something, and that CEL compiles."""

    def __init__(
        self, document: Document, file: schema.PolicyFile, tools: Sequence[ToolSpec]
    ) -> None:
        self.compiled: dict[str, Condition] = {}
        self._complain = document.complain
        self._file = file
        self._specs = {spec.name.lower(): spec for spec in tools}
        self._defined: list[str] = []

    def check(self) -> None:
        file = self._file
        for name, members in file.families.items():
            if any(member.startswith("$") for member in members):
                self._complain(("families", name), "a family cannot hold another")
            self._tools(("families", name), members)
        for name, text in file.let.items():
            if name in VARIABLES:
                self._complain(("let", name), f"`{name}` is built in; choose another name")
            self._condition(("let", name), text)
            self._defined.append(name)
        self._tools(("effects", "read"), file.effects.read)
        self._tools(("effects", "write"), file.effects.write)
        for name in {name for name in file.effects.write if is_among(name, file.effects.read)}:
            self._complain(("effects", "write"), f"`{name}` is both a read and a write")
        built_in = [rule.name for rule in registry.active()]
        for name, override in file.built_in.items():
            if name not in built_in:
                self._complain(("built_in", name), unknown("built-in rule", name, built_in))
            self._tools(("built_in", name, "except_tools"), override.except_tools)
            for number, case in enumerate(override.cases):
                at_case = ("built_in", name, "cases", number)
                self._tools((*at_case, "tools"), case.tools)
                if not (case.agent or case.tools):
                    self._complain(at_case, "a case needs `agent` or `tools`")
                if not (case.severity or case.suppress):
                    self._complain(at_case, "a case needs `severity` or `suppress`")
        taken = set(built_in)
        phase_rules = [rule for rule in file.rules if rule.phases]
        for number, rule in enumerate(file.rules):
            at = ("rules", number)
            if rule.name in taken:
                self._complain((*at, "name"), f"another rule is named `{rule.name}`")
            taken.add(rule.name)
            if rule.phases and rule is not phase_rules[0]:
                self._complain((*at, "phases"), "only one rule may declare phases")
            if phase_rules:
                self._names((*at, "phase"), "phase", rule.phase, phase_rules[0].phases)
            self._shape(at, rule)
            self._rule(at, rule)

    def _shape(self, at: Path, rule: schema.Rule) -> None:
        made = schema.checks_of(rule)
        if len(made) != 1:
            has = " and ".join(made) or "none"
            checks = ", ".join(schema.CHECKS)
            self._complain(at, f"a rule makes one of the demands {checks}; it has {has}")
        for key in ("tools", "except_tools", "effect"):
            if getattr(rule, key) and set(made) & set(schema.CHECKS_OF_RUNS):
                cause = f"`{made[0]}` is about the whole run, so takes no `{key}`"
                self._complain((*at, key), cause)
        if rule.before_finish and rule.enforce != "off":
            self._complain((*at, "enforce"), "`before_finish` stops no call, so cannot be enforced")
        if rule.per and rule.at_most is None:
            self._complain((*at, "per"), "`per` goes with `at_most`")
        if rule.at_most is not None and not rule.tools:
            self._complain((*at, "at_most"), "`at_most` needs `tools`; `budget` limits all steps")
        if rule.refuse and not (rule.topic or rule.when):
            self._complain((*at, "refuse"), "`refuse` needs a `topic` or a `when`")
        if rule.budget and not rule.budget.model_fields_set:
            self._complain((*at, "budget"), "`budget` needs steps, tokens, cost or seconds")
        for name, sources in rule.sources.items():
            if not (sources.only or sources.never):
                self._complain((*at, "sources", name), f"`{name}` needs `only` or `never`")

    def _rule(self, at: Path, rule: schema.Rule) -> None:
        self._names((*at, "topic"), "topic", rule.topic, self._file.topics)
        for key in ("tools", "except_tools", "allow_only"):
            self._tools((*at, key), getattr(rule, key))
        for key in ("when", "require", "before_finish"):
            if condition := self._condition((*at, key), getattr(rule, key)):
                self._arguments((*at, key), condition.arguments, rule.tools)
        self._arguments((*at, "per"), rule.per, rule.tools)
        for number, needed in enumerate(rule.after):
            here = (*at, "after", number)
            self._tools((*here, "tool"), needed.tool)
            self._arguments(here, [*needed.same, *needed.gives], rule.tools)
            self._arguments(here, needed.same.values(), needed.tool)
        for name, phase in rule.phases.items():
            there = (*at, "phases", name)
            self._names((*there, "next"), "phase", phase.next or (), rule.phases)
            self._tools((*there, "tools"), phase.tools or ())
            self._tools((*there, "starts_after"), phase.starts_after)
            self._condition((*there, "before_finish"), phase.before_finish)

    def _names(self, at: Path, what: str, names: Iterable[str], valid: Collection[str]) -> None:
        for number, name in enumerate(names):
            if not is_among(name, valid):
                self._complain((*at, number), unknown(what, name, valid))

    def _tools(self, at: Path, entries: Iterable[str]) -> None:
        families = [f"${name}" for name in self._file.families]
        for number, entry in enumerate(entries):
            if entry.startswith("$") or (f"${entry}" in families and at[0] != "families"):
                if not is_among(entry, families):
                    self._complain((*at, number), unknown("family", entry, families))
            elif "," in entry or entry.count("*") > 3:
                cause = "write several tools as a list, [a, b], each with at most three `*`"
                self._complain((*at, number), cause)
            elif entry.endswith((".", ";")) or not is_normalized("NFKC", entry):
                self._complain((*at, number), f"`{entry[:80]}` has a stray or full-width character")
            elif self._specs and not ToolSet([entry], {}).among(self._specs):
                self._complain((*at, number), unknown("tool", entry, self._specs))

    def _arguments(self, at: Path, names: Iterable[str], tools: list[str]) -> None:
        chosen = ToolSet(tools or ["*"], self._file.families).among(self._specs)
        schemas = [self._specs[name].parameters for name in chosen]
        if schemas and all(schemas):
            valid = {name for s in schemas for name in (s or {}).get("properties", ())}
            for name in set(names) - valid:
                self._complain(at, unknown("argument", name, valid))

    def _condition(self, at: Path, text: str | None) -> Condition | None:
        if text is None:
            return None
        try:
            condition = self.compiled[text] = Condition(text)
        except ValueError as error:
            self._complain(at, str(error))
            return None
        for cause in condition.mistakes(self._defined):
            self._complain(at, cause)
        self._tools(at, condition.tools)
        return condition
