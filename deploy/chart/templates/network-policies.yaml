{{/* Takes the root and a component. */}}
{{- define "proofmark.peer" -}}
- podSelector:
    matchLabels: {{- include "proofmark.selector" . | nindent 6 }}
{{- end -}}

{{/* Takes the same. A direction for which no rule follows is closed. */}}
{{- define "proofmark.policy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "proofmark.name" (first .) }}-{{ last . }}
  labels: {{- include "proofmark.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "proofmark.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- end -}}

{{/* Takes "from" or "to", peers and ports. Kubernetes would read no peers as everybody. */}}
{{- define "proofmark.rule" -}}
{{- if index . 1 -}}
- {{ first . }}: {{ toJson (index . 1) }}
  ports: {{ last . }}
{{- end -}}
{{- end -}}

{{- if .Values.networkPolicy.enabled }}
{{- $peers := .Values.networkPolicy }}
{{- $dns := include "proofmark.rule" (list "to" $peers.dns "[{port: 53, protocol: UDP}, {port: 53}]") }}
{{- $coordinator := include "proofmark.peer" (list . "coordinator") }}
{{- $external := .Values.redis.external.url }}
{{- if and $external (not $peers.externalRedis) }}
{{- fail "networkPolicy.externalRedis must say where redis.external.url leads" }}
{{- end }}
{{ include "proofmark.policy" (list . "coordinator") }}
  ingress:
    - from:
        {{- include "proofmark.peer" (list . "worker") | nindent 8 }}
        {{- include "proofmark.peer" (list . "test") | nindent 8 }}
        {{- $coordinator | nindent 8 }}
      ports: [{port: 7410}]
    {{- include "proofmark.rule" (list "from" $peers.clients "[{port: 7410}, {port: 7411}]") | nindent 4 }}
    {{- include "proofmark.rule" (list "from" $peers.monitoring "[{port: 7411}]") | nindent 4 }}
  egress:
    {{- $dns | nindent 4 }}
    # For a client that is run with `kubectl exec`.
    - to: {{- $coordinator | nindent 8 }}
      ports: [{port: 7410}]
    {{- if $external }}
    {{- $port := regexFind ":[0-9]+$" (urlParse $external).host | trimPrefix ":" | default "6379" }}
    {{- include "proofmark.rule" (list "to" $peers.externalRedis (printf "[{port: %s}]" $port)) | nindent 4 }}
    {{- else }}
    - to: {{- include "proofmark.peer" (list . "redis") | nindent 8 }}
      ports: [{port: 6379}]
---
{{ include "proofmark.policy" (list . "redis") }}
  ingress:
    - from: {{- $coordinator | nindent 8 }}
      ports: [{port: 6379}]
    {{- end }}
{{- range list "worker" "test" }}
---
{{ include "proofmark.policy" (list $ .) }}
  {{- if and (eq . "worker") $peers.monitoring }}
  ingress: {{- include "proofmark.rule" (list "from" $peers.monitoring "[{port: 7412}]") | nindent 4 }}
  {{- end }}
  egress:
    {{- $dns | nindent 4 }}
    - to: {{- $coordinator | nindent 8 }}
      ports: [{port: 7410}]
{{- end }}
{{- end }}
