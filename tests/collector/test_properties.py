import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentotel.formats import dialects
from agentotel.runs.table import RunTable
from tests.collector import mutations
from tests.collector.runs import SCENARIOS, STYLES, support_run

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def findings(table, batches):
    updates = [table.add(map(dialects.read, batch), 0) for batch in batches]
    updates.append(table.expire(10_000))
    assert (len(table), table.size) == (0, 0)
    return sorted(found.finding.rule for update in updates for found in update.found)


@seeded
@given(st.sampled_from(SCENARIOS), st.sampled_from(STYLES), st.randoms(use_true_random=True))
def test_order_batching_and_repeats_change_no_finding(scenario, style, rng):
    run = support_run(scenario, style, rng=rng)
    spans = run + rng.choices(run, k=3)
    rng.shuffle(spans)
    cuts = [0, *sorted(rng.sample(range(len(spans)), 4)), len(spans)]
    batches = [spans[start:end] for start, end in itertools.pairwise(cuts)]
    assert findings(RunTable(), batches) == findings(RunTable(), [run])


@pytest.mark.parametrize("style", STYLES)
def test_a_loop_is_reported_with_the_span_that_proves_it(style):
    table, run = RunTable(), support_run("loop", style)
    failed = [s for s in run if "timeout" in s.attributes.get("gen_ai.tool.call.result", "")]
    assert [span for span in run if table.add([dialects.read(span)], 0).found] == [failed[2]]


@pytest.mark.parametrize("strip", [False, True])
async def test_a_damaged_request_is_taken_or_refused_and_breaks_nothing(unstarted, caplog, strip):
    await unstarted.start(strip_content=strip)
    rng = random.Random(strip)
    seeds = mutations.seeds(rng)
    requests = [mutations.mutated(rng.choice(seeds), rng) for _ in range(150)]
    assert {(await unstarted.post(*request)).status for request in requests} == {200, 400}
    await unstarted.stop()
    assert "fault" not in caplog.text
