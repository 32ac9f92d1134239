# A Secret, because a config may hold a URL with a password in it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "priorwatch.metadata" . | nindent 2 }}
data:
  priorwatch.yaml: {{ include "priorwatch.config" . | b64enc }}
