{{/* Short enough for "-worker-POOL" to follow within 63 characters. */}}
{{- define "proofmark.name" -}}
{{- $name := ternary .Release.Name (printf "%s-proofmark" .Release.Name) (contains "proofmark" .Release.Name) -}}
{{- $name | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "proofmark.host" -}}
{{ include "proofmark.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "proofmark.secret" -}}
{{ .Values.tokens.existingSecret | default (include "proofmark.name" .) }}
{{- end -}}

{{/* Takes the root, a component, and for workers perhaps a pool's name. */}}
{{- define "proofmark.selector" -}}
app.kubernetes.io/name: proofmark
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- if eq (len .) 3 }}
proofmark/pool: {{ last . | quote }}
{{- end }}
{{- end -}}

{{/* Takes the same. */}}
{{- define "proofmark.labels" -}}
{{- $root := first . -}}
{{ include "proofmark.selector" . }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ $root.Chart.Name }}-{{ $root.Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* What every pod has. Takes the root, the component's values, and its user. */}}
{{- define "proofmark.pod" -}}
{{- $root := first . -}}
automountServiceAccountToken: false
{{- /* They would be variables such as PROOFMARK_REDIS_PORT, among proofmark's own. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  seccompProfile: {type: RuntimeDefault}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (index . 1) "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "proofmark.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{- define "proofmark.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "proofmark.confined" . }}
{{- end -}}

{{/* Takes the scheme. */}}
{{- define "proofmark.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ . }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ . }}}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http, scheme: {{ . }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end -}}

{{/* Takes a variable, a Secret and a key. */}}
{{- define "proofmark.secretVariable" -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ last . | quote }}}
{{- end -}}

{{/* The variables with which to call the coordinator. Takes the root and the token's key. */}}
{{- define "proofmark.callerVariables" -}}
{{- $root := first . -}}
- name: PROOFMARK_COORDINATOR
  value: {{ if $root.Values.tls.secret }}https{{ else }}http{{ end }}://{{ include "proofmark.host" $root }}:7410
{{ include "proofmark.secretVariable" (list "PROOFMARK_TOKEN" (include "proofmark.secret" $root) (last .)) }}
{{- if $root.Values.tls.secret }}
- name: PROOFMARK_TLS_CA
  value: /etc/proofmark/tls/ca.crt
{{- end }}
{{- end -}}

{{- define "proofmark.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if .Values.tls.secret }}
- {name: tls, mountPath: /etc/proofmark/tls, readOnly: true}
{{- end }}
{{- end -}}

{{/* A volume with a Secret's authority, and not its key. Takes the volume's name and the Secret. */}}
{{- define "proofmark.authority" -}}
- name: {{ first . }}
  secret:
    secretName: {{ last . | quote }}
    items: [{key: ca.crt, path: ca.crt}]
{{- end -}}
