"""The source uses no private name of OpenTelemetry, which any release may change."""

import ast
import re
from pathlib import Path

import opentelemetry
import pytest

CHECKOUT = Path(__file__).parents[2]
PRIVATE = r"_[A-Za-z]\w*"
NAMED_TUPLE_METHODS = {"_replace", "_asdict"}


@pytest.fixture(scope="module")
def theirs():
    files = (path for folder in opentelemetry.__path__ for path in Path(folder).rglob("*.py"))
    return {name for path in files for name in re.findall(rf"\b{PRIVATE}", path.read_text())}


def private_names(source, theirs):
    """Without types, a name is theirs if they have it and the file does not define it."""
    imported, used, defined = set(), set(), set(NAMED_TUPLE_METHODS)
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                imported |= {alias.name for alias in names}
            case ast.ImportFrom(module, names):
                imported |= {f"{module}.{alias.name}" for alias in names}
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                defined.add(name)
            case ast.FunctionDef(name) | ast.Name(name, ast.Store()):
                defined.add(name)
            case ast.Attribute(_, name) | ast.Constant(str(name)):
                used.add(name)
    imported = {name for name in imported if name.startswith("opentelemetry")}
    if not imported:
        return set()
    private_imports = {name for name in imported if re.search(rf"\.{PRIVATE}", name)}
    return private_imports | (used & theirs) - defined


def test_the_source_uses_none(theirs):
    files = [*CHECKOUT.glob("agentotel/**/*.py"), *CHECKOUT.glob("integrations/**/*.py")]
    found = {str(path): private_names(path.read_text(), theirs) for path in files}
    assert found
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    [
        "import opentelemetry.metrics._internal",
        "from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY",
        "trace._TRACER_PROVIDER",
        "getattr(trace, '_TRACER_PROVIDER', None)",
        "exporter._client = None",
    ],
)
def test_each_way_to_use_one_is_seen(theirs, line):
    assert private_names(f"from opentelemetry import trace\n{line}", theirs)
