"""Tests of a rule, on runs that are written one event to a line."""

from agentotel.analysis import registry
from agentotel.analysis.engine import Analysis
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules import notation
from agentotel.model.finding import Finding
from agentotel.model.run import Ending


def check_rule(rule: type[Rule], run: str) -> list[Finding]:
    """Return what the rule alone finds in the run. An exception in the rule is raised."""
    steps = notation.read(run)
    analysis = Analysis(rules=registry.load(rule))
    for step in steps:
        analysis.add(step)
    return analysis.close("example", steps[-1], Ending.FINISHED).findings
