"""How often `agentotel evaluate` agrees with tau-bench's own reward.

python benchmarks/evaluate_agreement.py CORPUS_FOLDER

The corpus keeps a task's reference actions only where one of its trials failed.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import corpus


def main() -> None:
    runs = {r["id"]: r for r in corpus.load(Path(sys.argv[1])) if r["source"] == "taubench"}
    tasks = {
        run["task_id"]: {"task_id": run["task_id"], **json.loads(label["note"])}
        for run in runs.values()
        for label in run["labels"]
        if label["kind"] == "reward=0"
    }
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("tasks.json", "runs.json")]
        for file, records in zip(files, (tasks, runs), strict=True):
            file.write_text(json.dumps(list(records.values())))
        command = [sys.executable, "-m", "agentotel", "evaluate", "--format", "json", "-r", *files]
        evaluation = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    pairs = Counter((runs[r["run"]]["outcome"], r["verdict"]) for r in evaluation["results"])
    for (outcome, verdict), count in sorted(pairs.items()):
        print(f"tau-bench {outcome}, evaluate {verdict}: {count}")
    print(evaluation["stages"])


if __name__ == "__main__":
    main()
