apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kinspan.metadata" . | nindent 2 }}
data:
  kinspan.yaml: |
    {{- include "kinspan.config" . | nindent 4 }}
