apiVersion: v1
kind: Service
metadata:
  {{- include "priorwatch.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "priorwatch.selector" . | nindent 4 }}
  ports:
    - {name: web, port: 10763, targetPort: web}
