"""The docs' examples run, their links lead somewhere, and the generated page is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from examples.scripted_model import serve

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "benchmarks/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)
    )
]


@pytest.fixture(scope="module")
def model():
    with serve() as url:
        yield url


def run_example(code, model, folder):
    (folder / "example.py").write_text(code)
    environment = os.environ | {
        "OTEL_TRACES_EXPORTER": "none",
        "OTEL_METRICS_EXPORTER": "none",
        "AGENTOTEL_STRICT": "true",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "OPENAI_BASE_URL": model,
        "OPENAI_API_KEY": "scripted",
    }
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, model, tmp_path):
    run_example(code, model, tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_rule_reference_is_current():
    command = [sys.executable, "-m", "agentotel", "rules", "--format", "markdown"]
    generated = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert (ROOT / "docs/rules.md").read_text() == generated, "run `make format`"


def test_the_source_paths_in_the_architecture_page_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w./]+(?:/|\.py|\.toml|\.txt|\.md))`", page)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
