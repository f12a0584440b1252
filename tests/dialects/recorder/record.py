"""A recording is one run of an emitter's program against the scripted model and the receiver."""

import asyncio
import gzip
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.dialects.recorder.emitters import EMITTERS
from tests.dialects.recorder.environments import CACHE, PROGRAMS, command_for
from tests.dialects.recorder.model import MODEL, ScriptedModel
from tests.dialects.recorder.receiver import Receiver
from tests.dialects.recorder.scenarios import INSTRUCTIONS, SCENARIOS

TIMEOUT_SECONDS = 600
MAX_REQUEST_BYTES = 64 * 1024 * 1024
# Without these, some of the libraries call their vendor or a cloud's metadata address.
STAY_ON_LOOPBACK = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGFUSE_MEDIA_UPLOAD_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "NO_GCE_CHECK": "true",
}
# Stack traces would otherwise name the folders of whoever made the recording.
NEUTRAL_PATHS = {CACHE: "/environments", PROGRAMS: "/app", sys.base_prefix: "/python"}


class RecordingError(Exception):
    pass


def record(emitter_name, scenario_name, folder):
    """Record one scenario through one emitter, and return the path of the new file."""
    lines = asyncio.run(run(EMITTERS[emitter_name], SCENARIOS[scenario_name]))
    content = b"".join(lines)
    for real, neutral in NEUTRAL_PATHS.items():
        content = content.replace(f"{real}/".encode(), f"{neutral}/".encode())
    path = folder / emitter_name / f"{scenario_name}.jsonl.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, mtime=0))
    return path


@asynccontextmanager
async def serving(model, receiver):
    """Serve the model and the receiver on loopback, and give their address."""
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes(model.routes() + receiver.routes())
    async with TestServer(app, host="127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.port}"


async def run(emitter, scenario):
    command = command_for(emitter)
    model = ScriptedModel(scenario.replies)
    receiver = Receiver()
    async with serving(model, receiver) as url:
        process = await asyncio.to_thread(
            subprocess.run,
            [*command, json.dumps(job(emitter, scenario))],
            env=variables(emitter, url),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    # A framework may give up at the scripted failure, which is in the last reply or the one before.
    gave_up_early = model.turn < len(scenario.replies) - 1
    crashed_when_healthy = process.returncode != 0 and scenario.healthy
    if gave_up_early or crashed_when_healthy or not receiver.lines:
        raise RecordingError(
            f"The program exited with status {process.returncode} after {model.turn} of "
            f"{len(scenario.replies)} replies and {len(receiver.lines)} exports.\n{process.stderr}"
        )
    return receiver.lines


def job(emitter, scenario):
    """Return what a program is told, as its only argument."""
    return {
        "model": MODEL,
        "instructions": INSTRUCTIONS,
        "question": scenario.question,
        "stream": scenario.stream,
        "handle_errors": scenario.handle_errors,
        "handoff": scenario.handoff,
        "instrumentors": emitter.instrumentors,
        "logs": emitter.logs,
        "options": emitter.options,
    }


def variables(emitter, url):
    """Return the program's variables. It inherits only PATH, so it sees no real key or setting."""
    return {
        "PATH": os.environ["PATH"],
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "made-up",
        "LANGFUSE_BASE_URL": url,
        "LANGFUSE_PUBLIC_KEY": "pk-made-up",
        "LANGFUSE_SECRET_KEY": "sk-made-up",
        "LANGFUSE_FLUSH_INTERVAL": "0.2",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_SERVICE_NAME": "support-agent",
        "OTEL_BSP_SCHEDULE_DELAY": "200",
        "OTEL_BLRP_SCHEDULE_DELAY": "200",
        **STAY_ON_LOOPBACK,
        **emitter.variables,
    }
