"""Shows how the findings differ between two revisions, on the same runs.

    python -m benchmarks.findings_diff OLD [--new NEW] [--corpus FOLDER]...

Both revisions check the test recordings and every corpus folder. NEW is the working tree unless
it is given. The exit status is 1 when anything differs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RECORDINGS = ROOT / "tests/dialects/recordings"
SHOWN_RUNS = 20

Facts = Counter[tuple[str, str]]
"""What a revision says of one run, as pairs of a topic and its details."""


def check_out(revision: str, folder: Path) -> Path:
    folder.mkdir()
    command = ["git", "archive", revision, "agentotel", "integrations"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def analyze(source: Path, runs: Path) -> dict[str, Facts]:
    """The facts of each run, as the code in `source` sees them."""
    command = [sys.executable, "-m", "agentotel", "analyze", "--format", "json", str(runs)]
    environment = os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{source / 'integrations'}"}
    done = subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"analyze failed on {runs}:\n{done.stderr}")
    facts: dict[str, Facts] = {}
    for line in done.stdout.splitlines():
        run = json.loads(line)
        facts.setdefault(run["run"], Counter()).update(facts_of(run))
    return facts


def facts_of(run: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "verdict", run["verdict"]
    yield "risk", str(run["risk"])
    for rule, reason in run["unchecked_because"].items():
        yield "unchecked", f"{rule} ({reason})"
    for finding in run["findings"]:
        place = finding["span_id"] or f"message {finding['message_index']}"
        details = f"{finding['severity']} at {place}: {finding['message']} {finding['evidence']!r}"
        yield finding["rule"], f"{details} id={finding['id']} cause={finding['cause']}"


def print_differences(old: dict[str, Facts], new: dict[str, Facts]) -> int:
    """Prints the first runs that differ and a count for each topic. Returns how many differ."""
    changed = [run for run in sorted(old | new) if old.get(run) != new.get(run)]
    topics: Counter[tuple[str, str]] = Counter()
    for number, run in enumerate(changed):
        before = old.get(run, Counter())
        after = new.get(run, Counter())
        if number < SHOWN_RUNS:
            print(run)
        for sign, facts in (("-", before - after), ("+", after - before)):
            for topic, details in facts.elements():
                topics[topic, sign] += 1
                if number < SHOWN_RUNS:
                    print(f"  {sign} {topic}: {details}")
    for topic in sorted({topic for topic, _ in topics}):
        print(f"{topic}: {topics[topic, '-']} gone, {topics[topic, '+']} new")
    return len(changed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a git revision")
    parser.add_argument("--new", help="a git revision; the working tree by default")
    parser.add_argument("--corpus", type=Path, action="append", default=[], metavar="FOLDER")
    arguments = parser.parse_args()

    changed = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        old_source = check_out(arguments.old, Path(scratch, "old"))
        new_source = ROOT
        if arguments.new:
            new_source = check_out(arguments.new, Path(scratch, "new"))
        for runs in [RECORDINGS, *arguments.corpus]:
            old = pool.submit(analyze, old_source, runs.resolve())
            new = pool.submit(analyze, new_source, runs.resolve())
            count = print_differences(old.result(), new.result())
            print(f"{runs.name}: {count} of {len(new.result())} runs differ")
            changed += count
    return int(changed > 0)


if __name__ == "__main__":
    sys.exit(main())
