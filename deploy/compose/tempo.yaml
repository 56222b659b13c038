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
    wal:
      path: /var/tempo/wal
      # With the default of 2m, a search by time can miss spans that waited in a spool, or ran long.
      ingestion_time_range_slack: 24h

usage_report:
  reporting_enabled: false
