"""No difference between hosts' clocks changes what is found."""

import random
from dataclasses import replace

import pytest

from agentotel.formats import dialects
from agentotel.model.step import StepKind
from tests.collector.runs import SCENARIOS, support_run
from tests.dialects import support
from tests.dialects.support import EMITTERS, check, rules

SKEWS = (-200 * 10**6, 3 * 10**6, 3600 * 10**9)


def shifted(span, skew):
    return replace(span, start=span.start + skew, end=span.end + skew)


def outcome(spans):
    runs, findings = check([spans])
    return rules(findings), [(run.verdict, run.unchecked) for run in runs]


@pytest.mark.parametrize("emitter", [name for name in EMITTERS if "twice" not in name])
def test_tools_on_another_host(emitter):
    for name in ("healthy", "invented_id", "retry_loop", "false_success"):
        if not (path := support.recording(f"{emitter}/{name}")).exists():
            continue
        spans = support.spans(path)
        kinds = [dialects.read(span).body.kind for span in spans]
        expected = outcome(spans)
        for skew in SKEWS:
            moved = [
                shifted(span, skew) if kind is StepKind.TOOL else span
                for span, kind in zip(spans, kinds, strict=True)
            ]
            assert outcome(moved)[0] == expected[0], (name, skew)


@pytest.mark.parametrize("style", ["vendor", "sdk"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_span_on_a_clock_of_its_own(style, scenario):
    spans = support_run(scenario, style)
    chance = random.Random(0)
    for _ in range(20):
        moved = [shifted(span, chance.randint(-(10**9), 10**9)) for span in spans]
        assert outcome(moved) == outcome(spans)


@pytest.mark.parametrize("skew", SKEWS)
def test_a_remote_tool_is_placed_by_the_request_that_called_it(skew):
    first, second, *rest = support_run("healthy", "tools-only")
    request = replace(second, span_id="c" * 16, name="POST /orders", attributes={})
    remote = replace(second, parent_id=request.span_id, resource={"service.name": "orders"})
    (run,), _ = check([[first, request, remote, *rest]])
    (skewed,), _ = check([[first, request, shifted(remote, skew), *rest]])
    assert (skewed.findings, skewed.provenance()) == ([], run.provenance())


def every_other_shifted(name, skew):
    spans = support.spans(support.recording(name))
    return [shifted(span, skew * (index % 2)) for index, span in enumerate(spans)]


@pytest.mark.parametrize("skew", [-200 * 10**6, 200 * 10**6])
def test_a_call_traced_twice_is_known_by_its_response_id(skew):
    found, _ = outcome(every_other_shifted("twice-openinference/false_success", skew))
    assert found == ["false-success"]


@pytest.mark.parametrize("skew", [-200 * 10**6, 200 * 10**6])
@pytest.mark.parametrize("name", ["healthy", "invented_id", "false_success", "unknown_tool"])
def test_logged_messages_are_ordered_by_the_previous_call(name, skew):
    name = f"otel-openai-v2-logs/{name}"
    assert outcome(every_other_shifted(name, skew)) == outcome(every_other_shifted(name, 0))
