"""Makes the dashboards, the Prometheus rules and the served runbook from the catalogue. Run `make generate`."""
