"""With capture off, no way of writing an agent exports a name that the model made up."""

import inspect

import pytest

import agentotel
from agentotel.policies import parse
from tests.integrations.scenarios import Call, Scenario
from tests.integrations.test_parity import DRIVERS

POLICY = "version: 1\nrules: [{name: listed, allow_only: [get_order]}]"
CALLS = [Call("fire_grace", {"grace": 1})] * 3 + [Call("get_order", {"grace": "A-1001"})]


@pytest.mark.parametrize("driver", DRIVERS)
async def test_invented_tool_and_argument_names_stay_in_the_process(traced, caplog, driver):
    agentotel.init(policy=parse(POLICY))
    playing = driver(Scenario("Where is order A-1001?", [*CALLS, "It is done."], []))
    if inspect.isawaitable(playing):
        await playing
    assert {"unknown-tool", "listed"} <= set(traced.rules)
    logged = [record.getMessage() for record in caplog.records if record.name == "agentotel"]
    assert "grace" not in f"{logged} {traced.metrics.get_metrics_data()} {traced.findings}"
    assert b"grace" not in traced.exported()
