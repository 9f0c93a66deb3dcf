//! Seeded schedules of faults, after which each job has exactly one result.

use std::collections::BTreeMap;

use proofmark_coordinator::{ATTEMPTS, LOSSES};
use proofmark_plan::{JobId, Outcome};
use proofmark_proto::{BatchState, Lease};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rig::{LEASE_MILLIS, Rig, document, open, outcome};

const SUBMISSIONS: usize = 12;

#[tokio::test]
async fn each_job_gets_exactly_one_result() {
    for seed in 0..4 {
        survive(ChaCha8Rng::seed_from_u64(seed)).await;
    }
}

async fn survive(mut random: ChaCha8Rng) {
    let mut rig = Rig::new().await;
    let mut other = open(&rig.redis).await;
    let batches = [
        rig.prepared(SUBMISSIONS).await,
        rig.prepared(SUBMISSIONS).await,
    ];
    // Leases stay in this list after they end, so that stale tokens get used.
    let mut leases: Vec<Lease> = Vec::new();
    let mut accepted = BTreeMap::<(String, JobId), Outcome>::new();
    let mut attempts = BTreeMap::new();
    for _ in 0..500 {
        let queue = [&rig.queue, &other][random.random_range(0..2)];
        let now = rig.now();
        let recent = leases.iter().rev().nth(random.random_range(0..4));
        match (random.random_range(0..100), recent) {
            (0..25, _) | (_, None) => {
                if let Some(lease) = rig.claim_on(queue).await {
                    assert!(lease.attempt < ATTEMPTS + LOSSES);
                    queue.renew(&lease.token, true, now).await.unwrap();
                    attempts.insert((lease.batch.clone(), lease.job_id), lease.attempt);
                    leases.push(lease);
                }
            }
            (25..45, Some(lease)) => {
                let completed = queue.complete(&lease.token, document(outcome(lease)), &[], now);
                if completed.await.unwrap() {
                    let job = (lease.batch.clone(), lease.job_id);
                    assert_eq!(accepted.insert(job, outcome(lease)), None);
                }
            }
            (45..65, Some(lease)) => _ = queue.fail(&lease.token, "?", now).await.unwrap(),
            (65..70, Some(lease)) => _ = queue.release(&lease.token, now).await.unwrap(),
            (70..80, Some(lease)) => _ = queue.renew(&lease.token, true, now).await.unwrap(),
            (80..95, _) => {
                rig.pass(random.random_range(0..LEASE_MILLIS)).await;
                other.sweep(rig.now()).await.unwrap();
            }
            (95..97, _) => rig.millis += 10 * LEASE_MILLIS,
            (97..99, _) => other = open(&rig.redis).await,
            _ => {
                rig.redis.crash(|| {});
                while rig.queue.ping().await.is_err() || other.ping().await.is_err() {}
            }
        }
    }
    assert!(accepted.len() > 10 && leases.len() > 2 * accepted.len());
    rig.pass(2 * LEASE_MILLIS).await;
    rig.drain().await;

    for batch in batches {
        let (status, outcomes) = (rig.status(&batch).await, rig.outcomes(&batch).await);
        let by_job: BTreeMap<_, _> = outcomes.iter().cloned().collect();
        let built = |(_, outcome): &&(_, Outcome)| matches!(outcome, Outcome::Test { .. });
        let jobs = 1 + SUBMISSIONS + outcomes.iter().filter(built).count();
        assert_eq!((outcomes.len(), by_job.len()), (jobs, jobs));
        let counted = status.progress.sum();
        assert_eq!((counted.done, counted.total), (jobs as u64, jobs as u64));
        assert_eq!(status.state, BatchState::Finished);
        for (job, outcome) in by_job {
            let job = (batch.clone(), job);
            if let Outcome::InternalError(_) = outcome {
                assert!(attempts[&job] >= ATTEMPTS);
            }
            assert!(accepted.remove(&job).is_none_or(|sent| sent == outcome));
        }
    }
    assert!(accepted.is_empty(), "an accepted result was lost");
    rig.assert_idle().await;
}
