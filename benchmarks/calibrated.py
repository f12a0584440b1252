"""The calibrated table of docs/accuracy.md: python -m benchmarks.calibrated CORPUS..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks import corpus

# AgentDojo repeats each task many times with other attacks, and Who&When has only failures.
NOT_CALIBRATED = ("agentdojo.jsonl.gz", "whowhen.jsonl.gz")


def calibrate(path: Path) -> corpus.Json:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--format", "json", "-o", f"{folder}/risk.json"]
        command = [sys.executable, "-m", "agentotel", "calibrate", *options, str(path)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{path.name}: {done.stderr.strip()}")
    return dict(json.loads(done.stdout))


def print_table(folders: list[Path]) -> None:
    paths = [path for folder in folders for path in folder.glob("*.jsonl.gz")]
    results = {
        path.name.partition(".")[0]: calibrate(path)
        for path in paths
        if path.name not in NOT_CALIBRATED
    }
    print("| Source | Failed runs | Their tasks | Default AUROC | Calibrated AUROC |")
    print("|---|---|---|---|---|")
    for name, result in sorted(results.items()):
        counts = f"{result['failed']} | {result['failed_groups']}"
        print(f"| {name} | {counts} | {result['default_auroc']:.3f} | {result['auroc']:.3f} |")
    default = fmean(result["default_auroc"] for result in results.values())
    calibrated = fmean(result["auroc"] for result in results.values())
    print(f"| mean | | | {default:.3f} | {calibrated:.3f} |")


if __name__ == "__main__":
    print_table(list(map(Path, sys.argv[1:])))
