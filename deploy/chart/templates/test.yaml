apiVersion: v1
kind: Pod
metadata:
  name: {{ include "proofmark.name" . }}-test
  labels: {{- include "proofmark.labels" (list . "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
    # It stays until the next test, for its log.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "proofmark.pod" (list . (pick .Values.coordinator "nodeSelector" "tolerations") 10001) | nindent 2 }}
  restartPolicy: Never
  activeDeadlineSeconds: 900
  containers:
    - name: test
      {{- include "proofmark.container" . | nindent 6 }}
      command: [check-demo, /usr/share/proofmark/demo]
      env: {{- include "proofmark.callerVariables" (list . "token") | nindent 8 }}
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 256Mi}
      volumeMounts: {{- include "proofmark.mounts" . | nindent 8 }}
  volumes:
    - name: tmp
      emptyDir: {sizeLimit: 64Mi}
    {{- with .Values.tls.secret }}
    {{- include "proofmark.authority" (list "tls" .) | nindent 4 }}
    {{- end }}
