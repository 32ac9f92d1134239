image:
  # Required: build deploy/Dockerfile and push it to your own registry.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: the text of priorwatch's config, as in --set-file config=priorwatch.yaml.
# The chart sets listen, state_dir and web itself.
config: ""

# Existing Secrets whose keys become environment variables, for ${NAME} in the config.
envFromSecrets: []
# Existing Secrets that are mounted at /etc/priorwatch-secrets/NAME/KEY, for the settings that end in _file.
mountSecrets: []

web:
  # An existing Secret with tls.crt, tls.key and ca.crt. The certificate must name SERVICE.NAMESPACE.svc.
  tlsSecret: ""
  # At most one of these: an existing Secret with the key token, or with the keys username and password.
  bearerSecret: ""
  basicSecret: ""
  enableReload: false

persistence:
  size: 10Gi
  storageClass: ""
  existingClaim: ""

# For the files that the config's sources name.
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 100m, memory: 512Mi}
  limits: {memory: 2Gi}
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
# The rules and dashboards cover every release, so enable them in one only.
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for the dashboard sidecar of Grafana's chart.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
