import re

import pytest

from agentotel.analysis import engine, roster
from agentotel.analysis.cues import Cue
from agentotel.analysis.engine import Analysis
from agentotel.analysis.rule import in_running_order
from agentotel.analysis.rules import RULES
from agentotel.model.messages import ToolSpec
from agentotel.model.run import Ending
from agentotel.model.step import Step, StepKind
from tests.analysis.cases import CASES

each_fault = pytest.mark.parametrize("case", [case for case in CASES if case.fails], ids=str)


def test_a_rule_runs_after_those_that_it_depends_on():
    ordered = in_running_order(RULES)
    assert ordered == in_running_order(reversed(RULES))
    assert len(ordered) == len(RULES)
    for place, rule in enumerate(ordered):
        assert {*rule.superseded_by, *rule.runs_after} <= set(ordered[:place])


@each_fault
def test_the_order_of_the_listed_rules_does_not_matter(case):
    run = case.check()
    analysis = Analysis(rules=RULES[::-1])
    for step in run.steps:
        analysis.add(step)
    assert analysis.close(run.id, run.root, Ending.FINISHED).findings == run.findings


@each_fault
def test_a_finding_is_about_the_first_tool_in_its_message(case):
    run = case.check()
    offered = {tool.name for step in run.steps for tool in step.tools or ()}
    offered |= {name for step in run.steps for name in step.catalogue or ()}
    for finding in run.findings:
        named = [name for name in re.findall("`(.+?)`", finding.message) if name in offered]
        if named:
            assert finding.tool == named[0]
        assert finding.tool is None or finding.tool in offered


def test_a_rule_that_sleeps_until_its_cue_misses_nothing(monkeypatch):
    def outcomes():
        runs = [case.check() for case in CASES]
        return [([(f.rule, f.severity, f.message) for f in r.findings], r.unchecked) for r in runs]

    with_sleep = outcomes()
    at_the_start = roster.of
    monkeypatch.setattr(roster, "of", lambda rules: at_the_start(rules).after(Cue))
    assert outcomes() == with_sleep


LOAN = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}


@pytest.mark.parametrize(
    ("arguments", "declared", "is_sound"),
    [
        ('{"days": 3, "loan_id": "L1"}', {}, True),
        ('{"days": "three"}', {}, False),
        ("{}", {}, False),
        (None, {}, False),
        ('{"days": 3, "start": "2026-05-09", "end": "2026-05-01"}', {}, False),
        ('{"days": 3}', {"requires": ("get_loan",)}, False),
        ('{"days": 3}', {"returns": {"type": "integer"}}, False),
    ],
)
def test_a_lone_call_is_spared_only_an_analysis_that_finds_nothing(arguments, declared, is_sound):
    spec = ToolSpec("extend_loan", parameters=LOAN, **declared)
    step = Step(StepKind.TOOL, spec.name, spec=spec, input=arguments, output="ok")
    step.span_id = step.run_id = "1"
    analysis = Analysis()
    analysis.expect_lone_call()
    analysis.add(step)
    verdict = analysis.close("run", step, Ending.FINISHED).verdict
    assert engine.is_plainly_sound(step) == (verdict == "clean") == is_sound
