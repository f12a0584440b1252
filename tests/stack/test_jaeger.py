import json
import os
import subprocess
import sys

import pytest

from agentotel.formats.otlp import jaeger
from tests.collector.support import EXAMPLES
from tests.stack.support import get, get_data, wait_for

pytestmark = pytest.mark.stack

KIND = "agentotel.finding.kind"
IN_THE_PROCESSOR = {"AGENTOTEL_DETECT": "false", "AGENTOTEL_CAPTURE_CONTENT": "true"}


def search(stack, service, tags):
    """Not through /api/v3, which ignores attributes in this release of Jaeger."""
    return get_data(f"{stack.jaeger}/api/traces", service=service, tags=json.dumps(tags))


def tags(span):
    return {tag["key"]: tag["value"] for tag in span["tags"]}


@pytest.mark.parametrize(
    ("found_by", "settings"), [("upstream", {}), ("processor", IN_THE_PROCESSOR)]
)
def test_a_failed_run_is_found_in_jaeger_by_its_kind(stack, found_by, settings):
    service = f"support-{found_by}"
    destination = {"OTEL_EXPORTER_OTLP_ENDPOINT": stack.collector, "OTEL_SERVICE_NAME": service}
    for scenario in ("healthy", "invented-id"):
        command = [sys.executable, EXAMPLES / "support_agent.py", scenario]
        subprocess.run(command, env=os.environ | destination | settings, check=True, timeout=120)

    # Only when both runs are closed and all is sent can no second finding be on its way.
    wait_for(lambda: len(search(stack, service, {"agentotel.run.ending": "finished"})) == 2)
    settled = (
        "agentotel_collector_open_runs 0.0",
        'agentotel_collector_queued{signal="traces"} 0.0',
    )
    wait_for(lambda: {*settled} <= {*get(f"{stack.processor}/metrics").splitlines()})

    (trace,) = search(stack, service, {KIND: "tool_hallucination"})
    (finding,) = [span for span in trace["spans"] if tags(span).get(KIND) == "tool_hallucination"]
    assert tags(finding)["agentotel.finding.rule"] == "invented-argument"
    assert "agentotel.finding.evidence" not in tags(finding)
    (parent,) = finding["references"]
    # The step at fault is the model call that made up the id, after the look-up.
    chats = [span for span in trace["spans"] if tags(span).get("gen_ai.operation.name") == "chat"]
    _, at_fault, _ = sorted(chats, key=lambda span: span["startTime"])
    assert (parent["refType"], parent["spanID"]) == ("CHILD_OF", at_fault["spanID"])
    assert ("A-7342" in str(at_fault)) == bool(settings)
    assert search(stack, service, {KIND: "recovery_loop"}) == []

    # A download keeps its tree, also where a span links to its own parent.
    downloaded = jaeger.read(trace)
    (root,) = [span for span in downloaded if span.parent_id is None]
    assert root.name.startswith("invoke_agent")

    # Jaeger merges identical spans, so the processor's own count is checked as well.
    metrics = get(f"{stack.processor}/metrics").splitlines()
    (count,) = [
        m for m in metrics if f'found_by="{found_by}"' in m and "_total" in m and "invented" in m
    ]
    assert count.endswith(" 1.0")

    # The SDK's metrics came too, which Jaeger does not take.
    assert any('discarded_requests_total{signal="metrics"}' in line for line in metrics)
    assert "Exporting failed" not in stack.collector_log.read_text()
