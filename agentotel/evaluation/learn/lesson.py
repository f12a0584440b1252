"""Writes a policy, for a person to review, from runs that went well."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import yaml

from agentotel.evaluation.learn.facts import Facts
from agentotel.evaluation.learn.rules import Learned, find_rules
from agentotel.model.faults import logger
from agentotel.model.finding import Severity
from agentotel.model.run import Ending, Run
from agentotel.model.step import Step
from agentotel.model.trial import OUTCOME, Labels
from agentotel.policies import Policy, judge, parse
from agentotel.runs.workers import Workers

MIN_SUPPORT = 3
# A habit that a larger share of the good runs breaks is written only as a comment.
_MAX_BROKEN = 0.02
_wrap = partial(textwrap.wrap, width=100, break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True)
class Lesson:
    text: str
    """The policy file."""
    rules: int
    runs: int
    left_out: int
    has_tools: bool
    has_arguments: bool


def learn(runs: Iterable[Run], min_support: int = MIN_SUPPORT) -> Lesson:
    """Raises `ValueError` for a run whose `outcome` cannot be understood."""
    facts = Facts()
    good: list[list[Step]] = []
    left_out = 0
    for run in runs:
        if went_well(run):
            facts.add(run)
            good.append(run.steps)
        else:
            left_out += 1
    habits = find_rules(facts, min_support)
    broken_runs = _count_broken_runs(_policy_file(facts, habits, []), good)
    kept: list[Learned] = []
    loose: list[Learned] = []
    for habit in habits:
        broken = broken_runs[habit.rule["name"]]
        if broken <= _MAX_BROKEN * facts.runs:
            kept.append(habit)
        else:
            reason = f"Left out, since it would stop {broken} of the {facts.runs} good runs."
            loose.append(Learned(habit.rule, reason))
    text = _policy_file(facts, kept, loose)
    parse(text)
    has_arguments = any(tool.uses for tool in facts.tools.values())
    return Lesson(text, len(kept), facts.runs, left_out, bool(facts.tools), has_arguments)


def _count_broken_runs(policy_file: str, runs: list[list[Step]]) -> Counter[str]:
    """Counts, for each rule, the runs in which the policy engine finds it broken."""
    broken_runs: Counter[str] = Counter()
    with Workers(parse(policy_file), logger.warning) as workers:
        for _, rules in workers.map(_broken_rules, runs):
            broken_runs.update(rules)
    return broken_runs


def _broken_rules(policy: Policy, steps: list[Step]) -> Iterator[str]:
    breaches = (breach for judged in judge(policy, steps) for breach in judged.breaches)
    # A recording may lack what the live run had, but a doubtful yes is as doubtful live.
    sure = (b for b in breaches if b.unknown is None or b.rule.check == "confirmed")
    yield from {breach.rule.name for breach in sure}


def _policy_file(facts: Facts, kept: list[Learned], loose: list[Learned]) -> str:
    lines = [
        *_comment(f"Learned from {facts.runs} good runs. It shows habits, which may not be rules:"),
        *_comment("delete what is not one. Add `enforce: true` to a rule to stop its calls."),
        "version: 1\nname: learned",
        *_effects(facts),
        "\nrules:" if kept else "\nrules: []",
    ]
    for number, (rule, support) in enumerate([*kept, *loose]):
        margin = "  " if number < len(kept) else "  # "
        name, *rest = _lines(rule, margin + "  ")
        lines += [""] if number else []
        lines += [*_comment(support, "  "), f"{margin}- {name.removeprefix(margin).strip()}", *rest]
    return "\n".join(lines) + "\n"


def went_well(run: Run) -> bool:
    """Whether a run succeeded, by its label if it has one, and otherwise by its findings."""
    success = Labels.read({OUTCOME: (run.root.attributes or {}).get(OUTCOME)}).success
    if success is None:
        success = all(finding.severity is not Severity.ERROR for finding in run.findings)
    return success and run.ending is Ending.FINISHED


def _effects(facts: Facts) -> list[str]:
    if not facts.tools:
        return []
    named = {
        effect: sorted(name for name, tool in facts.tools.items() if tool.effect == effect)
        for effect in ("read", "write", None)
    }
    lines = ["", *_comment("As the tools declare, or else as their names suggest.")]
    if unsure := named.pop(None):
        lines += _comment(f"Neither, as far as can be told: {', '.join(unsure)}.")
    effects = {str(effect): names for effect, names in named.items() if names}
    if effects:
        lines.append("effects:")
    return lines + _lines(effects, "  ")


def _comment(text: str, margin: str = "") -> list[str]:
    return _wrap(text, initial_indent=f"{margin}# ", subsequent_indent=f"{margin}# ")


def _lines(entries: dict[str, Any], margin: str) -> list[str]:
    """A list, or a map that holds no map, goes on one line."""
    lines = []
    for key, value in entries.items():
        if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
            lines += [f"{margin}{_flow(key)}:", *_lines(value, margin + "  ")]
        else:
            entry = f"{_flow(key)}: {_flow(value)}"
            lines += _wrap(entry, initial_indent=margin, subsequent_indent=margin + "  ")
    return lines


def _flow(value: Any) -> str:
    as_list = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=inf)
    return as_list.strip()[1:-1]
