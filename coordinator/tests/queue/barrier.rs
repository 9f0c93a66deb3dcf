//! The barrier between the rounds: whatever fails, the second round is queued once, and is the one that
//! `grade` would run.

use std::collections::BTreeSet;

use proofmark_coordinator::Queue;
use proofmark_course::Assignment;
use proofmark_model::Digest;
use proofmark_plan::{Execution, Finished, Job, JobKind, Outcome, Plan, Results, digest_of};
use proofmark_proto::{BatchState, Document, Lease};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::rig::{self, LEASE_MILLIS, Rig, document, open};

async fn submit(rig: &Rig, submissions: usize) -> (String, Plan) {
    let assignment = Assignment {
        grammar: Some(Digest::of(b"0")),
        ..Assignment::default()
    };
    let kinds = vec![JobKind::Check, JobKind::Proof];
    let digest = rig.upload_plan(assignment, kinds, submissions).await;
    let digest = digest.unwrap();
    let status = rig.order("key", digest, true).await;
    let (_, json) = &rig.queue.load_some(&rig.owner, &[digest]).await.unwrap()[0];
    (status.unwrap().id, serde_json::from_slice(json).unwrap())
}

async fn job(queue: &Queue, lease: &Lease) -> Job {
    let json = match &lease.job {
        Document::Inline(json) => json.clone(),
        Document::Stored(digest) => queue.load_some(&lease.owner, &[*digest]).await.unwrap()[0]
            .1
            .to_vec(),
    };
    serde_json::from_slice(&json).unwrap()
}

/// A made-up outcome, chosen by hash so that every kind of outcome occurs for some submission.
fn outcome(job: &Job) -> Outcome {
    let fate = |subject: &proofmark_plan::Subject| digest_of(&subject.files).seed();
    let outcome = match job {
        Job::Test { subject, .. } if fate(subject) % 7 == 0 => json!({"test": {
            "slowest": 0.0,
            "build": {"status": "error", "message": ""},
            "tests": {"status": "skipped", "passed": 0, "total": 0, "cases": []}}}),
        Job::Proof { subject, .. } => {
            let proof = match fate(subject) % 3 {
                0 => json!({"status": "bounded", "bound": ""}),
                1 => {
                    json!({"status": "proved", "method": "alignment", "assumes": [], "certificate": fate(subject)})
                }
                _ => json!({"status": "refuted", "reason": "wrong_output", "message": "",
                            "witness": {"stdin": (fate(subject) % 1000).to_string()}}),
            };
            json!({"proof": {"proof": proof, "properties": {}, "shape": {"status": "skipped"}, "screening": "inconclusive"}})
        }
        // The pool's digest depends on the candidates, so any difference in them shows.
        Job::Freeze { candidates, .. } => {
            let pool = Digest::of(json!(candidates).to_string().as_bytes());
            json!({"freeze": {"pool": pool, "programs": candidates.programs}})
        }
        Job::Second { .. } | Job::Appeal { .. } => json!({"second": {}}),
        Job::Audit { .. } | Job::Poll { .. } => json!({"remarks": []}),
        _ => return rig::outcome_of(job),
    };
    serde_json::from_value(outcome).unwrap()
}

/// Checks that the batch has finished, with the jobs that one process would run on the same outcomes.
async fn check_finished(rig: &Rig, batch: &str, plan: &Plan) -> Results {
    let status = rig.status(batch).await;
    assert_eq!(status.state, BatchState::Finished);
    let counts = &status.progress.kinds;
    assert!(counts.values().all(|count| count.done == count.total));
    rig.assert_idle().await;

    let mut stored = Results::new();
    for (id, outcome) in rig.outcomes(batch).await {
        let cpu_seconds = 0.0;
        let finished = Finished {
            outcome,
            cpu_seconds,
        };
        assert_eq!(stored.insert(id, finished), None);
    }
    let (mut jobs, mut execution) = (plan.roots(), Execution::new(plan));
    while let Some(job) = jobs.pop() {
        let finished = &stored[&job.id()];
        assert!(finished.outcome.has_internal_error() || finished.outcome == outcome(&job));
        jobs.extend(execution.finish(&job, finished.clone(), false));
    }
    assert_eq!(execution.results.len(), stored.len());
    execution.results
}

#[tokio::test]
async fn the_second_round_comes_once_whatever_befalls_the_first() {
    let mut fates = BTreeSet::new();
    for seed in 0..3 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut rig = Rig::new().await;
        let mut other = open(&rig.redis).await;
        let (batch, plan) = submit(&rig, 16).await;
        let mut leases = Vec::new();
        while rig.status(&batch).await.state == BatchState::Running {
            while leases.len() < 4
                && let Some(lease) = rig.claim().await
            {
                rig.renew(&lease).await;
                leases.push(lease);
            }
            let lease = leases.swap_remove(random.random_range(0..leases.len()));
            let (job, now) = (job(&other, &lease).await, rig.now());
            let is_vital = matches!(job, Job::Prepare { .. } | Job::Freeze { .. });
            match random.random_range(0..20) {
                0..6 if !is_vital => drop(other.fail(&lease.token, "no", now).await.unwrap()),
                6 if !is_vital => {
                    rig.pass(2 * LEASE_MILLIS).await;
                    other = open(&rig.redis).await;
                }
                // A worker that got no reply repeats the call to another coordinator.
                _ => {
                    let [one, two] = [&rig.queue, &other].map(|queue| {
                        queue.complete(&lease.token, document(outcome(&job)), &[], now)
                    });
                    let (one, two) = tokio::join!(one, two);
                    assert!(!(one.unwrap() & two.unwrap()));
                }
            }
        }
        for finished in check_finished(&rig, &batch, &plan).await.values() {
            let outcome = json!(finished.outcome);
            fates.extend(outcome.as_object().unwrap().keys().cloned());
        }
    }
    assert!(fates.contains("second") && fates.contains("internal_error"));
}

#[tokio::test]
async fn a_large_class_gives_a_small_pool() {
    let rig = Rig::new().await;
    let (batch, plan) = submit(&rig, 300).await;
    let mut sizes = None;
    while let Some(lease) = rig.claim().await {
        let job = job(&rig.queue, &lease).await;
        if let Job::Freeze { candidates, .. } = &job {
            sizes = Some((candidates.witnesses.len(), candidates.stones.len()));
            let distinct = candidates
                .witnesses
                .iter()
                .map(|one| json!(one).to_string());
            let distinct = Vec::from_iter(BTreeSet::from_iter(distinct));
            assert_eq!(distinct.len(), candidates.witnesses.len());
            let size = |witness| json!(witness).to_string().len();
            assert!(candidates.witnesses.iter().map(size).is_sorted());
        }
        let result = document(outcome(&job));
        let accepted = rig.queue.complete(&lease.token, result, &[], rig.now());
        assert!(accepted.await.unwrap());
    }
    assert_eq!(sizes, Some((64, 48)));
    check_finished(&rig, &batch, &plan).await;
}

#[tokio::test]
async fn a_cancelled_first_round_leaves_nothing_behind() {
    let rig = Rig::new().await;
    let (batch, _) = submit(&rig, 8).await;
    let no_keys = redis::Value::Array(Vec::new());
    while rig.command("KEYS proofmark:batch:*:notes:*").await == no_keys {
        let lease = rig.start().await;
        let result = document(outcome(&job(&rig.queue, &lease).await));
        let accepted = rig.queue.complete(&lease.token, result, &[], rig.now());
        assert!(accepted.await.unwrap());
    }
    rig.queue.cancel(&batch, rig.now()).await.unwrap();
    rig.assert_idle().await;
}
