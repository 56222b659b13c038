# Somewhere to look at traces, for one person on one machine: nothing asks for a
# password, so every port is on loopback only. kinspan itself runs on the host.
name: kinspan

services:
  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config, /etc/jaeger/jaeger.yaml]
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
      - 127.0.0.1:16686:16686
    volumes:
      - ./jaeger.yaml:/etc/jaeger/jaeger.yaml:ro
    depends_on: [tempo]

  tempo:
    image: grafana/tempo:2.8.2
    command: [-config.file=/etc/tempo.yaml]
    volumes:
      - ./tempo.yaml:/etc/tempo.yaml:ro
      - tempo:/var/tempo

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      # For Explore, which opens a trace. Grafana deprecates this, so the login form stays.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/kinspan.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/kinspan.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/kinspan.yaml:ro
      - ../grafana:/etc/grafana/dashboards:ro
    depends_on: [tempo]

volumes:
  tempo:
