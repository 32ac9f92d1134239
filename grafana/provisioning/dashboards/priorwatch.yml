# Written by `make generate`. Change the code in generate/, not this file.
apiVersion: 1
providers:
  - name: priorwatch
    folder: priorwatch
    type: file
    options:
      path: /etc/grafana/dashboards
