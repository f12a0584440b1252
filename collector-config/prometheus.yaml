# Run Prometheus with --enable-feature=exemplar-storage, so that charts lead to traces.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: agentotel
    static_configs:
      - targets: ["processor:4318"]  # Each processor's --http address.
    # For a processor with TLS and a token:
    # scheme: https
    # authorization:
    #   credentials_file: /run/secrets/agentotel-token
