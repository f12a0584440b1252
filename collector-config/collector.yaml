# applications -> Collector -> agentotel collect -> Jaeger
#
#   jaeger --config collector-config/jaeger.yaml
#   agentotel collect --config collector-config/agentotel.yaml
#   otelcol --config collector-config/collector.yaml
#
# The Collector has the standard ports, so applications need no settings.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_GRPC:-127.0.0.1:4317}
      http:
        endpoint: ${env:COLLECTOR_HTTP:-127.0.0.1:4318}

exporters:
  otlp_grpc/agentotel:  # Before Collector v0.144, this exporter is named `otlp`.
    endpoint: ${env:PROCESSOR_GRPC:-127.0.0.1:14317}
    tls:
      insecure: true
    # The processor keeps no spans. While it or Jaeger is down, they wait in this queue.
    sending_queue:
      queue_size: 10000
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 10m

service:
  pipelines:
    # Sample after the processor, not here: rules need every span of a run.
    traces:
      receivers: [otlp]
      exporters: [otlp_grpc/agentotel]
    # Jaeger takes neither of these, and the processor discards them, so that no application
    # sees errors. To keep them, give these pipelines your own exporters.
    metrics:
      receivers: [otlp]
      exporters: [otlp_grpc/agentotel]
    logs:
      receivers: [otlp]
      exporters: [otlp_grpc/agentotel]
  telemetry:
    metrics:
      level: none
