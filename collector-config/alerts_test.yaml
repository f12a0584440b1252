rule_files: [alerts.yaml]

tests:
  - name: A high failure rate fires; a low one, or a handful of runs, does not
    interval: 1m
    input_series:
      - series: agentotel_collector_runs_total{service="shop", agent="support", verdict="failed"}
        values: 0+1x30
      - series: agentotel_collector_runs_total{service="shop", agent="support", verdict="clean"}
        values: 0+4x30
      - series: agentotel_collector_runs_total{service="shop", agent="search", verdict="failed"}
        values: 0+1x30
      - series: agentotel_collector_runs_total{service="shop", agent="search", verdict="clean"}
        values: 0+50x30
      - series: agentotel_collector_runs_total{service="shop", agent="rare", verdict="failed"}
        values: 0+1x30
    alert_rule_test:
      - eval_time: 30m
        alertname: AgentRunsFailing
        exp_alerts:
          - exp_labels: {severity: critical, service: shop, agent: support}
            exp_annotations:
              summary: Over 10% of the runs of support in shop fail.

  - name: The very first violation fires, and the alert ends
    interval: 1m
    input_series:
      - series: agentotel_collector_findings_total{service="shop", agent="support", kind="policy_violation", severity="error"}
        values: _x20 1x40
    alert_rule_test:
      - {eval_time: 15m, alertname: AgentBrokePolicy}
      - eval_time: 22m
        alertname: AgentBrokePolicy
        exp_alerts:
          - exp_labels: {severity: critical, service: shop, agent: support, kind: policy_violation}
            exp_annotations:
              summary: support in shop broke a policy.
      - {eval_time: 50m, alertname: AgentBrokePolicy}

  - name: A problem that only the later release has fires; an old or a mended one does not
    interval: 1m
    input_series:
      - series: agentotel_collector_runs_total{service="shop", version="1.0", verdict="clean"}
        values: 0+50x60
      - series: agentotel_collector_runs_total{service="shop", version="1.1", verdict="clean"}
        values: _x30 0+50x30
      - series: agentotel_collector_findings_total{service="shop", version="1.0", fingerprint="old", severity="error"}
        values: 0+1x60
      - series: agentotel_collector_findings_total{service="shop", version="1.1", fingerprint="old", severity="error"}
        values: _x30 0+1x30
      - series: agentotel_collector_findings_total{service="shop", version="1.0", fingerprint="mended", severity="error"}
        values: 0+1x60
      - series: agentotel_collector_findings_total{service="shop", version="1.1", fingerprint="new", rule="false-success", severity="error"}
        values: _x40 1x20
    alert_rule_test:
      - {eval_time: 20m, alertname: AgentProblemNewInRelease}
      - {eval_time: 38m, alertname: AgentProblemNewInRelease}
      - eval_time: 42m
        alertname: AgentProblemNewInRelease
        exp_alerts:
          - exp_labels: {severity: warning, service: shop, version: "1.1", fingerprint: new, rule: false-success}
            exp_annotations:
              summary: false-success is new in shop 1.1.
              search: agentotel.finding.fingerprint=new

  - name: Several loops fire, and one does not
    interval: 1m
    input_series:
      - series: agentotel_collector_findings_total{service="shop", agent="support", kind="recovery_loop", severity="error"}
        values: 1x20 5x10
    alert_rule_test:
      - {eval_time: 10m, alertname: AgentLooping}
      - eval_time: 25m
        alertname: AgentLooping
        exp_alerts:
          - exp_labels: {severity: warning, service: shop, agent: support}
            exp_annotations:
              summary: support in shop repeats calls without progress.

  - name: A processor that is well for 20 minutes, and then is not
    interval: 1m
    input_series:
      - series: up{job="agentotel", instance="p1"}
        values: 1x20 0x20
      - series: agentotel_collector_requests_total{instance="p1", signal="traces", outcome="deferred"}
        values: 0x20 1+1x20
      - series: agentotel_collector_added_total{instance="p1", signal="traces", outcome="dropped"}
        values: 0x20 1+1x20
      - series: agentotel_collector_evicted_runs_total{instance="p1"}
        values: 0x20 1+1x20
      - series: agentotel_collector_faults_total{instance="p1"}
        values: 0x20 1+1x20
    alert_rule_test:
      - {eval_time: 20m, alertname: ProcessorDown}
      - {eval_time: 20m, alertname: ProcessorTurningSpansAway}
      - {eval_time: 20m, alertname: ProcessorDroppingFindings}
      - {eval_time: 20m, alertname: ProcessorOutOfRunMemory}
      - {eval_time: 20m, alertname: ProcessorFaults}
      - eval_time: 40m
        alertname: ProcessorDown
        exp_alerts:
          - exp_labels: {severity: critical, job: agentotel, instance: p1}
            exp_annotations:
              summary: p1 does not answer.
      - eval_time: 40m
        alertname: ProcessorTurningSpansAway
        exp_alerts:
          - exp_labels: {severity: critical, instance: p1, signal: traces, outcome: deferred}
            exp_annotations:
              summary: p1 has deferred spans for ten minutes.
      - eval_time: 40m
        alertname: ProcessorDroppingFindings
        exp_alerts:
          - exp_labels: {severity: warning, instance: p1, signal: traces, outcome: dropped}
            exp_annotations:
              summary: The next hop of p1 missed findings or summaries.
      - eval_time: 40m
        alertname: ProcessorOutOfRunMemory
        exp_alerts:
          - exp_labels: {severity: warning, instance: p1}
            exp_annotations:
              summary: p1 closes runs early. Raise --run-memory or scale out.
      - eval_time: 40m
        alertname: ProcessorFaults
        exp_alerts:
          - exp_labels: {severity: warning, instance: p1}
            exp_annotations:
              summary: A rule or reader raised on p1. Its log says where.
