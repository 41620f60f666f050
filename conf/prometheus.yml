# Scrape settings for Prometheus. Check them with `promtool check config prometheus.yml`.
global:
  scrape_interval: 30s

rule_files:
  - prometheus-alerts.yml

scrape_configs:
  - job_name: harvestry
    scheme: https
    # The file holds the core's metrics_secret. An administrator's API token goes under basic_auth instead.
    authorization:
      credentials_file: harvestry-metrics-secret
    #tls_config:
    #  ca_file: harvestry-authority.pem
    # Each core at its own address, and not the proxy in front of them.
    static_configs:
      - targets: ["core-1.example.org:8080", "core-2.example.org:8080"]
