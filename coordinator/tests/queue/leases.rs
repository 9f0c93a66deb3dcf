//! Fencing, expiry, and which losses use up an attempt.

use proofmark_coordinator::{ATTEMPTS, LOSSES, QueueError};
use proofmark_plan::Outcome;
use proofmark_proto::BatchState;

use crate::rig::{LEASE_MILLIS, Rig, document, open, outcome};

#[tokio::test]
async fn a_lease_lasts_while_it_is_renewed() {
    let mut rig = Rig::new().await;
    rig.prepared(1).await;
    let lease = rig.start().await;
    for _ in 0..3 {
        rig.pass(LEASE_MILLIS - 1).await;
        assert!(rig.claim().await.is_none());
        assert!(rig.renew(&lease).await);
    }
    rig.pass(LEASE_MILLIS).await;
    let next = rig.start().await;
    assert_eq!((next.job_id, next.attempt), (lease.job_id, 2));
}

#[tokio::test]
async fn an_old_token_changes_nothing() {
    let mut rig = Rig::new().await;
    let batch = rig.prepared(1).await;
    let old = rig.start().await;
    rig.pass(LEASE_MILLIS).await;
    assert!(!rig.complete(&old).await, "while the job is queued");

    let current = rig.start().await;
    let (queue, now) = (&rig.queue, rig.now());
    assert!(!rig.complete(&old).await, "while another holds it");
    assert!(!rig.renew(&old).await);
    assert!(!queue.fail(&old.token, "late", now).await.unwrap());
    assert!(!queue.release(&old.token, now).await.unwrap());
    assert!(rig.complete(&current).await);
    assert!(!rig.complete(&current).await, "a second time");
    assert_eq!(rig.drain().await, 1);
    assert_eq!(rig.outcomes(&batch).await.len(), 3);
    rig.assert_idle().await;
}

#[tokio::test]
async fn of_two_results_at_once_one_counts() {
    let rig = Rig::new().await;
    let batch = rig.prepared(1).await;
    let lease = rig.start().await;
    let (one, other) = tokio::join!(rig.complete(&lease), rig.complete(&lease));
    assert_ne!(one, other);
    assert_eq!(rig.outcomes(&batch).await.len(), 2);
}

#[tokio::test]
async fn a_job_that_fails_or_kills_its_worker_ends_as_an_internal_error() {
    let mut rig = Rig::new().await;
    for (kills, attempts, message) in [
        (true, LOSSES, "its worker was lost"),
        (false, ATTEMPTS, "no space"),
    ] {
        let batch = rig.prepared(1).await;
        for attempt in 1..=attempts {
            let lease = rig.start().await;
            assert_eq!((lease.attempt, lease.alone), (attempt, attempt > 2));
            if kills {
                rig.pass(LEASE_MILLIS).await;
            } else {
                let failed = rig.queue.fail(&lease.token, message, rig.now());
                assert!(failed.await.unwrap());
            }
        }
        let (status, outcomes) = (rig.status(&batch).await, rig.outcomes(&batch).await);
        assert_eq!(
            (status.state, status.internal_errors),
            (BatchState::Finished, 1)
        );
        assert_eq!(status.progress.sum().total, 2, "the check is forgone");
        assert!(matches!(&outcomes[1].1, Outcome::InternalError(text) if text.contains(message)));
        rig.assert_idle().await;
    }
    rig.submit(1, false).await;
    assert_eq!(rig.drain().await, 2, "only the preparation is reused");
}

#[tokio::test]
async fn a_job_that_is_released_or_never_started_is_never_given_up() {
    let mut rig = Rig::new().await;
    rig.prepared(1).await;
    let lease = rig.start().await;
    let released = rig.queue.release(&lease.token, rig.now());
    assert!(released.await.unwrap());
    for attempt in 1..=2 * LOSSES {
        assert_eq!(rig.claim().await.unwrap().attempt, attempt.min(3));
        rig.pass(LEASE_MILLIS).await;
    }
}

#[tokio::test]
async fn an_outage_costs_neither_work_nor_attempts() {
    let mut rig = Rig::new().await;
    for redis_crashes in [false, true] {
        rig.prepared(2).await;
        let (survivor, lost) = (rig.start().await, rig.start().await);
        if redis_crashes {
            rig.redis.crash(|| {});
            while rig.queue.ping().await.is_err() {}
        }
        rig.millis += 100 * LEASE_MILLIS;
        rig.pass(LEASE_MILLIS - 1).await;
        assert!(rig.complete(&survivor).await);
        rig.pass(1).await;
        let again = rig.start().await;
        assert_eq!((again.job_id, again.attempt), (lost.job_id, 1));
        assert!(rig.complete(&again).await);
        assert_eq!(rig.drain().await, 2);
    }
}

#[tokio::test]
async fn two_coordinators_answer_for_each_other() {
    let mut rig = Rig::new().await;
    let other = open(&rig.redis).await;
    other.sweep(rig.now()).await.unwrap();
    let batch = rig.prepared(2).await;
    let here = rig.start().await;
    let there = rig.claim_on(&other).await.unwrap();
    assert_ne!(here.job_id, there.job_id);
    assert!(other.renew(&there.token, true, rig.now()).await.unwrap());
    let completed = other.complete(&here.token, document(outcome(&here)), &[], rig.now());
    assert!(completed.await.unwrap());

    drop(other);
    rig.pass(LEASE_MILLIS).await;
    let again = rig.start().await;
    assert_eq!(again.job_id, there.job_id);
    assert_eq!(again.attempt, 1, "its coordinator died, not its worker");
    assert!(rig.complete(&again).await);
    assert_eq!(rig.drain().await, 2);
    assert_eq!(rig.status(&batch).await.state, BatchState::Finished);
}

#[tokio::test]
async fn a_result_of_the_wrong_kind_is_refused() {
    let rig = Rig::new().await;
    rig.prepared(1).await;
    let lease = rig.start().await;
    let wrong = document(Outcome::Check(Default::default()));
    let refusal = rig
        .queue
        .complete(&lease.token, wrong, &[], rig.now())
        .await;
    assert!(matches!(refusal, Err(QueueError::Malformed(_))));
    assert!(rig.complete(&lease).await);
}
