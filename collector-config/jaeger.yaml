# Jaeger v2 behind collector.yaml, with traces in memory. Its page is http://127.0.0.1:16686.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:JAEGER_OTLP_HTTP:-127.0.0.1:24318}

exporters:
  jaeger_storage_exporter:
    trace_storage: memory

extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 100000
  jaeger_query:
    storage:
      traces: memory
    http:
      endpoint: ${env:JAEGER_QUERY_HTTP:-127.0.0.1:16686}
    grpc:
      endpoint: ${env:JAEGER_QUERY_GRPC:-127.0.0.1:16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
