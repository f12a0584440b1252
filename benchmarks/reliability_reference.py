"""Holds `agentotel reliability` against values that were computed independently.

    python benchmarks/reliability_reference.py CORPUS/taubench.jsonl.gz

They are for gpt-4o's runs of 29 of tau-bench's airline tasks, with four trials each. The runs are
scored as transcripts, and again in the shape of tau-bench's own result file.
"""

import gzip
import json
import subprocess
import sys

EXPECTED = {
    "pass^1": "0.353448",
    "pass^2": "0.206897",
    "pass^3": "0.155172",
    "pass^4": "0.137931",
    "C_out": "0.560345",
    "C_traj_d": "0.875101",
    "C_traj_s": "0.744264",
}


def as_tau_bench(run):
    return {
        "task_id": int(run["task_id"].removeprefix("airline/")),
        "trial": run["trial"],
        "reward": float(run["outcome"] == "success"),
        "info": {},
        "traj": run["messages"],
    }


def scores(text):
    command = [sys.executable, "-m", "agentotel", "reliability", "--format", "json", "-"]
    output = subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True)
    result = json.loads(output.stdout)
    values = {f"pass^{k}": value for k, value in result["pass_hat_k"].items()} | result["metrics"]
    return {name: f"{values[name]:.6f}" for name in EXPECTED}


def main(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        runs = [run for run in map(json.loads, lines) if run["task_id"].startswith("airline/")]
    transcripts = scores("\n".join(map(json.dumps, runs)))
    tau_bench = scores(json.dumps([as_tau_bench(run) for run in runs], indent=2))
    print(f"{'':10}{'expected':12}{'transcripts':14}tau-bench file")
    for name, expected in EXPECTED.items():
        print(f"{name:10}{expected:12}{transcripts[name]:14}{tau_bench[name]}")
    return 0 if transcripts == tau_bench == EXPECTED else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
