"""The table in the docs has a true row for every integration."""

import importlib
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LINES = (ROOT / "docs/integrations.md").read_text().splitlines()


@pytest.mark.parametrize("target", PROJECT["entry-points"]["agentotel.integrations"].values())
def test_an_integration_has_its_row(target):
    module, _, name = target.partition(":")
    integration = getattr(importlib.import_module(module), name)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in LINES if line[:1] == "|"]
    (row,) = [row for row in rows if f"`{integration.distribution}`" in row[1]]
    assert row[2].startswith(integration.oldest.removesuffix(".0"))
    assert row[-1].startswith("Enforced") == (integration.policy == "enforced")
    assert integration.traces
