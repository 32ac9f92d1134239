"""Every way out for a snapshot: /metrics, Alertmanager, the web, the terminal and JSON."""
