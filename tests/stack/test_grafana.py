"""Grafana and Tempo are not run. Their queries go to Prometheus and to TraceQL's grammar."""

import json
import re
import runpy
import subprocess
import time

import pytest
import yaml

from tests.collector.runs import SCENARIOS, support_run
from tests.collector.support import collect, free_addresses
from tests.stack.support import CONFIGS, get_data, installed, post, server, succeeds, wait_for

pytestmark = pytest.mark.stack

FILES = {path.name: path.read_text() for path in (CONFIGS / "grafana/dashboards").iterdir()}
BOARDS = [json.loads(text) for text in FILES.values()]
PANELS = {panel["title"]: panel for board in BOARDS for panel in board["panels"]}
COUNT_ERRORS = """
let errors = 0;
require("@grafana/lezer-traceql").parser.parse(process.argv[1])
  .iterate({enter: (node) => { errors += node.type.isError; }});
console.log(errors);
"""


def targets(key):
    return [
        pytest.param(target, id=title)
        for title, panel in PANELS.items()
        for target in panel["targets"]
        if key in target
    ]


def filled(query):
    """With every variable set to All."""
    query = re.sub(r"\$__(range|interval)", "5m", query)
    return re.sub(r"\$\{?(service|agent|kind)(:pipe\})?", ".*", query)


def traffic():
    runs = [support_run(scenario, "sdk") for scenario in SCENARIOS]
    runs.append(support_run("healthy", "tools-only"))
    unpriced = support_run()
    unpriced[0].attributes["gen_ai.request.model"] = "our-own-model"
    check = support_run("healthy", "sdk")
    check[1].attributes |= {"agentotel.step.kind": "policy_check", "agentotel.policy.allowed": True}
    for span in runs[0]:
        span.resource = span.resource | {"service.version": "1.0"}
    return [*runs, unpriced, check]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """It scrapes a processor that has closed the runs of `traffic`."""
    folder, port = tmp_path_factory.mktemp("prometheus"), free_addresses("HTTP")
    with collect("--forward", "http://" + (sink := free_addresses("sink")["sink"])) as processor:
        config = yaml.safe_load((CONFIGS / "prometheus.yaml").read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(CONFIGS / name) for name in config["rule_files"]]
        config["scrape_configs"][0]["static_configs"] = [{"targets": [processor.http]}]
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        options = [
            f"--config.file={folder / 'prometheus.yaml'}",
            f"--storage.tsdb.path={folder}",
            f"--web.listen-address={port['HTTP']}",
            "--enable-feature=exemplar-storage",
        ]
        with server("prometheus", options, port), collect("--http", sink):
            for run in (runs := traffic()):
                post(processor.http, run)
            api = f"http://{port['HTTP']}/api/v1"
            settled = f"sum(agentotel_collector_runs_total offset 2s) == {len(runs)}"
            wait_for(lambda: get_data(f"{api}/query", query=settled)["result"])
            yield api, {run[0].trace_id for run in runs}


def values(prometheus, query):
    result = get_data(f"{prometheus[0]}/query", query=filled(query))["result"]
    return [float(series["value"][1]) for series in result]


@pytest.mark.parametrize("target", targets("expr"))
def test_every_query_returns_data(prometheus, target):
    found = values(prometheus, target["expr"])
    assert any(value >= 0 for value in found), found
    if target.get("exemplar"):
        api, traces = prometheus
        window = {"start": time.time() - 600, "end": time.time()}
        series = get_data(f"{api}/query_exemplars", query=filled(target["expr"]), **window)
        linked = {one["labels"]["trace_id"] for each in series for one in each["exemplars"]}
        assert linked
        assert linked <= traces


def test_the_headline_figures_count_a_series_first_runs(prometheus):
    def figure(title):
        return values(prometheus, PANELS[title]["targets"][0]["expr"])

    assert figure("Runs") == [7]
    assert figure("Failed") == [pytest.approx(3 / 7)]


def test_the_variables_and_the_alerts_name_real_metrics(prometheus):
    queries = [variable["query"] for board in BOARDS for variable in board["templating"]["list"]]
    pairs = re.findall(r"label_values\((\w+), (\w+)\)", str(queries))
    selectors = {f'{metric}{{{label}!=""}}' for metric, label in pairs}
    selectors |= {*re.findall(r"agentotel[_:][\w:]+", (CONFIGS / "alerts.yaml").read_text())}
    assert len(selectors) > 10
    assert [selector for selector in selectors if not values(prometheus, selector)] == []


def test_the_alerts_pass_their_tests():
    succeeds("promtool", "check", "config", CONFIGS / "prometheus.yaml")
    succeeds("promtool", "test", "rules", CONFIGS / "alerts_test.yaml")


@pytest.mark.parametrize("target", targets("query"))
def test_traceql_parses(target):
    def errors(query):
        command = ["node", "-e", COUNT_ERRORS, query]
        return int(subprocess.check_output(command, cwd=installed("."), timeout=60))

    assert errors(filled(target["query"])) == 0
    assert errors(filled(target["query"]).replace("&&", "&& &&")) > 0


def test_the_dashboards_are_what_their_script_builds():
    assert runpy.run_path(str(CONFIGS / "grafana/build_dashboards.py"))["files"]() == FILES
