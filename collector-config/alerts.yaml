# Checked by: promtool test rules collector-config/alerts_test.yaml
groups:
  - name: agentotel-agents
    rules:
      # increase() misses a series' first count, and a rare finding is all first count.
      # So a series that is new in the window counts in full.
      - record: agentotel:runs:increase15m
        expr: |
          sum by (service, agent, verdict) (
            (agentotel_collector_runs_total unless agentotel_collector_runs_total offset 15m)
            or increase(agentotel_collector_runs_total[15m]))
      - record: agentotel:findings:increase15m
        expr: |
          sum by (service, agent, kind, severity) (
            (agentotel_collector_findings_total unless agentotel_collector_findings_total offset 15m)
            or increase(agentotel_collector_findings_total[15m]))
      - record: agentotel:problems:increase15m
        expr: |
          sum by (service, version, fingerprint, rule, agent, tool, error_code, severity) (
            (agentotel_collector_findings_total unless agentotel_collector_findings_total offset 15m)
            or increase(agentotel_collector_findings_total[15m]))
      # Its oldest value says when a release was first seen.
      - record: agentotel:release:seen_seconds
        expr: max by (service, version) (timestamp(agentotel_collector_runs_total{version!=""}))

      - alert: AgentRunsFailing
        expr: |
          sum by (service, agent) (agentotel:runs:increase15m{verdict="failed"})
            / (sum by (service, agent) (agentotel:runs:increase15m) >= 20) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 10% of the runs of {{ $labels.agent }} in {{ $labels.service }} fail."
      - alert: AgentBrokePolicy
        expr: agentotel:findings:increase15m{kind="policy_violation", severity="error"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.agent }} in {{ $labels.service }} broke a policy."
      - alert: AgentLooping
        expr: sum by (service, agent) (agentotel:findings:increase15m{kind="recovery_loop"}) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} in {{ $labels.service }} repeats calls without progress."
      # An error that no other release of the week has had, in a release that came after another.
      - alert: AgentProblemNewInRelease
        expr: |
          agentotel:problems:increase15m{severity="error", fingerprint!="other"} > 0
          and on (service, fingerprint) count by (service, fingerprint) (
            group by (service, fingerprint, version) (
              last_over_time(agentotel_collector_findings_total[7d]))) == 1
          and on (service, version) (
            min_over_time(agentotel:release:seen_seconds[7d])
            > on (service) group_left
            min by (service) (min_over_time(agentotel:release:seen_seconds[7d])))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} is new in {{ $labels.service }} {{ $labels.version }}."
          search: "agentotel.finding.fingerprint={{ $labels.fingerprint }}"

  - name: agentotel-processor
    rules:
      - alert: ProcessorDown
        expr: up{job="agentotel"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: ProcessorTurningSpansAway
        expr: rate(agentotel_collector_requests_total{signal="traces", outcome!="accepted"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.outcome }} spans for ten minutes."
      - alert: ProcessorDroppingFindings
        expr: increase(agentotel_collector_added_total{signal="traces", outcome="dropped"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The next hop of {{ $labels.instance }} missed findings or summaries."
      - alert: ProcessorOutOfRunMemory
        expr: increase(agentotel_collector_evicted_runs_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} closes runs early. Raise --run-memory or scale out."
      - alert: ProcessorFaults
        expr: increase(agentotel_collector_faults_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A rule or reader raised on {{ $labels.instance }}. Its log says where."
