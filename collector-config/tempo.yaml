# Tempo as one process with local storage, for compose.grafana.yaml.
server:
  http_listen_port: 3200
  # Tempo's parts pass a whole trace to each other in one message.
  grpc_server_max_recv_msg_size: 134217728
  grpc_server_max_send_msg_size: 134217728

distributor:
  # Tempo would cut values at 2,048 bytes, which leaves captured messages as broken JSON.
  # agentotel caps its own values at 256 KiB.
  max_attribute_bytes: 0
  receivers:
    otlp:
      protocols:
        http:
          endpoint: 0.0.0.0:4318

querier:
  frontend_worker:
    grpc_client_config:
      max_send_msg_size: 134217728

overrides:
  defaults:
    global:
      # Each model call repeats the history, so a run with content soon passes the default 5 MB.
      max_bytes_per_trace: 100000000

storage:
  trace:
    backend: local
    local:
      path: /var/tempo/blocks
    wal:
      path: /var/tempo/wal

usage_report:
  reporting_enabled: false
