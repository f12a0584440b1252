"""Runs a library's program under `agentotel run`, against the scripted model and the receiver."""

import asyncio
import json
import os
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tests.dialects.recorder.environments import python_with
from tests.dialects.recorder.model import ScriptedModel
from tests.dialects.recorder.receiver import Receiver
from tests.dialects.recorder.record import STAY_ON_LOOPBACK, TIMEOUT_SECONDS, serving

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@dataclass(frozen=True)
class Outcome:
    runs: list[dict]
    """The lines of `agentotel run --format json`, in the order in which the runs began."""
    exported: str
    """Every OTLP request that left the process, as JSON lines."""
    printed: str
    """What the program printed, and what was logged."""
    model_calls: int

    def spans(self, trace_id=None):
        """Return the attributes of each exported span, in the order in which the spans began."""
        spans = [
            span
            for line in self.exported.splitlines()
            for resource in json.loads(line).get("resourceSpans", [])
            for scope in resource["scopeSpans"]
            for span in scope["spans"]
            if trace_id in (None, span["traceId"])
        ]
        spans.sort(key=lambda span: int(span["startTimeUnixNano"]))
        return [attributes(span) for span in spans]

    def steps(self, run, kind):
        return [span for span in self.spans(run["run"]) if span.get("agentotel.step.kind") == kind]


def attributes(span):
    pairs = span.get("attributes", [])
    return {pair["key"]: next(iter(pair["value"].values()), None) for pair in pairs}


def run_program(library, scripted_runs, *options):
    """Put the runs through the library in one process. The options are `agentotel run`'s."""
    launcher = ["-m", "agentotel", "run", *options, "--format", "json"]
    return run_under(launcher, library, scripted_runs)


def run_under(launcher, library, scripted_runs):
    """The launcher is the interpreter's arguments before the program. It prints JSON lines."""
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(_run_program(library, scripted_runs, launcher, Path(folder)))


async def _run_program(library, scripted_runs, launcher, folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = (HERE / "requirements" / library.requirements).read_text().splitlines()
    python = python_with(Path(library.requirements).stem, pins + project["dependencies"])
    declare_entry_points(project, folder)
    program, *arguments = library.program.split()
    command = [python, *launcher, HERE / "programs" / program, *arguments]

    replies = [reply for run in scripted_runs for reply in library.rewrite(run.replies)]
    model = ScriptedModel(replies)
    receiver = Receiver()
    async with serving(model, receiver) as url:
        process = await asyncio.to_thread(
            subprocess.run,
            command,
            cwd=folder,
            env=variables(url, scripted_runs, folder),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    assert process.returncode == 0, process.stderr
    runs = [json.loads(line) for line in process.stdout.splitlines()]
    return Outcome(runs, b"".join(receiver.lines).decode(), process.stderr, model.turn)


def declare_entry_points(project, folder):
    """An environment has no agentotel of its own, so that any checkout can use it as it is."""
    metadata = folder / "agentotel-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: agentotel\nVersion: 0\n")
    group = "agentotel.integrations"
    entries = [f"{name} = {target}" for name, target in project["entry-points"][group].items()]
    (metadata / "entry_points.txt").write_text("\n".join([f"[{group}]", *entries]))


def variables(url, scripted_runs, folder):
    """Return the program's variables. It inherits only PATH, so it sees no real key or setting."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "integrations", folder])),
        "SCRIPTED_MODEL_URL": url,
        "SCRIPTED_QUESTIONS": json.dumps([run.question for run in scripted_runs]),
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "made-up",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_METRICS_EXPORTER": "none",
        "AGENTOTEL_STRICT": "true",
        **STAY_ON_LOOPBACK,
    }
