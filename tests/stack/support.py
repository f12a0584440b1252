"""The real servers, started from the files in collector-config/ on free loopback ports."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from tests.collector.support import PROTOBUF, encode

CONFIGS = Path(__file__).parents[2] / "collector-config"
# Read now, because the tests clear such variables.
_SERVERS = os.environ.get("AGENTOTEL_TEST_SERVERS")


def installed(name):
    assert _SERVERS, "run these tests with `make test-stack`"
    return Path(_SERVERS) / name


def succeeds(program, *arguments, **options):
    command = [installed(program), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextmanager
def server(program, arguments, listening, **variables):
    """Gives its log file once all of `listening`, which are also its variables, are open."""
    # Jaeger traces its own queries, and would send those spans to the standard port.
    environment = listening | variables | {"OTEL_TRACES_SAMPLER": "always_off"}
    with (
        NamedTemporaryFile() as output,
        subprocess.Popen(
            [installed(program), *arguments], env=environment, stdout=output, stderr=output
        ) as process,
    ):
        log = Path(output.name)
        try:
            wait_for(lambda: process.poll() or all(map(_is_listening, listening.values())))
            assert process.poll() is None, log.read_text()
            yield log
        finally:
            process.kill()


def configs(*names):
    return [f"--config={CONFIGS / name}" for name in names]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def get(url, **query):
    with urlopen(f"{url}?{urlencode(query)}", timeout=30) as response:
        return response.read().decode()


def get_data(url, **query):
    return json.loads(get(url, **query))["data"]


def post(address, spans):
    request = Request(f"http://{address}/v1/traces", encode(spans), {"Content-Type": PROTOBUF})
    urlopen(request, timeout=30).close()


def _is_listening(address):
    host, port = address.split(":")
    with socket.socket() as client:
        return client.connect_ex((host, int(port))) == 0
