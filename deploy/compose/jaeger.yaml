# Jaeger keeps traces in memory, and passes a copy of each span to Tempo.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "0.0.0.0:4317"}
      http: {endpoint: "0.0.0.0:4318"}

exporters:
  jaeger_storage_exporter:
    trace_storage: memory
  otlp/tempo:
    endpoint: tempo:4317
    tls: {insecure: true}

extensions:
  jaeger_storage:
    backends:
      memory:
        memory: {max_traces: 100000}
  jaeger_query:
    storage: {traces: memory}
    http: {endpoint: "0.0.0.0:16686"}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter, otlp/tempo]
