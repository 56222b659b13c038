apiVersion: 1
providers:
  - name: kinspan
    type: file
    options:
      path: /etc/grafana/dashboards
