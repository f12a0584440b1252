"""Each rule's examples and further cases hold, and findings.txt keeps what is found in them.

After a change that is meant, renew it and read the diff: python -m tests.analysis.test_cases
"""

from pathlib import Path

import pytest

from tests.analysis.cases import CASES

SNAPSHOT = Path(__file__).with_name("findings.txt")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_failing_run_is_reported_once_and_a_healthy_one_has_no_finding(case):
    assert case.text, "a rule's docstring ends with its example"
    rules = [finding.rule for finding in case.check().findings]
    if case.fails:
        assert rules.count(case.rule) == 1
    else:
        assert rules == []


def snapshot_lines():
    for case in CASES:
        run = case.check()
        if run.findings or run.unchecked:
            yield str(case)
        for reason in sorted(set(run.unchecked.values())):
            rules = sorted(rule for rule, why in run.unchecked.items() if why is reason)
            # These leave every rule that waits for the missing part unchecked.
            is_general = reason in ("no_answer", "no_result", "fragment")
            yield f"  unchecked, {reason}" + ("" if is_general else f": {' '.join(rules)}")
        for found in run.findings:
            yield f"  line {found.message_index}, {found.severity} {found.rule}: {found.message}"


def test_the_cases_give_the_findings_in_the_snapshot():
    assert list(snapshot_lines()) == SNAPSHOT.read_text().splitlines()


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in snapshot_lines()))
