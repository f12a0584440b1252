# Add to collector.yaml to send applications' own metrics to Prometheus 3, not to the processor:
#
#   otelcol --config collector-config/collector.yaml --config collector-config/collector-prometheus.yaml
#
# Prometheus needs --web.enable-otlp-receiver.
exporters:
  otlp_http/prometheus:
    endpoint: http://${env:PROMETHEUS_HTTP:-127.0.0.1:9090}/api/v1/otlp

service:
  pipelines:
    metrics:
      exporters: [otlp_http/prometheus]
