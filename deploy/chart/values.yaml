image:
  # Build deploy/Dockerfile, and push it to where the nodes can pull it.
  repository: proofmark
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# text or json.
logFormat: json
# "[::]" where pods have IPv6 addresses.
listenAddress: 0.0.0.0

tokens:
  # A Secret with the keys `token`, `worker-token`, `course-NAME` for each course, and
  # `redis-password` for the bundled Redis. Without one, the chart makes them up and keeps them.
  existingSecret: ""
  # Each gets a token that sees only its own batches.
  courses: []

tls:
  # A Secret with tls.crt, tls.key and ca.crt for NAME.NAMESPACE.svc. Turns TLS on for gRPC and HTTP.
  secret: ""

coordinator:
  replicas: 2
  # Any other flags, such as {keep-days: 30, rate: 20}.
  settings: {}
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  # For uploads and reports.
  tmpMib: 4096
  service:
    type: ClusterIP
    annotations: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# A Deployment for each. A pool takes any key of `worker`, for example
#   - {name: fast, jobs: [test, similarity]}
#   - {name: deep, jobs: [check, proof], slots: 8}
pools:
  - name: all

worker:
  jobs: [test, check, proof, similarity]
  replicas: 2
  # The pod's CPU, memory and disk follow from the slots.
  slots: 2
  milliCpuPerSlot: 1000
  # Enough for an assignment with the default limits.memory_mib. Above that, 3 times it plus 256.
  memoryPerSlotMib: 1024
  tmpPerSlotMib: 1024
  blobCacheMib: 256
  # How long a stopped worker may take over the jobs that it holds.
  drainSeconds: 600
  # How many a drain of nodes may stop at once.
  maxUnavailable: 25%
  # With KEDA, in place of `replicas`. Needs monitoring.serviceMonitor and monitoring.prometheusUrl.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 20
    # Queued and running jobs for which one slot is wanted.
    jobsPerSlot: 10
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

redis:
  external:
    # redis://HOST:PORT or rediss://HOST:PORT, in place of the bundled Redis.
    url: ""
    # A Secret with the key `redis-password`.
    passwordSecret: ""
  # Bundled: a Secret with tls.crt, tls.key and ca.crt for NAME-redis.NAMESPACE.svc, which turns TLS on.
  # External: one with ca.crt, unless a public authority signed its certificate.
  tlsSecret: ""
  image: redis:7.2
  # Where new batches are refused. The pod gets twice this, for accepted ones and for rewriting its log.
  maxMemoryMib: 2048
  milliCpu: 500
  # Kubernetes lets no upgrade change these two.
  storage: 20Gi
  storageClass: ""
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Each list holds the peers of a NetworkPolicy. An empty one admits nobody.
networkPolicy:
  enabled: true
  # May reach the coordinator's two ports: an ingress controller, a MOOC platform, outside workers.
  clients: []
  # May reach the HTTP ports, for /metrics.
  monitoring:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
  # Where redis.external.url leads.
  externalRedis: []

monitoring:
  # For KEDA.
  prometheusUrl: ""
  # These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
  serviceMonitor:
    enabled: false
    interval: 15s
    labels: {}
  rules:
    enabled: false
    # Where those on call read docs/runbook.md.
    runbook: docs/runbook.md
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}
