# Prometheus must scrape coordinators as the job `proofmark-coordinator`, and workers as `proofmark-worker`.
# Every selector begins with its job, which is where the Helm chart adds the namespace.
groups:
  - name: proofmark
    rules:
      - alert: ProofmarkCoordinatorsDown
        expr: absent(up{job="proofmark-coordinator"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No coordinator answers, so nothing is graded.
          runbook: docs/runbook.md#proofmarkcoordinatorsdown

      - alert: ProofmarkRedisDown
        expr: max by (namespace) (proofmark_redis_up{job="proofmark-coordinator"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No coordinator reaches Redis, so nothing is graded.
          runbook: docs/runbook.md#proofmarkredisdown

      - alert: ProofmarkRedisNearlyFull
        expr: >-
          max by (namespace) (proofmark_redis_memory_bytes{job="proofmark-coordinator"})
          / (max by (namespace) (proofmark_redis_max_memory_bytes{job="proofmark-coordinator"}) > 0)
          > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of the memory at which new batches are refused.
          runbook: docs/runbook.md#proofmarkredisnearlyfull

      - alert: ProofmarkRedisNotDurable
        expr: >-
          max by (namespace) (proofmark_redis_durable{job="proofmark-coordinator"}) == 0
          and max by (namespace) (proofmark_redis_up{job="proofmark-coordinator"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A crash of Redis can lose accepted batches.
          runbook: docs/runbook.md#proofmarkredisnotdurable

      # Longer than the wait after which a batch moves to another toolchain by itself.
      - alert: ProofmarkBatchStuck
        expr: max by (namespace) (proofmark_batches_stuck{job="proofmark-coordinator"}) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Batches with jobs that no worker can take: {{ $value }}."
          runbook: docs/runbook.md#proofmarkbatchstuck

      - alert: ProofmarkNoProgress
        expr: >-
          sum by (namespace) (proofmark_jobs_pending{job="proofmark-coordinator"}) > 0
          unless sum by (namespace) (rate(proofmark_jobs_finished_total{job="proofmark-coordinator"}[5m])) > 0
          unless max by (namespace) (proofmark_batches_stuck{job="proofmark-coordinator"}) > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: There are jobs and workers for them, but none has finished for 20 minutes.
          runbook: docs/runbook.md#proofmarknoprogress

      - alert: ProofmarkNotDoneByMorning
        expr: max by (namespace) (proofmark_eta_seconds{job="proofmark-coordinator"}) > 8 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The running batches need another {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#proofmarknotdonebymorning

      - alert: ProofmarkInternalErrors
        expr: >-
          sum by (namespace, kind) (
            increase(proofmark_jobs_finished_total{job="proofmark-coordinator", outcome="internal_error"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} job used up its attempts within the last hour.
          runbook: docs/runbook.md#proofmarkinternalerrors

      - alert: ProofmarkJobsFailing
        expr: >-
          sum by (namespace) (rate(proofmark_job_failures_total{job="proofmark-coordinator"}[10m]))
          > 0.05 * sum by (namespace) (
            rate(proofmark_jobs_finished_total{job="proofmark-coordinator", outcome="ran"}[10m])
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one attempt fails for every 20 that succeed.
          runbook: docs/runbook.md#proofmarkjobsfailing

      # One lost worker is over before this fires, however many jobs it held.
      - alert: ProofmarkLeasesExpiring
        expr: sum by (namespace) (rate(proofmark_lease_expiries_total{job="proofmark-coordinator"}[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Workers keep being lost with their jobs.
          runbook: docs/runbook.md#proofmarkleasesexpiring

      - alert: ProofmarkWorkerDiskFull
        expr: proofmark_worker_disk_full{job="proofmark-worker"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The worker at {{ $labels.instance }} takes no jobs, as its temporary folder is full.
          runbook: docs/runbook.md#proofmarkworkerdiskfull

      - alert: ProofmarkWorkersCutOff
        expr: >-
          count by (namespace) (proofmark_worker_connected{job="proofmark-worker"} == 0)
          and max by (namespace) (proofmark_redis_up{job="proofmark-coordinator"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Workers that cannot reach a coordinator, though one is serving: {{ $value }}."
          runbook: docs/runbook.md#proofmarkworkerscutoff

      - alert: ProofmarkMixedToolchains
        expr: max by (namespace) (proofmark_toolchains{job="proofmark-coordinator"}) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The workers have {{ $value }} toolchains, and a batch can use only one.
          runbook: docs/runbook.md#proofmarkmixedtoolchains

      - alert: ProofmarkBatchStartedOver
        expr: sum by (namespace) (increase(proofmark_batch_restarts_total{job="proofmark-coordinator"}[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A batch started over on another toolchain within the last hour.
          runbook: docs/runbook.md#proofmarkbatchstartedover

      - alert: ProofmarkRequestsRefused
        expr: >-
          sum by (namespace, reason) (rate(proofmark_requests_refused_total{job="proofmark-coordinator"}[5m]))
          > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls keep being refused for their {{ $labels.reason }}.
          runbook: docs/runbook.md#proofmarkrequestsrefused
