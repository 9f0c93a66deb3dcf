{{- $name := include "proofmark.name" . }}
{{- $values := .Values.monitoring }}
{{- $labels := include "proofmark.labels" (list . "monitoring") | fromYaml }}
{{- if $values.serviceMonitor.enabled }}
{{- range list "coordinator" "worker" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{ merge dict $values.serviceMonitor.labels $labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "proofmark.selector" (list $ .) | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ $values.serviceMonitor.interval }}
      # The name by which the alerts know it.
      relabelings:
        - {action: replace, targetLabel: job, replacement: proofmark-{{ . }}}
      {{- if and $.Values.tls.secret (eq . "coordinator") }}
      scheme: https
      tlsConfig:
        serverName: {{ include "proofmark.host" $ }}
        ca:
          secret: {name: {{ quote $.Values.tls.secret }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- end }}
{{- if $values.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ merge dict $values.rules.labels $labels | toJson }}
spec:
  {{- /* Every selector begins with its job. The rules of a release watch its own namespace. */}}
  {{- .Files.Get "files/alerts.yaml"
    | replace "{job=" (printf "{namespace=%q, job=" .Release.Namespace)
    | replace "docs/runbook.md#" (printf "%s#" $values.rules.runbook)
    | nindent 2 }}
{{- end }}
{{- if $values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboards
  labels: {{ merge dict $values.dashboards.labels $labels | toJson }}
data: {{- (.Files.Glob "files/grafana/*.json").AsConfig | nindent 2 }}
{{- end }}
