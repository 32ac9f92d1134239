{{/* Always contains "priorwatch": it is the job's name too, and the rules find the daemon by that. */}}
{{- define "priorwatch.name" -}}
{{- if contains "priorwatch" .Release.Name }}{{ .Release.Name }}
{{- else }}{{ .Release.Name | trunc 52 | trimSuffix "-" }}-priorwatch
{{- end }}
{{- end }}

{{- define "priorwatch.selector" -}}
app.kubernetes.io/name: priorwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "priorwatch.metadata" -}}
name: {{ include "priorwatch.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "priorwatch.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The user's text is kept as it is: Helm's YAML would turn a class named no into false. */}}
{{- define "priorwatch.config" -}}
{{- $config := required "config is required; pass --set-file config=priorwatch.yaml" .Values.config }}
{{- range list "listen" "state_dir" "web" }}
{{- if hasKey (fromYaml $config) . }}{{ fail (printf "config sets %s, which the chart sets itself; remove it" .) }}{{ end }}
{{- end }}
{{- if and .Values.web.bearerSecret .Values.web.basicSecret }}
{{- fail "web.bearerSecret and web.basicSecret are both set; keep one" }}
{{- end }}
{{- $config }}
listen: 0.0.0.0:10763
state_dir: /var/lib/priorwatch
web:
  enable_reload: {{ .Values.web.enableReload }}
  {{- with .Values.web.tlsSecret }}
  cert_file: /etc/priorwatch-secrets/{{ . }}/tls.crt
  key_file: /etc/priorwatch-secrets/{{ . }}/tls.key
  {{- end }}
  {{- with .Values.web.bearerSecret }}
  bearer_token_file: /etc/priorwatch-secrets/{{ . }}/token
  {{- end }}
  {{- with .Values.web.basicSecret }}
  username: ${PRIORWATCH_WEB_USERNAME}
  password_file: /etc/priorwatch-secrets/{{ . }}/password
  {{- end }}
{{- end }}
