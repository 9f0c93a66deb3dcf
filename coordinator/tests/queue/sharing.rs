//! Which job a worker gets.

use proofmark_plan::JobKind;
use proofmark_proto::Owner;

use crate::rig::{Rig, kind};

#[tokio::test]
async fn a_batch_runs_its_tests_before_its_checks() {
    let rig = Rig::new().await;
    let batch = rig.prepared(4).await;
    let mut kinds = Vec::new();
    while let Some(lease) = rig.claim().await {
        kinds.push(kind(&lease));
        assert!(rig.complete(&lease).await);
    }
    assert_eq!(kinds, [[JobKind::Test; 4], [JobKind::Check; 4]].concat());
    assert_eq!(rig.status(&batch).await.progress.sum().cpu_seconds, 2.25);
}

#[tokio::test]
async fn one_submission_does_not_wait_for_a_large_batch() {
    for slots in [1, 8] {
        let rig = Rig::new().await;
        rig.prepared(100).await;
        let mut leases = Vec::new();
        for _ in 0..slots {
            leases.push(rig.start().await);
        }
        let (small, mut order) = (rig.submit(1, true).await, String::new());
        while order.matches('s').count() < 3 {
            assert!(rig.complete(&leases.remove(0)).await);
            leases.push(rig.start().await);
            order.push(if leases[slots - 1].batch == small {
                's'
            } else {
                'L'
            });
        }
        // Each job of the small batch is claimed as soon as the previous one has ended.
        assert!(order.len() <= 2 * slots + 4, "{order}");
    }
}

#[tokio::test]
async fn batches_get_equal_shares_of_the_slots_however_long_their_jobs_take() {
    let rig = Rig::new().await;
    let batches = [rig.submit(30, true).await, rig.submit(31, true).await];
    for lease in [rig.start().await, rig.start().await] {
        assert!(rig.complete(&lease).await);
    }
    let mut leases = Vec::new();
    for _ in 0..6 {
        leases.push(rig.start().await);
    }
    for _ in 0..20 {
        let quick = leases.iter().position(|lease| lease.batch == batches[0]);
        assert!(rig.complete(&leases.remove(quick.unwrap())).await);
        leases.push(rig.start().await);
        for batch in &batches {
            assert_eq!(rig.status(batch).await.running, 3);
        }
    }
}

#[tokio::test]
async fn a_worker_gets_only_its_kinds() {
    let mut rig = Rig::new().await;
    rig.prepared(3).await;
    for (kind, jobs) in [
        (JobKind::Check, 0),
        (JobKind::Test, 3),
        (JobKind::Proof, 0),
        (JobKind::Check, 3),
    ] {
        rig.kinds = vec![kind];
        assert_eq!(rig.drain().await, jobs);
    }
    rig.assert_idle().await;
}

#[tokio::test]
async fn a_course_with_many_batches_gets_no_more_than_another() {
    let mut rig = Rig::new().await;
    let (many, one): (Owner, Owner) = ("many".parse().unwrap(), "one".parse().unwrap());
    rig.owner = many.clone();
    for _ in 0..20 {
        rig.prepared(1).await;
    }
    rig.owner = one.clone();
    let batch = rig.prepared(10).await;
    let survey = rig.queue.survey(None, Some(&one), rig.now()).await.unwrap();
    assert_eq!(
        Vec::from_iter(survey.batches.iter().map(|it| &it.id)),
        [&batch]
    );
    let mut leases = Vec::new();
    for turn in 0..24 {
        if turn >= 4 {
            assert!(rig.complete(&leases.remove(0)).await);
        }
        leases.push(rig.start().await);
        assert!(leases.iter().filter(|lease| lease.owner == many).count() <= 2);
    }
}
