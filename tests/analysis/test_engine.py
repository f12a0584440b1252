import re

import pytest

from agentotel.analysis import engine
from agentotel.analysis.engine import Analysis
from agentotel.analysis.rule import in_running_order
from agentotel.analysis.rules import RULES
from agentotel.model.run import Ending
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


def test_a_rule_that_sleeps_until_the_first_call_misses_nothing(monkeypatch):
    def outcomes():
        runs = [case.check() for case in CASES]
        return [([(f.rule, f.severity, f.message) for f in r.findings], r.unchecked) for r in runs]

    with_sleep = outcomes()
    monkeypatch.setattr(engine, "_before_any_call", engine._listeners)
    assert outcomes() == with_sleep
