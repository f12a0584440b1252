# applications -> Collector -> any number of processors, found by DNS. Needs otelcol-contrib.
#
# When the set of processors changes, some traces move in mid-run. See docs/deployment.md.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_GRPC:-127.0.0.1:4317}
      http:
        endpoint: ${env:COLLECTOR_HTTP:-127.0.0.1:4318}

exporters:
  load_balancing:  # Older Collectors name it `loadbalancing`.
    routing_key: traceID  # Also for log records, which can hold a model call's messages.
    resolver:
      dns:
        hostname: ${env:PROCESSOR_HOST:-agentotel}  # The headless service in kubernetes.yaml.
        port: "4317"
    protocol:
      otlp:
        tls:
          insecure: true
        # Spans in one processor's own queue would wait for that processor, even once it is gone.
        sending_queue:
          enabled: false
        retry_on_failure:
          enabled: false
        timeout: 10s  # A processor waits up to 8 s for the backend.
    # Spans wait here instead. Each retry routes them anew, to the processors that DNS then lists.
    sending_queue:
      enabled: true
      queue_size: 10000
    retry_on_failure:
      enabled: true
      initial_interval: 1s
      max_elapsed_time: 10m

service:
  pipelines:
    # Metrics have no trace id. Give them a pipeline straight to your metrics backend.
    traces:
      receivers: [otlp]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      exporters: [load_balancing]
