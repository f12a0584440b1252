"""A tool that returns its error is exported as a failure, while its content stays home."""

import inspect

import pytest
from opentelemetry.trace import StatusCode

import agentotel
from tests.integrations.scenarios import SCENARIOS
from tests.integrations.test_parity import DRIVERS


@pytest.mark.parametrize(("scenario", "failed"), [("loop", True), ("healthy", False)])
@pytest.mark.parametrize("driver", DRIVERS)
async def test_every_driver_marks_the_calls_that_failed(traced, driver, scenario, failed):
    played = driver(SCENARIOS[scenario])
    if inspect.isawaitable(played):
        await played
    tools = [span for span in traced.steps if span.attributes["agentotel.step.kind"] == "tool"]
    if not tools:
        pytest.skip("this driver's tools are plain functions, which have no span")
    for span in tools:
        assert (span.status.status_code is StatusCode.ERROR) == failed
        assert ("error.type" in span.attributes) == failed
    assert b"A-9999" not in traced.exported()


@pytest.mark.parametrize("detect", [True, False])
def test_the_metric_has_the_error_type_and_nothing_has_the_text(traced, detect):
    agentotel.init(detect=detect)

    @agentotel.tool
    def book(seat):
        return {"error": "the seat is taken"}

    assert book("4A") == {"error": "the seat is taken"}
    assert traced.span("execute_tool book").attributes["error.type"] == "returned_error"
    assert b"taken" not in traced.exported()
    (scope,) = traced.metrics.get_metrics_data().resource_metrics[0].scope_metrics
    (metric,) = [m for m in scope.metrics if m.name == "gen_ai.execute_tool.duration"]
    (point,) = metric.data.data_points
    assert point.attributes["error.type"] == "returned_error"
