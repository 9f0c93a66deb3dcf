{{- $name := include "proofmark.name" . }}
{{- $seen := list }}
{{- range .Values.pools }}
{{- if has .name $seen }}
{{- fail (printf "two pools are named %s" .name) }}
{{- end }}
{{- $seen = append $seen .name }}
{{- $pool := mergeOverwrite (deepCopy $.Values.worker) . }}
{{- $self := list $ "worker" .name }}
{{- $deployment := printf "%s-worker-%s" $name .name }}
{{- /* Running out of memory kills every job in the pod, so all slots at their limits must fit. */}}
{{- $memory := add (mul $pool.slots $pool.memoryPerSlotMib) $pool.blobCacheMib 256 }}
{{- $tmp := mul $pool.slots $pool.tmpPerSlotMib }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $deployment }}
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  {{- if not $pool.autoscaling.enabled }}
  replicas: {{ $pool.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "proofmark.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "proofmark.selector" $self | nindent 8 }}
      annotations: {{ toJson $pool.podAnnotations }}
    spec:
      {{- include "proofmark.pod" (list $ $pool 10001) | nindent 6 }}
      terminationGracePeriodSeconds: {{ int $pool.drainSeconds }}
      containers:
        - name: worker
          {{- include "proofmark.container" $ | nindent 10 }}
          args: [worker]
          env:
            {{- include "proofmark.callerVariables" (list $ "worker-token") | nindent 12 }}
            - name: PROOFMARK_JOBS
              value: {{ join "," $pool.jobs }}
            - name: PROOFMARK_SLOTS
              value: "{{ int $pool.slots }}"
            - name: PROOFMARK_BLOB_CACHE_MIB
              value: "{{ int $pool.blobCacheMib }}"
            - name: PROOFMARK_HTTP
              value: "{{ $.Values.listenAddress }}:7412"
            - name: PROOFMARK_LOG_FORMAT
              value: {{ $.Values.logFormat }}
          ports:
            - {name: http, containerPort: 7412}
          {{- include "proofmark.probes" "HTTP" | nindent 10 }}
          resources:
            requests:
              cpu: {{ mul $pool.slots $pool.milliCpuPerSlot }}m
              memory: {{ $memory }}Mi
              ephemeral-storage: {{ $tmp }}Mi
            limits:
              memory: {{ $memory }}Mi
          volumeMounts: {{- include "proofmark.mounts" $ | nindent 12 }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: {{ $tmp }}Mi}
        {{- with $.Values.tls.secret }}
        {{- include "proofmark.authority" (list "tls" .) | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $deployment }}
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  maxUnavailable: {{ $pool.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "proofmark.selector" $self | nindent 6 }}
---
{{- if $pool.autoscaling.enabled }}
{{- if not (and $.Values.monitoring.serviceMonitor.enabled $.Values.monitoring.prometheusUrl) }}
{{- fail "autoscaling needs monitoring.serviceMonitor.enabled and monitoring.prometheusUrl" }}
{{- end }}
{{- if gt (int $pool.autoscaling.minReplicas) (int $pool.autoscaling.maxReplicas) }}
{{- fail (printf "pool %s has minReplicas above maxReplicas" .name) }}
{{- end }}
{{- /* The kinds that a worker serves without being asked. */}}
{{- $kinds := $pool.jobs }}
{{- if without $pool.jobs "similarity" }}
{{- $kinds = append $kinds "prepare" }}
{{- end }}
{{- if has "proof" $pool.jobs }}
{{- $kinds = append $kinds "class" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}-{{ .name }}
  labels: {{- include "proofmark.labels" $self | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ $deployment }}}
  minReplicaCount: {{ $pool.autoscaling.minReplicas }}
  maxReplicaCount: {{ $pool.autoscaling.maxReplicas }}
  advanced:
    # KEDA's own name for it could pass 63 characters.
    horizontalPodAutoscalerConfig: {name: {{ $deployment }}}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ trimSuffix "/" $.Values.monitoring.prometheusUrl | quote }}
        query: >-
          sum(max by (kind) (proofmark_jobs_pending{namespace="{{ $.Release.Namespace }}",
          service="{{ $name }}", kind=~"{{ join "|" $kinds }}"}))
        threshold: "{{ mul $pool.slots $pool.autoscaling.jobsPerSlot }}"
        # The gauge is absent while Redis is away, which must not read as an empty queue.
        ignoreNullValues: "false"
---
{{- end }}
{{- end }}
# Only for Prometheus to find the workers by.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-workers
  labels: {{- include "proofmark.labels" (list . "worker") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "proofmark.selector" (list . "worker") | nindent 4 }}
  ports:
    - {name: http, port: 7412, targetPort: http}
