{{- if not .Values.redis.external.url }}
{{- $name := printf "%s-redis" (include "proofmark.name" .) }}
{{- $self := list . "redis" }}
{{- $values := .Values.redis }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "proofmark.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "proofmark.selector" $self | nindent 8 }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- include "proofmark.pod" (list . $values 999) | nindent 6 }}
      containers:
        - name: redis
          image: {{ quote $values.image }}
          {{- include "proofmark.confined" . | nindent 10 }}
          command: [redis-server]
          args: [
            --bind, $(POD_IP),
            --requirepass, $(REDISCLI_AUTH),
            --dir, /data,
            --appendonly, "yes",
            --appendfsync, always, --auto-aof-rewrite-min-size, 1gb,
            --save, "",
            --maxmemory, {{ int $values.maxMemoryMib }}mb,
            --maxmemory-policy, noeviction,
            {{- if $values.tlsSecret }}
            --port, "0",
            --tls-port, "6379",
            --tls-cert-file, /etc/proofmark/redis/tls.crt,
            --tls-key-file, /etc/proofmark/redis/tls.key,
            --tls-auth-clients, "no",
            {{- end }}
          ]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- include "proofmark.secretVariable" (list "REDISCLI_AUTH" (include "proofmark.secret" .) "redis-password") | nindent 12 }}
            # For the probes, and for an operator.
            - name: REDIS_CLI
              value: redis-cli -h $(POD_IP){{ if $values.tlsSecret }} --tls --cacert /etc/proofmark/redis/ca.crt{{ end }}
          ports:
            - {name: redis, containerPort: 6379}
          # Reading a large log takes minutes, and must not be cut short.
          livenessProbe:
            exec: {command: [sh, -c, "$REDIS_CLI ping | grep -qE 'PONG|LOADING|BUSY'"]}
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            exec: {command: [sh, -c, "$REDIS_CLI ping | grep -qx PONG"]}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: {{ int $values.milliCpu }}m
              memory: {{ mul 2 $values.maxMemoryMib }}Mi
            limits:
              memory: {{ mul 2 $values.maxMemoryMib }}Mi
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if $values.tlsSecret }}
            - {name: tls, mountPath: /etc/proofmark/redis, readOnly: true}
            {{- end }}
      {{- with $values.tlsSecret }}
      volumes:
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
      {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $values.storage }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  selector: {{- include "proofmark.selector" $self | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- end }}
