"""Every recording gives its finding, or says that it could not check, in each host."""

import gzip
import json
import signal
import time
from collections import defaultdict
from threading import Thread
from urllib.request import Request, urlopen

import pytest

from agentotel.formats import dialects
from agentotel.model.finding import Finding
from agentotel.model.run import Ending, Summary
from tests.cli.conftest import invoke, runs
from tests.collector.support import collect
from tests.dialects import support
from tests.dialects.support import EMITTERS, RECORDINGS, assert_as_expected, recordings_of
from tests.formats.reading import read_file


def post(process, path):
    lines = gzip.decompress(path.read_bytes()).splitlines()
    # Log records first, or a slow machine could close the run before they come.
    for line in sorted(lines, key=lambda line: b'"resourceLogs"' not in line[:20]):
        name = "logs" if "resourceLogs" in json.loads(line) else "traces"
        headers = {"Content-Type": "application/json"}
        urlopen(Request(f"http://{process.http}/v1/{name}", line, headers), timeout=30).close()


def verdicts_in(path):
    with path.open("rb") as file:
        read = [item for item in read_file(path.name, file) if isinstance(item, list)]
    ours = [span for spans in read for span in spans if span.scope == "agentotel"]
    return [dialects.read(span) for span in ours]


@pytest.mark.parametrize("emitter", EMITTERS)
def test_analyze(emitter):
    for path in recordings_of(emitter):
        (run,) = runs(invoke("analyze", "--format", "json", str(path)))
        assert_as_expected(path, [finding["rule"] for finding in run["findings"]], run["unchecked"])


def test_collect(tmp_path):
    out = tmp_path / "out.jsonl"
    with collect("--idle-timeout", "2", "--out", out) as process:
        Thread(target=process.stdout.read, daemon=True).start()
        for path in RECORDINGS:
            post(process, path)
        deadline = time.monotonic() + 60
        while out.read_bytes().count(b'"run summary"') < len(RECORDINGS):
            assert time.monotonic() < deadline
            time.sleep(0.5)
    by_trace = defaultdict(list)
    for record in verdicts_in(out):
        by_trace[record.trace_id].append(record.body)
    for path in RECORDINGS:
        traces = {span.trace_id for span in support.spans(path)}
        said = [verdict for trace_id in traces for verdict in by_trace[trace_id]]
        summaries = [verdict for verdict in said if isinstance(verdict, Summary)]
        assert len(summaries) == 1, path
        found = [verdict.rule for verdict in said if isinstance(verdict, Finding)]
        assert_as_expected(path, found, summaries[0].unchecked)


def test_a_run_that_collect_stopped_watching_is_not_abandoned(tmp_path):
    out = tmp_path / "out.jsonl"
    with collect("--out", out) as process:
        post(process, support.recording("pydantic-ai/killed"))
        process.send_signal(signal.SIGTERM)
        process.wait(30)
    assert [record.body.ending for record in verdicts_in(out)] == [Ending.INCOMPLETE]
    (run,) = runs(invoke("analyze", "--format", "json", str(out)))
    assert run["findings"] == []
    assert "abandoned-run" in run["unchecked"]


@pytest.mark.parametrize("emitter", EMITTERS)
def test_each_call_is_one_step(emitter):
    (run,), _ = support.check(support.requests(support.recording(f"{emitter}/healthy")))
    tools = sorted(step.name for step in run.steps if step.kind == "tool")
    assert sum(step.is_chat for step in run.steps) == 4
    assert tools in ([], ["get_customer", "get_order", "refund_order", "search_docs"])
    assert emitter in support.BLIND or not run.unchecked
