"""No change to a rule goes unseen: what is found in each recording is kept in findings.txt.

After a change that is meant, renew it and read the diff: python -m tests.dialects.test_snapshot
"""

from pathlib import Path

from tests.dialects.support import RECORDINGS, check, requests, scenario

SNAPSHOT = Path(__file__).with_name("findings.txt")


def describe(run):
    yield f"  {run.verdict}, risk {run.risk}"
    for finding in run.findings:
        yield f"    {finding.severity} {finding.rule} at {finding.span_id}: {finding.message}"
    for reason in sorted(set(run.unchecked.values())):
        rules = sorted(rule for rule, why in run.unchecked.items() if why is reason)
        yield f"    unchecked, {reason}: {' '.join(rules)}"


def snapshot_lines():
    for path in RECORDINGS:
        yield f"{path.parent.name}/{scenario(path)}"
        runs, _ = check(requests(path))
        for run in runs:
            yield from describe(run)


def test_the_recordings_give_the_findings_in_the_snapshot():
    assert list(snapshot_lines()) == SNAPSHOT.read_text().splitlines()


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in snapshot_lines()))
