"""Recordings of one scripted support agent through real emitters, and what each should give."""

from functools import cache
from pathlib import Path

from agentotel.formats import dialects
from agentotel.runs.table import RunTable
from tests.formats.reading import read_file

RECORDINGS = sorted(Path(__file__).with_name("recordings").glob("*/*.jsonl.gz"))
EMITTERS = sorted({path.parent.name for path in RECORDINGS})

# For each failure, the rules of which one must fire. The first is listed when it cannot check.
EXPECTED = {
    "unknown_tool": ["unknown-tool"],
    "bad_arguments": ["invalid-arguments"],
    "malformed_json": ["invalid-arguments", "empty-answer"],
    "invented_id": ["invented-argument"],
    "retry_loop": ["repeated-call"],
    "false_success": ["false-success"],
    "soft_error": ["false-success"],
    "tool_raises_unhandled": ["false-success", "crashed-run"],
    "killed": ["abandoned-run"],
    "truncated": ["cut-off-output"],
}
_NO_CONTENT = EXPECTED.keys() - {"killed", "truncated"}
# The failures that an emitter exports too little to show.
BLIND = {
    "google-adk-default": _NO_CONTENT,
    "otel-openai-default": _NO_CONTENT,
    "otel-openai-v2-default": _NO_CONTENT,
    "pydantic-ai-no-content": _NO_CONTENT,
    "strands-redacted": _NO_CONTENT,
    "openinference-capped": {"unknown_tool", "bad_arguments", "malformed_json", "invented_id"},
    "otel-capped": {"unknown_tool", "bad_arguments", "malformed_json", "invented_id"},
    "otel-openai-v2-logs": {"unknown_tool", "bad_arguments"},
    "langfuse-openai": {"truncated"},
}


def recordings_of(emitter):
    return [path for path in RECORDINGS if path.parent.name == emitter]


def scenario(path):
    return path.name.partition(".")[0]


def recording(name):
    return Path(__file__).with_name("recordings") / f"{name}.jsonl.gz"


@cache
def requests(path):
    """The spans of each request. They are shared, so copy one before changing it."""
    with path.open("rb") as file:
        return list(read_file(path.name, file))


def spans(path):
    return [span for request in requests(path) for span in request]


def check(batches, live=False):
    """The closed runs, and every finding in the order that it was reported."""
    table = RunTable()
    updates = [table.add([dialects.read(span) for span in batch], 0, live) for batch in batches]
    updates.append(table.close_all(cut_short=False))
    runs = [closed.run for update in updates for closed in update.closed]
    return runs, [found.finding for update in updates for found in update.found]


def rules(findings):
    return sorted(finding.rule for finding in findings)


def assert_as_expected(path, found, unchecked):
    """`found` and `unchecked` are rule names."""
    name = scenario(path)
    assert len(found) == len(set(found)), path
    if name.startswith("healthy") or name == "handoff":
        assert not found, path
    elif not set(EXPECTED[name]) & set(found):
        assert name in BLIND.get(path.parent.name, ()), (path, found)
        assert EXPECTED[name][0] in unchecked, path
