"""Spans that come after their root, and a process that dies with its root still open."""

import asyncio
import os
import signal
import sys

import pytest

from agentotel.formats import dialects
from agentotel.runs.table import GRACE_SECONDS, RunTable
from tests.collector.support import agent_run, until

AGENT = """
import time, agentotel
agentotel.init(integrations=[])
get_page = agentotel.tool(name="get_page")(lambda page: {"next": page + 1})
with agentotel.agent("reader", input="Read every page."):
    for page in range(3):
        get_page(page)
    print(agentotel.flush(60), flush=True)
    time.sleep(120)
"""


@pytest.mark.parametrize("delay", [1, GRACE_SECONDS + 1])
def test_a_late_child_joins_its_run_and_never_starts_another(delay):
    first, second, late, root = map(dialects.read, agent_run(3))
    table = RunTable()
    updates = [table.add([first, second, root], 0), table.expire(delay)]
    updates += [table.add([late], delay), table.add([first, second, late, root], delay)]
    updates += [table.expire(10_000), table.add([late], 10_000), table.close_all(False)]
    assert [found.finding.rule for update in updates for found in update.found] == ["repeated-call"]
    assert sum(not each.counted for update in updates for each in update.countable) == 1
    assert (len(table), table.size) == (0, 0)


async def test_a_killed_agent_is_timed_out_and_its_calls_are_kept(unstarted, hop):
    await unstarted.start(idle_seconds=2)
    endpoint = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"http://{unstarted.bound['http']}/v1/traces"}
    agent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", AGENT, env=os.environ | endpoint, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert (await agent.stdout.readline()).strip() == b"True"
    finally:
        agent.kill()
    assert await agent.wait() == -signal.SIGKILL
    (summary,) = await until(lambda: hop.summaries)
    assert summary.attributes["agentotel.run.ending"] == "silent"
    assert len(hop.findings("abandoned-run")) == 1
    assert [span.name for span in hop.spans].count("execute_tool get_page") == 3
