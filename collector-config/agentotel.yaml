# The processor behind collector.yaml: agentotel collect --config collector-config/agentotel.yaml
# Any option of the command is a key. Flags and AGENTOTEL_COLLECT_* variables override these.
http: 127.0.0.1:14318
grpc: 127.0.0.1:14317
forward: http://127.0.0.1:24318
metrics-interval: 0  # Jaeger takes no metrics, and Prometheus scrapes /metrics.

# For a hosted backend that should see findings and no prompts:
# strip-content: true
# forward-headers:
#   x-api-key: KEY
