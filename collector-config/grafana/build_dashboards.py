"""Writes dashboards/*.json: python collector-config/grafana/build_dashboards.py"""

from pathlib import Path

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    tempo,
    timeseries,
)
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, VariableRefresh
from grafana_foundation_sdk.models.prometheus import PromQueryFormat
from grafana_foundation_sdk.models.tempo import SearchTableType

PROMETHEUS = options.DataSourceRef(type_val="prometheus", uid="${prometheus}")
TEMPO = options.DataSourceRef(type_val="tempo", uid="${tempo}")
PREFIX = "agentotel_collector_"
SERVICE = 'service=~"$service"'
AGENT = f'{SERVICE}, agent=~"$agent"'
FAILED = f'{AGENT}, verdict="failed"'
KIND = f'{AGENT}, kind=~"$kind"'
RANGE, RECENT = "$__range", "$__interval"


def count(metric, where=AGENT, by="", window=RANGE):
    """increase() misses a series' first count, so one that is new in the window counts in full."""
    series = f"{PREFIX}{metric}{{{where}}}"
    new = f"max_over_time({series}[{window}]) unless {series} offset {window}"
    return f"sum by ({by}) (({new}) or increase({series}[{window}]))"


def share(metric, part, by="", window=RANGE):
    whole = count(metric, AGENT, by, window)
    return f"({count(metric, part, by, window)} or 0 * {whole}) / ({whole} > 0)"


def slowest(metric, where, by):
    buckets = count(f"{metric}_bucket", where, f"{by}, le", RECENT)
    return f"histogram_quantile(0.95, {buckets})"


def query(expression, legend="", name="A"):
    return prometheus.Dataquery().expr(expression).legend_format(legend).ref_id(name)


def panel(kind, title, width, height=8):
    return kind.Panel().title(title).datasource(PROMETHEUS).span(width).height(height)


def number(title, expression, unit="short"):
    figure = panel(stat, title, 6, 4).color_mode(options.BigValueColorMode.NONE)
    return figure.unit(unit).no_value("0").with_target(query(expression).instant())


def chart(title, unit, expressions, width=12, exemplars=False):
    """`expressions` are by legend."""
    drawn = panel(timeseries, title, width).unit(unit).min(0).fill_opacity(15)
    drawn.legend(common.VizLegendOptions().show_legend(True)).interval("1m")
    for name, (legend, expression) in zip("ABCD", expressions.items(), strict=False):
        drawn.with_target(query(expression, legend, name).range().exemplar(exemplars))
    return drawn.description("A dot opens a trace.") if exemplars else drawn


def bars(title, unit, legend, expression, width=12):
    drawn = panel(bargauge, title, width).unit(unit).min(0)
    drawn.orientation(options.VizOrientation.HORIZONTAL)
    drawn.color_scheme(dashboard.FieldColor().mode("fixed").fixed_color("orange"))
    return drawn.with_target(query(expression, legend).instant())


def table(title, column, expression, width=12):
    top = query(f"sort_desc(topk(50, round({expression}) > 0))")
    tidy = {"excludeByName": {"Time": True}, "renameByName": {"Value": column}}
    return (
        panel(tables, title, width)
        .with_target(top.instant().format(PromQueryFormat.TABLE))
        .with_transformation(DataTransformerConfig(id_val="organize", options=tidy))
    )


def latest_findings():
    search = (
        '{ span.agentotel.finding.kind =~ "${kind:pipe}" '
        '&& resource.service.name =~ "${service:pipe}" } '
        "| select(span.agentotel.finding.rule, span.agentotel.finding.message, "
        "span.agentotel.finding.remedy)"
    )
    spans = tempo.Dataquery().ref_id("A").query_type("traceql").query(search).limit(50)
    title = "Findings: a span id opens its trace"
    found = panel(tables, title, 24, 10).datasource(TEMPO)
    return found.with_target(spans.table_type(SearchTableType.SPANS))


def choice(label, metric):
    values = f"label_values({PREFIX}{metric}, {label})"
    return (
        dashboard.QueryVariable(label)
        .datasource(PROMETHEUS)
        .query(values)
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
    )


def board(uid, title, variables, panels):
    link = dashboard.DashboardLink("agentotel").type("dashboards").tags(["agentotel"])
    built = dashboard.Dashboard(title).uid(f"agentotel-{uid}").tags(["agentotel"])
    built.time("now-6h", "now").refresh("1m").link(link.keep_time(True).include_vars(True))
    for variable in (
        dashboard.DatasourceVariable("prometheus").type("prometheus"),
        choice("service", "runs_total"),
        choice("agent", "runs_total"),
        *variables,
    ):
        built.with_variable(variable)
    for position, one in enumerate(panels, 1):
        built.with_panel(one.id(position))
    return built.build()


def failures():
    errors = f'{AGENT}, outcome="error"'
    variables = [
        choice("kind", "findings_total"),
        dashboard.DatasourceVariable("tempo").type("tempo"),
    ]
    panels = [
        number("Runs", f"round({count('runs_total')})"),
        number("Failed", share("runs_total", FAILED), "percentunit"),
        number("Findings", f"round({count('findings_total', KIND)})"),
        number(
            "No finding, but not fully checked",
            share("runs_total", f'{AGENT}, verdict=~"unchecked|incomplete"'),
            "percentunit",
        ),
        chart(
            "Since when: findings by kind",
            "short",
            {"{{kind}}": count("findings_total", KIND, "kind", RECENT)},
            exemplars=True,
        ),
        chart(
            "Runs by verdict",
            "short",
            {"{{verdict}}": count("runs_total", AGENT, "verdict", RECENT)},
            exemplars=True,
        ),
        table(
            "What breaks, and where",
            "findings",
            count("findings_total", KIND, "kind, rule, severity, service, agent, tool"),
            24,
        ),
        table(
            "Problems by release",
            "findings",
            count("findings_total", KIND, "version, rule, agent, tool, error_code, fingerprint"),
            16,
        ),
        bars(
            "Failure rate by release",
            "percentunit",
            "{{version}}",
            share("runs_total", FAILED, "version"),
            8,
        ),
        latest_findings(),
        bars(
            "Failure rate by number of tool calls",
            "percentunit",
            "{{tool_calls}}",
            share("runs_by_tool_calls_total", FAILED, "tool_calls"),
        ),
        bars(
            "Failure rate by number of handoffs",
            "percentunit",
            "{{handoffs}}",
            share("runs_by_handoffs_total", FAILED, "handoffs"),
        ),
        chart(
            "Tool error rate",
            "percentunit",
            {"{{tool}}": share("tool_duration_seconds_count", errors, "tool", RECENT)},
        ),
        chart(
            "Tool latency, 95th percentile",
            "s",
            {"{{tool}}": slowest("tool_duration_seconds", AGENT, "tool")},
            exemplars=True,
        ),
        table("Policy decisions", "checks", count("policy_decisions_total", by="check, decision")),
        table(
            "What could not be checked", "runs", count("unchecked_total", SERVICE, "rule, reason")
        ),
    ]
    return board("failures", "Agent failures", variables, panels)


def cost_and_health():
    def health(metric, by):
        return count(metric, "", by, RECENT)

    cost, dollars = "cost_usd_total", "currencyUSD"
    panels = [
        number("Cost", count(cost), dollars),
        number("Cost of failed runs", count(cost, FAILED), dollars),
        number("Cost per run", f"{count(cost)} / ({count('runs_total')} > 0)", dollars),
        number("Model calls with no price", f"round({count('unpriced_calls_total')})"),
        chart(
            "Cost by verdict",
            dollars,
            {"{{verdict}}": count(cost, AGENT, "verdict", RECENT)},
            exemplars=True,
        ),
        chart(
            "Tokens",
            "short",
            {"{{model}} {{type}}": count("tokens_total", AGENT, "model, type", RECENT)},
        ),
        bars("Cost by agent", dollars, "{{agent}}", count(cost, by="agent")),
        bars("Cost by model", dollars, "{{model}}", count(cost, by="model")),
        chart(
            "Processor: requests",
            "short",
            {"{{signal}} {{outcome}}": health("requests_total", "signal, outcome")},
            8,
        ),
        chart(
            "Processor: spans per second",
            "short",
            {"{{instance}}": f"rate({PREFIX}spans_total[{RECENT}])"},
            8,
        ),
        chart(
            "Processor: the next hop's answer, 95th percentile",
            "s",
            {"{{signal}}": slowest("forward_duration_seconds", "", "signal")},
            8,
        ),
        chart(
            "Processor: memory",
            "bytes",
            {
                "{{instance}} process": "process_resident_memory_bytes "
                f"and on (job, instance) {PREFIX}open_runs",
                "{{instance}} open runs": f"{PREFIX}open_run_bytes",
                "{{instance}} budget for runs": f"{PREFIX}max_run_bytes",
                "{{instance}} requests": f"{PREFIX}in_flight_bytes",
            },
            8,
        ),
        chart(
            "Processor: waiting",
            "short",
            {"open runs": f"sum({PREFIX}open_runs)", "queued to send": f"sum({PREFIX}queued)"},
            8,
        ),
        chart(
            "Processor: losses, which should be zero",
            "short",
            {
                "dropped {{signal}}": count("added_total", 'outcome="dropped"', "signal", RECENT),
                "runs closed early": health("evicted_runs_total", ""),
                "faults": health("faults_total", ""),
            },
            8,
        ),
    ]
    return board("cost-and-health", "Agent cost and processor health", [], panels)


def files():
    encode = JSONEncoder(sort_keys=True, indent=1).encode
    boards = {"failures.json": failures(), "cost-and-health.json": cost_and_health()}
    return {name: encode(built) + "\n" for name, built in boards.items()}


if __name__ == "__main__":
    for name, text in files().items():
        (Path(__file__).parent / "dashboards" / name).write_text(text)
