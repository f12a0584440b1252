import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from agentotel.cli.main import app

COMMAND = [sys.executable, "-m", "agentotel"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def invoke(*arguments):
    """The command in this process, which is quicker."""
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def execute(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def runs(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def rules(run):
    return [finding["rule"] for finding in run["findings"]]
