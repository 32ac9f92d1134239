# The Compose stack uses this as it is. Elsewhere, copy the job and rules.yml into your own config.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules find the daemon by a job name that contains "priorwatch".
  - job_name: priorwatch
    static_configs:
      - targets: [priorwatch:10763]
    # With TLS and a token under `web` in priorwatch's config:
    # scheme: https
    # tls_config: {ca_file: /etc/prometheus/priorwatch-ca.pem}
    # authorization: {credentials_file: /etc/prometheus/priorwatch-token}
