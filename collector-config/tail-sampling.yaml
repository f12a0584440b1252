# agentotel collect -> this Collector -> backend. Keeps runs with findings and a tenth of the rest.
#
#   agentotel collect --http 127.0.0.1:14318 --forward http://127.0.0.1:34318
#
# Send all processors to one such Collector, or route by trace id again. Needs otelcol-contrib.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:SAMPLER_HTTP:-127.0.0.1:34318}

processors:
  tail_sampling:
    # Counted from a trace's first span. A finding that comes later cannot save the trace, so allow
    # your longest run, plus the applications' export delay (5 s), plus the processor's 3 s grace.
    # To keep runs that fall silent, add --idle-timeout too.
    decision_wait: ${env:DECISION_WAIT:-130s}
    num_traces: 100000  # At least the traces that start within decision_wait.
    decision_cache:
      sampled_cache_size: 100000  # Late spans of a kept trace are kept too.
    policies:
      - name: findings
        type: string_attribute
        string_attribute:
          key: agentotel.finding.severity
          values: [error, warning]
      - name: baseline
        type: probabilistic
        probabilistic:
          sampling_percentage: 10

exporters:
  otlp_http/backend:
    endpoint: http://${env:BACKEND_HTTP:-127.0.0.1:24318}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [tail_sampling]
      exporters: [otlp_http/backend]
  telemetry:
    metrics:
      level: none
