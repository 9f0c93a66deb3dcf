# promtool test rules dashboards/alerts.test.yaml
#
# A sample a minute. Where a test has several namespaces, only those that it expects may fire.
rule_files: [alerts.yaml]
tests:
  - name: one coordinator is enough
    interval: 1m
    input_series:
      - series: up{job="proofmark-coordinator", instance="1"}
        values: 0x30
      - series: up{job="proofmark-coordinator", instance="2"}
        values: 1x9 0x9 1x9
    alert_rule_test:
      - {alertname: ProofmarkCoordinatorsDown, eval_time: 9m, exp_alerts: []}
      - {alertname: ProofmarkCoordinatorsDown, eval_time: 14m, exp_alerts: []}
      - {alertname: ProofmarkCoordinatorsDown, eval_time: 21m, exp_alerts: []}
      - alertname: ProofmarkCoordinatorsDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No coordinator answers, so nothing is graded.
              runbook: docs/runbook.md#proofmarkcoordinatorsdown

  - name: coordinators that have vanished are down
    interval: 1m
    input_series:
      - series: up{job="proofmark-coordinator", instance="1"}
        values: 1x9 stale
    alert_rule_test:
      - {alertname: ProofmarkCoordinatorsDown, eval_time: 9m, exp_alerts: []}
      - alertname: ProofmarkCoordinatorsDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No coordinator answers, so nothing is graded.
              runbook: docs/runbook.md#proofmarkcoordinatorsdown

  - name: Redis is down if no coordinator reaches it
    interval: 1m
    input_series:
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="a", instance="1"}
        values: 1x4 0x9 1x9
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="b", instance="1"}
        values: 0x30
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="b", instance="2"}
        values: 1x30
    alert_rule_test:
      - {alertname: ProofmarkRedisDown, eval_time: 7m, exp_alerts: []}
      - {alertname: ProofmarkRedisDown, eval_time: 16m, exp_alerts: []}
      - alertname: ProofmarkRedisDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations:
              summary: No coordinator reaches Redis, so nothing is graded.
              runbook: docs/runbook.md#proofmarkredisdown

  - name: a Redis without a limit is never full
    interval: 1m
    input_series:
      - series: proofmark_redis_memory_bytes{job="proofmark-coordinator", namespace="a"}
        values: 790x9 850x20
      - series: proofmark_redis_max_memory_bytes{job="proofmark-coordinator", namespace="a"}
        values: 1000x30
      - series: proofmark_redis_memory_bytes{job="proofmark-coordinator", namespace="b"}
        values: 850x30
      - series: proofmark_redis_max_memory_bytes{job="proofmark-coordinator", namespace="b"}
        values: 0x30
    alert_rule_test:
      - {alertname: ProofmarkRedisNearlyFull, eval_time: 9m, exp_alerts: []}
      - {alertname: ProofmarkRedisNearlyFull, eval_time: 14m, exp_alerts: []}
      - alertname: ProofmarkRedisNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: Redis uses 85% of the memory at which new batches are refused.
              runbook: docs/runbook.md#proofmarkredisnearlyfull

  - name: only a Redis that answers is called not durable
    interval: 1m
    input_series:
      - series: proofmark_redis_durable{job="proofmark-coordinator", namespace="a"}
        values: 0x30
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="a"}
        values: 1x30
      - series: proofmark_redis_durable{job="proofmark-coordinator", namespace="b"}
        values: 0x30
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="b"}
        values: 0x30
      - series: proofmark_redis_durable{job="proofmark-coordinator", namespace="c"}
        values: 1x30
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="c"}
        values: 1x30
    alert_rule_test:
      - {alertname: ProofmarkRedisNotDurable, eval_time: 9m, exp_alerts: []}
      - alertname: ProofmarkRedisNotDurable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: A crash of Redis can lose accepted batches.
              runbook: docs/runbook.md#proofmarkredisnotdurable

  - name: a stuck batch counts once, and the wait for a toolchain does not
    interval: 1m
    input_series:
      - series: proofmark_batches_stuck{job="proofmark-coordinator", namespace="a", instance="1"}
        values: 2x30
      - series: proofmark_batches_stuck{job="proofmark-coordinator", namespace="a", instance="2"}
        values: 2x30
      - series: proofmark_batches_stuck{job="proofmark-coordinator", namespace="b"}
        values: 1x11 0x20
    alert_rule_test:
      - {alertname: ProofmarkBatchStuck, eval_time: 11m, exp_alerts: []}
      - alertname: ProofmarkBatchStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations:
              summary: "Batches with jobs that no worker can take: 2."
              runbook: docs/runbook.md#proofmarkbatchstuck

  - name: a stall is not a slow, an idle or a stuck cluster
    interval: 1m
    input_series:
      - series: proofmark_jobs_pending{job="proofmark-coordinator", namespace="a"}
        values: 5x40
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="a"}
        values: 7x40
      - series: proofmark_batches_stuck{job="proofmark-coordinator", namespace="a"}
        values: 0x40
      - series: proofmark_jobs_pending{job="proofmark-coordinator", namespace="slow"}
        values: 5x40
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="slow"}
        values: 0x14 1x14 2x14
      - series: proofmark_jobs_pending{job="proofmark-coordinator", namespace="idle"}
        values: 0x40
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="idle"}
        values: 7x40
      - series: proofmark_jobs_pending{job="proofmark-coordinator", namespace="stuck"}
        values: 5x40
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="stuck"}
        values: 7x40
      - series: proofmark_batches_stuck{job="proofmark-coordinator", namespace="stuck"}
        values: 1x40
    alert_rule_test:
      - {alertname: ProofmarkNoProgress, eval_time: 19m, exp_alerts: []}
      - alertname: ProofmarkNoProgress
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations:
              summary: There are jobs and workers for them, but none has finished for 20 minutes.
              runbook: docs/runbook.md#proofmarknoprogress

  - name: an estimate that falls as workers arrive is not late
    interval: 1m
    input_series:
      - series: proofmark_eta_seconds{job="proofmark-coordinator", namespace="a"}
        values: 32400x40
      - series: proofmark_eta_seconds{job="proofmark-coordinator", namespace="b"}
        values: 90000x19 25000x20
    alert_rule_test:
      - {alertname: ProofmarkNotDoneByMorning, eval_time: 29m, exp_alerts: []}
      - alertname: ProofmarkNotDoneByMorning
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: The running batches need another 9h 0m 0s.
              runbook: docs/runbook.md#proofmarknotdonebymorning

  - name: one internal error is told for an hour
    interval: 1m
    input_series:
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", kind="proof", outcome="internal_error"}
        values: 0x9 1x80
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", kind="test", outcome="ran"}
        values: 0+10x90
    alert_rule_test:
      - {alertname: ProofmarkInternalErrors, eval_time: 9m, exp_alerts: []}
      - {alertname: ProofmarkInternalErrors, eval_time: 75m, exp_alerts: []}
      - alertname: ProofmarkInternalErrors
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, kind: proof}
            exp_annotations:
              summary: A proof job used up its attempts within the last hour.
              runbook: docs/runbook.md#proofmarkinternalerrors

  - name: failures are weighed against the jobs that ran
    interval: 1m
    input_series:
      - series: proofmark_job_failures_total{job="proofmark-coordinator", namespace="a"}
        values: 0+6x30
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="a", outcome="ran"}
        values: 0+100x30
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="a", outcome="cached"}
        values: 0+1000x30
      - series: proofmark_job_failures_total{job="proofmark-coordinator", namespace="b"}
        values: 0+4x30
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="b", outcome="ran"}
        values: 0+100x30
      - series: proofmark_job_failures_total{job="proofmark-coordinator", namespace="c"}
        values: 0x30
      - series: proofmark_jobs_finished_total{job="proofmark-coordinator", namespace="c", outcome="ran"}
        values: 0x30
    alert_rule_test:
      - {alertname: ProofmarkJobsFailing, eval_time: 14m, exp_alerts: []}
      - alertname: ProofmarkJobsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: More than one attempt fails for every 20 that succeed.
              runbook: docs/runbook.md#proofmarkjobsfailing

  - name: one lost worker is no alert
    interval: 1m
    input_series:
      - series: proofmark_lease_expiries_total{job="proofmark-coordinator", namespace="a"}
        values: 0 1x5 2x5 3x5 4x5 5x5
      - series: proofmark_lease_expiries_total{job="proofmark-coordinator", namespace="b"}
        values: 0 64x30
    alert_rule_test:
      - {alertname: ProofmarkLeasesExpiring, eval_time: 19m, exp_alerts: []}
      - alertname: ProofmarkLeasesExpiring
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: Workers keep being lost with their jobs.
              runbook: docs/runbook.md#proofmarkleasesexpiring

  - name: a disk that stays full names its worker
    interval: 1m
    input_series:
      - series: proofmark_worker_disk_full{job="proofmark-worker", instance="w1"}
        values: 1x30
      - series: proofmark_worker_disk_full{job="proofmark-worker", instance="w2"}
        values: 0x3 1x2 0x20
    alert_rule_test:
      - {alertname: ProofmarkWorkerDiskFull, eval_time: 4m, exp_alerts: []}
      - alertname: ProofmarkWorkerDiskFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: proofmark-worker, instance: w1}
            exp_annotations:
              summary: The worker at w1 takes no jobs, as its temporary folder is full.
              runbook: docs/runbook.md#proofmarkworkerdiskfull

  - name: workers are not blamed for an outage of Redis
    interval: 1m
    input_series:
      - series: proofmark_worker_connected{job="proofmark-worker", namespace="a", instance="1"}
        values: 0x30
      - series: proofmark_worker_connected{job="proofmark-worker", namespace="a", instance="2"}
        values: 1x30
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="a"}
        values: 1x30
      - series: proofmark_worker_connected{job="proofmark-worker", namespace="b"}
        values: 0x30
      - series: proofmark_redis_up{job="proofmark-coordinator", namespace="b"}
        values: 0x30
    alert_rule_test:
      - {alertname: ProofmarkWorkersCutOff, eval_time: 9m, exp_alerts: []}
      - alertname: ProofmarkWorkersCutOff
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: "Workers that cannot reach a coordinator, though one is serving: 1."
              runbook: docs/runbook.md#proofmarkworkerscutoff

  - name: a rolling upgrade may mix toolchains for a while
    interval: 1m
    input_series:
      - series: proofmark_toolchains{job="proofmark-coordinator", namespace="a"}
        values: 2x40
      - series: proofmark_toolchains{job="proofmark-coordinator", namespace="b"}
        values: 2x19 1x20
    alert_rule_test:
      - {alertname: ProofmarkMixedToolchains, eval_time: 29m, exp_alerts: []}
      - alertname: ProofmarkMixedToolchains
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: The workers have 2 toolchains, and a batch can use only one.
              runbook: docs/runbook.md#proofmarkmixedtoolchains

  - name: a coordinator that restarts is not a batch that does
    interval: 1m
    input_series:
      - series: proofmark_batch_restarts_total{job="proofmark-coordinator", namespace="a"}
        values: 0x9 1x80
      - series: proofmark_batch_restarts_total{job="proofmark-coordinator", namespace="b"}
        values: 3x4 0x85
    alert_rule_test:
      - {alertname: ProofmarkBatchStartedOver, eval_time: 9m, exp_alerts: []}
      - {alertname: ProofmarkBatchStartedOver, eval_time: 75m, exp_alerts: []}
      - alertname: ProofmarkBatchStartedOver
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: info, namespace: a}
            exp_annotations:
              summary: A batch started over on another toolchain within the last hour.
              runbook: docs/runbook.md#proofmarkbatchstartedover

  - name: a few refusals are no alert
    interval: 1m
    input_series:
      - series: proofmark_requests_refused_total{job="proofmark-coordinator", namespace="a", reason="token"}
        values: 0+10x30
      - series: proofmark_requests_refused_total{job="proofmark-coordinator", namespace="a", reason="rate"}
        values: 0+2x30
    alert_rule_test:
      - {alertname: ProofmarkRequestsRefused, eval_time: 14m, exp_alerts: []}
      - alertname: ProofmarkRequestsRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, reason: token}
            exp_annotations:
              summary: Calls keep being refused for their token.
              runbook: docs/runbook.md#proofmarkrequestsrefused
