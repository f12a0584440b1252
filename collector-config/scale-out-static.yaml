# applications -> Collector -> three processors, by the last digit of the trace id.
#
# No trace ever moves: while a processor is down, its share waits in its queue.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_GRPC:-127.0.0.1:4317}
      http:
        endpoint: ${env:COLLECTOR_HTTP:-127.0.0.1:4318}

# Each filter drops what belongs to the other two.
processors:
  filter/1:
    trace_conditions: ['not IsMatch(span.trace_id.string, "[0-4]$$")']
    log_conditions: ['not IsMatch(log.trace_id.string, "[0-4]$$")']
  filter/2:
    trace_conditions: ['not IsMatch(span.trace_id.string, "[5-9]$$")']
    log_conditions: ['not IsMatch(log.trace_id.string, "[5-9]$$")']
  filter/3:
    trace_conditions: ['IsMatch(span.trace_id.string, "[0-9]$$")']
    log_conditions: ['IsMatch(log.trace_id.string, "[0-9]$$")']

exporters:
  otlp_grpc/1: &processor
    endpoint: ${env:PROCESSOR_1:-127.0.0.1:14317}
    tls: {insecure: true}
    sending_queue: {queue_size: 10000}
    retry_on_failure: {initial_interval: 1s, max_elapsed_time: 10m}
  otlp_grpc/2:
    <<: *processor
    endpoint: ${env:PROCESSOR_2:-127.0.0.1:14327}
  otlp_grpc/3:
    <<: *processor
    endpoint: ${env:PROCESSOR_3:-127.0.0.1:14337}

service:
  pipelines:
    traces/1: &first {receivers: [otlp], processors: [filter/1], exporters: [otlp_grpc/1]}
    traces/2: &second {receivers: [otlp], processors: [filter/2], exporters: [otlp_grpc/2]}
    traces/3: &third {receivers: [otlp], processors: [filter/3], exporters: [otlp_grpc/3]}
    logs/1: *first
    logs/2: *second
    logs/3: *third
    metrics: {receivers: [otlp], exporters: [otlp_grpc/1]}
  telemetry:
    metrics:
      level: none
