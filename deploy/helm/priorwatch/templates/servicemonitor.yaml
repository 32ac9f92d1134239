{{- if .Values.serviceMonitor.enabled }}
{{- $host := printf "%s.%s.svc" (include "priorwatch.name" .) .Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "priorwatch.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "priorwatch.selector" . | nindent 6 }}
  endpoints:
    - port: web
      interval: {{ .Values.serviceMonitor.interval }}
      # A new pod must continue the same series, and so the same alerts.
      relabelings:
        - {action: replace, targetLabel: instance, replacement: {{ quote $host }}}
        - {action: labeldrop, regex: pod|container|endpoint|service}
      {{- with .Values.web.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ quote $host }}
        ca:
          secret: {name: {{ quote . }}, key: ca.crt}
      {{- end }}
      {{- with .Values.web.bearerSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
      {{- with .Values.web.basicSecret }}
      basicAuth:
        username: {name: {{ quote . }}, key: username}
        password: {name: {{ quote . }}, key: password}
      {{- end }}
{{- end }}
