{{- $name := include "proofmark.name" . }}
{{- $secret := include "proofmark.secret" . }}
{{- $self := list . "coordinator" }}
{{- $values := .Values.coordinator }}
{{- $redis := .Values.redis }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "proofmark.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "proofmark.selector" $self | nindent 8 }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- include "proofmark.pod" (list . $values 10001) | nindent 6 }}
      terminationGracePeriodSeconds: 75
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "proofmark.selector" $self | nindent 14 }}
      containers:
        - name: coordinator
          {{- include "proofmark.container" . | nindent 10 }}
          args:
            - coordinator
            {{- range $flag, $value := $values.settings }}
            {{- /* As JSON, a million is not written 1e+06. */}}
            - {{ printf "--%s=%s" $flag (toJson $value | trimAll "\"") | quote }}
            {{- end }}
          env:
            - name: PROOFMARK_LISTEN
              value: "{{ .Values.listenAddress }}:7410"
            - name: PROOFMARK_HTTP
              value: "{{ .Values.listenAddress }}:7411"
            - name: PROOFMARK_LOG_FORMAT
              value: {{ .Values.logFormat }}
            {{- /* The operators' token, and with it what `kubectl exec` needs to run a client. */}}
            {{- include "proofmark.callerVariables" (list . "token") | nindent 12 }}
            {{- include "proofmark.secretVariable" (list "PROOFMARK_WORKER_TOKEN" $secret "worker-token") | nindent 12 }}
            {{- $courses := list }}
            {{- range $number, $course := .Values.tokens.courses }}
            {{- include "proofmark.secretVariable" (list (printf "COURSE_%d" $number) $secret (printf "course-%s" $course)) | nindent 12 }}
            {{- $courses = append $courses (printf "%s=$(COURSE_%d)" $course $number) }}
            {{- end }}
            {{- with $courses }}
            - name: PROOFMARK_COURSE_TOKENS
              value: {{ join "," . | quote }}
            {{- end }}
            {{- if .Values.tls.secret }}
            - name: PROOFMARK_TLS_CERT
              value: /etc/proofmark/tls/tls.crt
            - name: PROOFMARK_TLS_KEY
              value: /etc/proofmark/tls/tls.key
            {{- end }}
            {{- $bundled := printf "%s://%s-redis.%s.svc:6379" (ternary "redis" "rediss" (empty $redis.tlsSecret)) $name .Release.Namespace }}
            - name: PROOFMARK_REDIS
              value: {{ $redis.external.url | default $bundled | quote }}
            {{- with ternary $secret $redis.external.passwordSecret (empty $redis.external.url) }}
            {{- include "proofmark.secretVariable" (list "PROOFMARK_REDIS_PASSWORD" . "redis-password") | nindent 12 }}
            {{- end }}
            {{- if $redis.tlsSecret }}
            - name: PROOFMARK_REDIS_CA
              value: /etc/proofmark/redis/ca.crt
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7410}
            - {name: http, containerPort: 7411}
          {{- include "proofmark.probes" (ternary "HTTP" "HTTPS" (empty .Values.tls.secret)) | nindent 10 }}
          lifecycle:
            # Calls keep arriving until every node has taken the pod out of the Service.
            preStop:
              exec: {command: [sleep, "5"]}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            {{- include "proofmark.mounts" . | nindent 12 }}
            {{- if $redis.tlsSecret }}
            - {name: redis-tls, mountPath: /etc/proofmark/redis, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: {{ int $values.tmpMib }}Mi}
        {{- with .Values.tls.secret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $redis.tlsSecret }}
        {{- include "proofmark.authority" (list "redis-tls" .) | nindent 8 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
  annotations: {{ toJson $values.service.annotations }}
spec:
  type: {{ $values.service.type }}
  selector: {{- include "proofmark.selector" $self | nindent 4 }}
  ports:
    - {name: grpc, port: 7410, targetPort: grpc}
    - {name: http, port: 7411, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  maxUnavailable: 1
  # While Redis is away none is ready, which must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "proofmark.selector" $self | nindent 6 }}
