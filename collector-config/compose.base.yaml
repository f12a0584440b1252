# What compose.jaeger.yaml and compose.grafana.yaml share. Only loopback ports are published.
services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    command: [--config, /config/collector.yaml]
    environment:
      COLLECTOR_GRPC: 0.0.0.0:4317
      COLLECTOR_HTTP: 0.0.0.0:4318
      PROCESSOR_GRPC: processor:4317
    volumes: [".:/config:ro"]
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]

  processor:
    build:
      context: ..
      dockerfile: collector-config/Dockerfile
    environment:
      AGENTOTEL_COLLECT_INSECURE: "true"  # It publishes no port.
      AGENTOTEL_COLLECT_METRICS_INTERVAL: "0"
    mem_limit: 2g
    restart: unless-stopped
    stop_grace_period: 60s
