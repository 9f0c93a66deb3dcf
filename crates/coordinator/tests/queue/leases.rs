//! Fencing, expiry, and which losses use up an attempt.

use proofmark_coordinator::{ATTEMPTS, QueueError};
use proofmark_plan::Outcome;
use proofmark_plan::verdict::Check;
use proofmark_proto::BatchState;

use crate::bench::{Bench, LEASE_MILLIS, document, open, outcome};

#[tokio::test]
async fn a_lease_lasts_while_it_is_renewed() {
    let mut bench = Bench::new().await;
    bench.prepared(1).await;
    let lease = bench.start().await;
    for _ in 0..3 {
        bench.pass(LEASE_MILLIS - 1).await;
        assert!(bench.claim().await.is_none());
        assert!(bench.renew(&lease).await);
    }
    bench.pass(LEASE_MILLIS).await;
    let next = bench.start().await;
    assert_eq!((next.job_id, next.attempt), (lease.job_id, 2));
}

#[tokio::test]
async fn an_old_token_changes_nothing() {
    let mut bench = Bench::new().await;
    let batch = bench.prepared(1).await;
    let old = bench.start().await;
    bench.pass(LEASE_MILLIS).await;
    assert!(!bench.complete(&old).await, "while the job is queued");

    let current = bench.start().await;
    let (queue, now) = (&bench.queue, bench.now());
    assert!(!bench.complete(&old).await, "while another holds it");
    assert!(!bench.renew(&old).await);
    assert!(!queue.fail(&old.token, "late", now).await.unwrap());
    assert!(!queue.release(&old.token, now).await.unwrap());
    assert!(bench.complete(&current).await);
    assert!(!bench.complete(&current).await, "a second time");
    assert_eq!(bench.drain().await, 1);
    assert_eq!(bench.outcomes(&batch).await.len(), 3);
    bench.assert_idle().await;
}

#[tokio::test]
async fn of_two_results_at_once_one_counts() {
    let bench = Bench::new().await;
    let batch = bench.prepared(1).await;
    let lease = bench.start().await;
    let (one, other) = tokio::join!(bench.complete(&lease), bench.complete(&lease));
    assert_ne!(one, other);
    assert_eq!(bench.outcomes(&batch).await.len(), 2);
}

#[tokio::test]
async fn a_job_that_fails_or_kills_its_worker_ends_as_an_internal_error() {
    let mut bench = Bench::new().await;
    for (kills, message) in [(true, "its worker was lost"), (false, "no space")] {
        let batch = bench.prepared(1).await;
        for attempt in 1..=ATTEMPTS {
            let lease = bench.start().await;
            assert_eq!((lease.attempt, lease.alone), (attempt, attempt == ATTEMPTS));
            if kills {
                bench.pass(LEASE_MILLIS).await;
            } else {
                let failed = bench.queue.fail(&lease.token, message, bench.now());
                assert!(failed.await.unwrap());
            }
        }
        let (status, outcomes) = (bench.status(&batch).await, bench.outcomes(&batch).await);
        assert_eq!(
            (status.state, status.internal_errors),
            (BatchState::Finished, 1)
        );
        assert_eq!(status.progress.sum().total, 2, "the check is forgone");
        assert!(matches!(&outcomes[1].1, Outcome::InternalError(text) if text.contains(message)));
        bench.assert_idle().await;
    }
    bench.submit(1, false).await;
    assert_eq!(bench.drain().await, 2, "only the preparation is reused");
}

#[tokio::test]
async fn a_job_that_is_released_or_never_started_keeps_its_attempts() {
    let mut bench = Bench::new().await;
    bench.prepared(1).await;
    let lease = bench.start().await;
    let released = bench.queue.release(&lease.token, bench.now());
    assert!(released.await.unwrap());
    assert_eq!(bench.claim().await.unwrap().attempt, 1);
    bench.pass(LEASE_MILLIS).await;
    assert_eq!(bench.claim().await.unwrap().attempt, 1);
}

#[tokio::test]
async fn an_outage_costs_neither_work_nor_attempts() {
    let mut bench = Bench::new().await;
    for redis_crashes in [false, true] {
        bench.prepared(2).await;
        let (survivor, lost) = (bench.start().await, bench.start().await);
        if redis_crashes {
            bench.redis.crash(|| {});
            while bench.queue.ping().await.is_err() {}
        }
        bench.millis += 100 * LEASE_MILLIS;
        bench.pass(LEASE_MILLIS - 1).await;
        assert!(bench.complete(&survivor).await);
        bench.pass(1).await;
        let again = bench.start().await;
        assert_eq!((again.job_id, again.attempt), (lost.job_id, 1));
        assert!(bench.complete(&again).await);
        assert_eq!(bench.drain().await, 2);
    }
}

#[tokio::test]
async fn two_coordinators_answer_for_each_other() {
    let mut bench = Bench::new().await;
    let other = open(&bench.redis).await;
    other.sweep(bench.now()).await.unwrap();
    let batch = bench.prepared(2).await;
    let here = bench.start().await;
    let there = bench.claim_on(&other).await.unwrap();
    assert_ne!(here.job_id, there.job_id);
    assert!(other.renew(&there.token, true, bench.now()).await.unwrap());
    let completed = other.complete(&here.token, document(outcome(&here)), bench.now());
    assert!(completed.await.unwrap());

    drop(other);
    bench.pass(LEASE_MILLIS).await;
    let again = bench.start().await;
    assert_eq!(again.job_id, there.job_id);
    assert_eq!(again.attempt, 1, "its coordinator died, not its worker");
    assert!(bench.complete(&again).await);
    assert_eq!(bench.drain().await, 2);
    assert_eq!(bench.status(&batch).await.state, BatchState::Finished);
}

#[tokio::test]
async fn a_result_of_the_wrong_kind_is_refused() {
    let bench = Bench::new().await;
    bench.prepared(1).await;
    let lease = bench.start().await;
    let wrong = document(Outcome::Check(Check::default()));
    let refusal = bench.queue.complete(&lease.token, wrong, bench.now()).await;
    assert!(matches!(refusal, Err(QueueError::Malformed(_))));
    assert!(bench.complete(&lease).await);
}
