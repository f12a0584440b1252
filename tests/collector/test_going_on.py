"""A run is checked to its end, however early the trace's root comes and however long it pauses."""

import asyncio
from dataclasses import replace

import pytest

from agentotel.formats import dialects
from agentotel.formats.spans import findings as verdicts
from agentotel.formats.spans.span import Span
from agentotel.runs.table import RunTable
from tests.collector.runs import SCENARIOS, STYLES, support_run
from tests.collector.support import encode, until
from tests.dialects.support import check, rules

GATEWAY = "a" * 16


def behind_gateway(run, agent_span=True):
    """Returns a root that ends at once, and the run below it."""
    *inner, agent = run
    root = Span(agent.trace_id, GATEWAY, None, "POST /chat", agent.start - 9, agent.start - 1, {})
    if agent_span:
        return root, [*inner, replace(agent, parent_id=GATEWAY)]
    return root, [replace(span, parent_id=GATEWAY) for span in inner]


def send(batches, pause, **options):
    table = RunTable(**options)
    updates = []
    for number, batch in enumerate(batches):
        updates.append(table.expire(number * pause))
        updates.append(table.add(map(dialects.read, batch), number * pause))
    updates += [table.expire(len(batches) * pause + 600), table.expire(10**7)]
    assert (len(table), table._held_bytes()) == (0, table._early.size)
    return updates


def found(updates):
    return rules(each.finding for update in updates for each in update.found)


def counted_verdicts(updates):
    return [c.run.verdict for update in updates for c in update.countable if not c.counted]


@pytest.mark.parametrize("pause", [5, 60])
@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize(
    ("style", "agent_span"), [*((style, True) for style in STYLES), ("vendor", False)]
)
def test_an_early_root_changes_nothing(style, agent_span, scenario, pause):
    root, run = behind_gateway(support_run(scenario, style), agent_span)
    (whole,), findings = check([[root, *run]])
    for place in (0, 1, 3):
        batches = [[span] for span in run]
        batches.insert(place, [root])
        updates = send(batches, pause)
        assert found(updates) == rules(findings)
        assert [c.run.verdict for update in updates for c in update.closed] == [whole.verdict]


def test_an_agent_that_dies_behind_a_gateway_is_abandoned():
    root, run = behind_gateway(support_run())
    assert found(send([[root], run[:3]], 5)) == ["abandoned-run"]


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("style", STYLES)
def test_a_run_that_was_silent_is_checked_on_and_counted_once(style, scenario):
    run = support_run(scenario, style)
    (whole,), findings = check([run])
    updates = send([run[:1], run[1:3], run[:3], run[3:], run], 700)
    assert found(updates) == sorted(["abandoned-run", *rules(findings)])
    assert counted_verdicts(updates) == [whole.verdict]
    last = [closed.run for update in updates for closed in update.closed][-1]
    assert rules(last.findings) == rules(findings)


def test_a_recording_of_a_long_wait_does_not_call_the_run_abandoned():
    run = support_run()
    (silence,) = [each for update in send([run[:3]], 5) for each in update.found]
    (again,), _ = check(
        [[*run, verdicts.finding_span(silence.finding, {silence.step.span_id: silence.step}, {})]]
    )
    assert again.findings == []


def test_a_later_agent_in_the_same_trace_is_a_run_of_its_own():
    root, first = behind_gateway(support_run())
    _, second = behind_gateway(support_run("false-success"))
    second = [replace(span, trace_id=root.trace_id) for span in second]
    updates = send([[root, *first], second], 60)
    assert found(updates) == ["false-success"]
    assert counted_verdicts(updates) == ["clean", "failed"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("pause", [2, 20])
def test_agents_that_take_turns_in_a_trace_are_not_held_against_each_other(style, pause):
    root, _ = behind_gateway(first := support_run("healthy", style))
    batches = [[root]]
    for turn in range(4):
        ids = {span.span_id: f"{turn}{span.span_id[1:]}" for span in first}
        for span in first:
            attributes = {k: ids.get(str(v), v) for k, v in span.attributes.items()}
            again = replace(span, span_id=ids[span.span_id], attributes=attributes)
            again.parent_id = ids.get(span.parent_id, GATEWAY)
            again.start += turn * 10**9
            again.end += turn * 10**9
            batches.append([again])
    updates = send(batches, pause)
    assert found(updates) == []
    assert len(counted_verdicts(updates)) == 4


def test_closed_runs_stay_within_their_share_of_memory_and_all_are_counted():
    table = RunTable(max_bytes=1_000_000)
    counted = 0
    for number in range(60):
        table.add(map(dialects.read, support_run()[: 3 if number % 2 else None]), number * 600)
        counted += len(table.expire(number * 600 + 600).countable)
        assert table._held_bytes() <= 125_000
    assert counted + len(table.count_silent_runs().countable) == 60


async def test_steps_that_come_after_the_count_add_only_themselves(unstarted, hop):
    await unstarted.start(idle_seconds=0.1)
    run = support_run("false-success")
    await unstarted.post(encode(run[:3]))
    async with asyncio.timeout(30):
        while not await unstarted.metric("runs_total"):
            await asyncio.sleep(0.05)
    await unstarted.post(encode(run))
    await until(lambda: len(hop.summaries) == 2)
    assert len(hop.findings("false-success")) == 1
    assert await unstarted.metric("runs_total") == 1
    tokens = sum(v for s in run for k, v in s.attributes.items() if k.endswith("put_tokens"))
    assert await unstarted.metric("tokens_total") == tokens
