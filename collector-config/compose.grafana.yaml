# Collector -> processor -> Tempo, with Prometheus, and Grafana at http://127.0.0.1:3000
#
#   docker compose -f collector-config/compose.grafana.yaml up --build
name: agentotel-grafana

services:
  collector:
    extends: {file: compose.base.yaml, service: collector}
    command: [--config, /config/collector.yaml, --config, /config/collector-prometheus.yaml]
    environment:
      PROMETHEUS_HTTP: prometheus:9090

  processor:
    extends: {file: compose.base.yaml, service: processor}
    command: [--forward, "http://tempo:4318"]

  tempo:
    image: grafana/tempo:3.0.0
    command: [-target=all, -config.file=/config/tempo.yaml]
    volumes: [".:/config:ro"]

  prometheus:
    image: prom/prometheus:v3.14.0
    command:
      - --config.file=/config/prometheus.yaml
      - --enable-feature=exemplar-storage
      - --web.enable-otlp-receiver
    volumes: [".:/config:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"  # For one machine. Remove both before sharing the port.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor  # A viewer cannot open traces in Explore.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/failures.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/agentotel.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/agentotel.yaml:ro
      - ./grafana/dashboards:/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
