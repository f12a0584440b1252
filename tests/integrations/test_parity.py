"""The same scripted runs give the same findings, whichever way the agent is written.

Each `*_drivers.py` here has `DRIVERS`: functions, sync or async, that play a scenario to its end.
"""

import importlib
import inspect
from pathlib import Path

import pytest

from tests.integrations.scenarios import SCENARIOS

DRIVERS = [
    driver
    for path in sorted(Path(__file__).parent.glob("*_drivers.py"))
    for driver in importlib.import_module(f"tests.integrations.{path.stem}").DRIVERS
]


@pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=list(SCENARIOS))
@pytest.mark.parametrize("driver", DRIVERS)
async def test_every_driver_gives_the_scenarios_findings(traced, driver, scenario):
    if inspect.iscoroutinefunction(driver):
        await driver(scenario)
    else:
        driver(scenario)
    assert sorted((f.rule, f.severity.value) for f in traced.findings) == scenario.findings
    models = [s for s in traced.steps if s.attributes["agentotel.step.kind"] == "model"]
    assert len(models) == len(scenario.replies)
    assert len({span.attributes["agentotel.run.id"] for span in models}) == 1
