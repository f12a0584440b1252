# Collector -> processor -> Jaeger, at http://127.0.0.1:16686
#
#   docker compose -f collector-config/compose.jaeger.yaml up --build
name: agentotel-jaeger

services:
  collector:
    extends: {file: compose.base.yaml, service: collector}

  processor:
    extends: {file: compose.base.yaml, service: processor}
    command: [--forward, "http://jaeger:4318"]

  jaeger:
    image: jaegertracing/jaeger:2.20.0
    command: [--config, /config/jaeger.yaml]
    environment:
      JAEGER_OTLP_HTTP: 0.0.0.0:4318
      JAEGER_QUERY_HTTP: 0.0.0.0:16686
    volumes: [".:/config:ro"]
    ports: ["127.0.0.1:16686:16686"]
