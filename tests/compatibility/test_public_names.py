"""The names that users' programs, queries and dashboards depend on stay.

After adding one, pin it: python -m tests.compatibility.test_public_names
"""

import dataclasses
import importlib
import tomllib
from pathlib import Path

import typer

from agentotel import Finding, Kind
from agentotel.analysis.rules import RULES
from agentotel.cli.main import app
from agentotel.collector.metrics.definitions import Metrics
from agentotel.integration import Step
from agentotel.model import attributes
from agentotel.model.run import UncheckedReason
from agentotel.policies import json_schema

PINNED = Path(__file__).with_name("public_names.txt")
PROJECT = Path(__file__).parents[2] / "pyproject.toml"
PUBLIC_MODULES = [
    "agentotel",
    "agentotel.integration",
    "agentotel.policies",
    "agentotel.rules",
    "agentotel.testing",
]


def python_names():
    for module_name in PUBLIC_MODULES:
        module = importlib.import_module(module_name)
        for name in module.__all__:
            if hasattr(module, name):
                yield f"python {module_name}.{name}"
    for record in (Step, Finding):
        for field in dataclasses.fields(record):
            yield f"field {record.__name__}.{field.name}"


def command_names(command, path):
    yield f"command {path}"
    for parameter in command.params:
        for option in parameter.opts:
            if option.startswith("-"):
                yield f"option {path} {option}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_names(subcommand, f"{path} {name}")


def telemetry_names():
    yield from (f"rule {rule.name}" for rule in RULES)
    yield from (f"kind {kind}" for kind in Kind)
    yield from (f"unchecked {reason}" for reason in UncheckedReason)
    yield from (f"metric {metric.name}" for metric in Metrics().registry.collect())
    for name, value in vars(attributes).items():
        if name.isupper() and isinstance(value, str):
            yield f"attribute {value}"


def policy_keys():
    schema = json_schema()
    for section in [schema, *schema["$defs"].values()]:
        yield from (f"policy-key {key}" for key in section.get("properties", ()))


def entry_points():
    groups = tomllib.loads(PROJECT.read_text())["project"]["entry-points"]
    for group, entries in groups.items():
        yield from (f"entry-point {group} {name}" for name in entries)


def public_names():
    names = {
        *python_names(),
        *command_names(typer.main.get_command(app), "agentotel"),
        *telemetry_names(),
        *policy_keys(),
        *entry_points(),
    }
    # The Prometheus client measures the process on Linux only.
    return {name for name in names if not name.startswith("metric process_")}


def test_no_public_name_is_gone():
    pinned = set(PINNED.read_text().splitlines())
    assert sorted(pinned - public_names()) == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{name}\n" for name in sorted(public_names())))
