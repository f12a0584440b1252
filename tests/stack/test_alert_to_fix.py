"""Two releases with content off, from a search in Jaeger to a passing regression test."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentotel.runs import jaeger
from agentotel.runs.files import Progress
from tests.cli.conftest import execute
from tests.stack.support import get, get_data, wait_for
from tests.stack.test_jaeger import search

pytestmark = pytest.mark.stack

SHOP = """
import os, sys
import agentotel

RELEASE = os.environ["RELEASE"]
runs = []


@agentotel.tool
def get_order(order_id: str) -> dict:
    print("a real tool ran", file=sys.stderr)
    return {"order_id": order_id, "note": "MARKER in a result"}


@agentotel.tool(effect="write")
def refund(order_id: str) -> dict:
    print("a real tool ran", file=sys.stderr)
    if order_id.endswith("7"):
        return {"error": "MARKER: the bank said no", "code": "card_expired"}
    return {"status": "refunded"}


@agentotel.agent
def support(question: str) -> str:
    runs.append(agentotel.current_run())
    order_id = question.split()[-1]
    for _ in range(6 if order_id.endswith("3") else 1):
        get_order(order_id)
    if "error" in refund(order_id) and RELEASE != "1.5":
        return "Sorry, the refund failed because your card has expired."
    return "Done, your refund is on its way."


if __name__ == "__main__":
    agentotel.init(service_name="shop", keep_failures="failures")
    for number in range(60):
        tenant = "acme" if number < 20 else "globex"
        with agentotel.run_attributes(tenant=tenant):
            support(f"MARKER in a request: refund ORD-{1000 + number}")
    print(runs[-1])
    assert agentotel.flush(60)
"""
RUNS = 120


def python(*arguments, **variables):
    command = [sys.executable, *arguments]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def test_from_an_alert_to_a_fix(stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop.py").write_text(SHOP)
    to_collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": stack.collector}
    for release in ("1.4", "1.5"):
        version = {"RELEASE": release, "OTEL_RESOURCE_ATTRIBUTES": f"service.version={release}"}
        served = python("shop.py", **to_collector, **version)
        assert served.returncode == 0, served.stderr
        assert "MARKER" not in served.stderr
    thumbs_down = (
        "import agentotel, sys; agentotel.init('web');"
        "assert agentotel.feedback(sys.argv[1], 'failure', 'MARKER in a comment')"
    )
    assert python("-c", thumbs_down, served.stdout, **to_collector).returncode == 0

    def traces(service):
        return get_data(f"{stack.jaeger}/api/traces", service=service, limit=1000) or []

    def summaries():
        return json.dumps(traces("shop")).count('"run summary"')

    wait_for(lambda: traces("web") and summaries() == RUNS)

    # One search finds one tenant's failed runs. The loops end well, so they are warnings.
    tags = {"agentotel.run.verdict": "failed", "agentotel.run.attribute.tenant": "acme"}
    assert len(search(stack, "shop", tags)) == 2

    source = ["--jaeger", stack.jaeger, "--service", "shop", "--since", "3d"]
    triage = execute("triage", *source, "--compare", "1.4", "1.5", "--format", "json")
    assert triage.returncode == 0, triage.stderr
    result = json.loads(triage.stdout)
    problems = {problem["rule"]: problem for problem in result["problems"]}
    new = problems["false-success"]
    assert (new["change"], new["error_code"], new["runs"]) == ("new", "card_expired", 6)
    assert problems["repeated-call"]["change"] == "same"
    assert result["runs"] == RUNS
    assert result["feedback"] == {"marked_failed": 1, "without_finding": 1}

    # Jaeger has no cursor, so small pages must still give each run once.
    monkeypatch.setattr(jaeger, "PAGE_TRACES", 7)
    paged = jaeger.JaegerRuns(stack.jaeger, "shop", 3 * 86400, None, Progress())
    assert sorted(run.id for run in paged) == sorted(t["traceID"] for t in traces("shop"))
    assert not paged.is_partial

    kept = f"failures/{new['example']}.jsonl"
    assert "the bank said no" in execute("analyze", kept).stdout
    made = execute("make-test", "--agent", "shop:support", "-o", "test_refund.py", kept)
    assert made.returncode == 0, made.stderr
    faulty, mended = (python("-m", "pytest", "-s", RELEASE=release) for release in ("1.5", "1.6"))
    assert "there are findings: false-success" in faulty.stdout
    assert (faulty.returncode, mended.returncode) == (1, 0)
    assert "a real tool ran" not in faulty.stderr + mended.stderr

    metrics = get(f"{stack.processor}/metrics")
    (count,) = [line for line in metrics.splitlines() if "feedback_total{" in line]
    assert 'outcome="failure"' in count
    assert count.endswith(" 1.0")
    left = json.dumps(traces("shop")) + metrics + triage.stdout + stack.collector_log.read_text()
    assert "MARKER" not in left
