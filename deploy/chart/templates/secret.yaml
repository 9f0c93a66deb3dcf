{{- if not .Values.tokens.existingSecret }}
{{- $name := include "proofmark.secret" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $keys := list "token" "worker-token" "redis-password" }}
{{- range .Values.tokens.courses }}
{{- $keys = append $keys (printf "course-%s" .) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "proofmark.labels" (list . "coordinator") | nindent 4 }}
data:
  {{- range $keys }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
