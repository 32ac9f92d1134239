{{- $web := .Values.web }}
{{- $secrets := concat .Values.mountSecrets (list $web.tlsSecret $web.bearerSecret $web.basicSecret) | compact | uniq }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $web.tlsSecret) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "priorwatch.metadata" . | nindent 2 }}
spec:
  # One process owns the state folder, so the old pod must end before the new one starts.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "priorwatch.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "priorwatch.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "priorwatch.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10763
        runAsGroup: 10763
        fsGroup: 10763
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: priorwatch
          image: "{{ required "image.repository is required; build deploy/Dockerfile and push it" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --config, /etc/priorwatch/priorwatch.yaml, --log-format, json]
          {{- with $web.basicSecret }}
          env:
            - name: PRIORWATCH_WEB_USERNAME
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: username}
          {{- end }}
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: web, containerPort: 10763}
          # A first load may take long, so only readiness waits for it.
          startupProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/priorwatch, readOnly: true}
            - {name: state, mountPath: /var/lib/priorwatch}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $name := $secrets }}
            - {name: secret-{{ $index }}, mountPath: /etc/priorwatch-secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          secret: {secretName: {{ include "priorwatch.name" . }}}
        - name: state
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "priorwatch.name" .) | quote }}
        - name: tmp
          emptyDir: {}
        {{- range $index, $name := $secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $name }}}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
