import os
import subprocess
import sys
import textwrap

import pytest

import agentotel
from tests.sdk import receivers


@pytest.fixture
def http():
    with receivers.over_http() as receiver:
        yield receiver


@pytest.fixture(params=[receivers.over_http, receivers.over_grpc], ids=["http", "grpc"])
def receiver(request):
    """Each transport in turn."""
    with request.param() as receiver:
        yield receiver


@pytest.fixture
def export_to(monkeypatch):
    """Starts the SDK in this process, with its own exporters."""

    def start(receiver, **options):
        for name, value in receiver.environment.items():
            monkeypatch.setenv(name, value)
        agentotel.init(strict=True, **options)

    yield start
    agentotel.shutdown()


@pytest.fixture
def program(tmp_path):
    """Runs source in a process of its own, which exports only where `environment` says."""

    def run(source, environment=None):
        path = tmp_path / "program.py"
        path.write_text("import agentotel\n" + textwrap.dedent(source))
        environment = os.environ | (environment or {"OTEL_TRACES_EXPORTER": "none"})
        environment["AGENTOTEL_STRICT"] = "true"
        done = subprocess.run(
            [sys.executable, path], env=environment, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
