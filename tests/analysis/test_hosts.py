"""The SDK, the processor and the file commands agree, however the spans arrive."""

import random
from functools import partial

import pytest

import agentotel
from agentotel.runs.table import RunTable
from tests.analysis.cases import TRANSCRIPT_CASES
from tests.analysis.hosts import records, stream
from tests.analysis.live_cases import SCENES, play, replay
from tests.analysis.talk import check, found

RUNS = [
    pytest.param(partial(replay, *case.transcript()), id=str(case)) for case in TRANSCRIPT_CASES
]
RUNS += [pytest.param(partial(play, rule, True), id=f"live-{rule}") for rule in SCENES]


def summary(findings):
    return sorted((finding.rule, finding.severity.value) for finding in findings)


@pytest.mark.parametrize("case", TRANSCRIPT_CASES, ids=str)
def test_the_sdk_finds_what_the_transcript_shows(traced, case):
    replay(*case.transcript())
    assert summary(traced.findings) == sorted(found(check(*case.transcript())))
    assert summary(traced.findings) == summary(case.check().findings)


@pytest.mark.parametrize("run", RUNS)
def test_the_processor_finds_what_the_sdk_does_in_any_order_and_batching(traced, run):
    run()
    # Secrets are masked before they leave the process.
    visible = [found for found in traced.findings if "holds a secret" not in found.message]
    expected = summary([f for f in visible if f.argument not in ("password", "access_token")])
    traced.exporter.clear()
    agentotel.init(detect=False, capture_content=True)
    run()
    in_order = stream([record] for record in records(traced))
    assert summary(in_order) == expected
    for seed in range(8):
        chance = random.Random(seed)
        spans = records(traced) + chance.sample(records(traced), 1)
        chance.shuffle(spans)
        size = chance.randint(1, len(spans))
        findings = stream(spans[start : start + size] for start in range(0, len(spans), size))
        assert sorted(findings, key=repr) == sorted(in_order, key=repr), f"seed {seed}"


def test_a_tool_call_with_no_agent_is_held_to_its_schema_and_is_not_called_clean(traced):
    @agentotel.tool
    def renew(loan_id: str, weeks: int):
        return "renewed"

    renew("LN-4021", 2)
    assert len(traced.spans) == 1
    (table := RunTable()).add(records(traced), now=0)
    ((run, *_),) = table.close_all(cut_short=False).closed
    assert (run.verdict, run.unchecked) == ("unchecked", {"invented-argument": "no_request"})
    renew("LN-4021", "two")
    assert traced.rules == ["invalid-arguments"]
