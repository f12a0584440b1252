"""What the processor did not see is never held against the agent."""

import asyncio
from itertools import product

import pytest
from aiohttp import web

from agentotel.collector import detector
from agentotel.formats import dialects
from agentotel.runs.table import RunTable
from tests.collector.runs import STYLES, support_run
from tests.collector.support import encode, until


def verdicts(hop):
    return [span.attributes["agentotel.run.verdict"] for span in hop.summaries]


@pytest.mark.parametrize("style", STYLES)
def test_after_a_restart_no_part_of_a_healthy_run_has_a_finding(style):
    run = support_run("healthy", style)
    restarted = detector.DeliveryGaps(idle_seconds=600)
    for chosen in product([True, False], repeat=len(run)):
        table = RunTable(gaps=restarted)
        part = [span for span, seen in zip(run, chosen, strict=True) if seen]
        assert table.add(map(dialects.read, part), 0).found + table.expire(600).found == []


@pytest.mark.parametrize("style", ["vendor", "sdk"])
async def test_after_a_restart_a_whole_run_is_still_checked(unstarted, hop, style):
    run = support_run("invented-id", style)
    await unstarted.start()
    await unstarted.post(encode(run))
    await unstarted.stop()
    assert len(hop.findings("invented-argument")) == 1


@pytest.mark.parametrize(("retried", "verdict"), [(True, "failed"), (False, "incomplete")])
async def test_a_run_waits_for_spans_that_were_turned_away(
    unstarted, hop, monkeypatch, retried, verdict
):
    monkeypatch.setattr(detector, "RETRY_SECONDS", 60 if retried else 0.2)
    await unstarted.start(idle_seconds=0.1)
    *calls, root = support_run("loop", "tools-only")
    working, hop.answer = hop.answer, lambda _: web.Response(status=503)
    assert (await unstarted.post(encode(calls[1:]))).status == 503
    hop.answer = working
    await unstarted.post(encode([calls[0], root]))
    await asyncio.sleep(0.4)
    if retried:
        await unstarted.post(encode(calls[1:]))
    assert await until(lambda: verdicts(hop)) == [verdict]


async def test_past_the_budget_the_oldest_runs_close_as_incomplete(unstarted, hop):
    await unstarted.start(max_run_bytes=200_000)
    runs = [support_run() for _ in range(30)]
    await unstarted.post(encode([span for run in runs for span in run[:3]]))
    assert 0 < await unstarted.metric("open_run_bytes") <= 200_000
    evicted = int(await unstarted.metric("evicted_runs_total"))
    await unstarted.post(encode(runs[0][3:]))
    await until(lambda: len(hop.summaries) == evicted)
    assert [span.trace_id for span in hop.summaries] == [run[0].trace_id for run in runs[:evicted]]
    assert set(verdicts(hop)) == {"incomplete"}
    assert not unstarted.shown


def test_a_run_that_has_shed_its_analysis_gives_the_same_findings_once():
    table, found = RunTable(max_bytes=40_000), []
    for span in support_run("loop"):
        update = table.add([dialects.read(span)], 0)
        found += update.found
        assert not update.closed
    assert [one.finding.rule for one in found] == ["repeated-call"]
    roomy = RunTable()
    roomy.add(map(dialects.read, support_run("loop")), 0)
    assert table.size < 40_000 < roomy.size
    update = table.expire(10)
    assert (update.found, update.closed[0].run.verdict) == ([], "failed")
