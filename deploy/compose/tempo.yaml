server:
  http_listen_port: 3200

distributor:
  receivers:
    otlp:
      protocols:
        # The default, localhost, is out of other containers' reach.
        grpc: {endpoint: "0.0.0.0:4317"}

compactor:
  compaction:
    block_retention: 168h

storage:
  trace:
    backend: local
    local: {path: /var/tempo/blocks}
    wal: {path: /var/tempo/wal}

usage_report:
  reporting_enabled: false
