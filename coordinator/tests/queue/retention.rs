//! What stays in Redis, and for how long.

use proofmark_coordinator::{Origin, QueueError};
use proofmark_model::Digest;
use proofmark_plan::Identity;
use proofmark_proto::{BatchState, BatchStatus, Order, fresh_id};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rig::{KEEP_MILLIS, Rig, document, outcome};

impl Rig {
    async fn assert_empty(&self) {
        let mut keys = self.keys("*").await;
        keys.retain(|key| !key.starts_with("proofmark:coordinator:"));
        assert_eq!(
            keys,
            ["proofmark:format", "proofmark:load", "proofmark:turn"]
        );
    }

    async fn purge(&self, batch: &str) {
        self.queue.purge(batch, self.now()).await.unwrap();
        assert!(matches!(
            self.queue.status(batch, self.now()).await,
            Err(QueueError::NoBatch(_))
        ));
    }

    async fn erase(&self, was: &BatchStatus, learner: &str) -> Result<BatchStatus, QueueError> {
        (self.queue.erase(was, Identity::new(learner), self.now())).await
    }

    async fn has(&self, content: &str) -> bool {
        let digest = Digest::of(content.as_bytes());
        self.queue
            .missing(&self.owner, &[digest])
            .await
            .unwrap()
            .is_empty()
    }

    /// Runs the `prepare` job, which stores `content` as a blob. Sends Redis the command
    /// `meanwhile` before completing the job.
    async fn prepare_making(&self, content: &str, meanwhile: &str) -> bool {
        let (lease, digest) = (self.start().await, Digest::of(content.as_bytes()));
        let made = [(digest, content.as_bytes().into())];
        self.queue
            .store(&self.owner, &made, Origin::Job)
            .await
            .unwrap();
        self.command(&meanwhile.replace("BLOB", &format!("proofmark:blob::{digest}")))
            .await;
        let result = document(outcome(&lease));
        self.queue
            .complete(&lease.token, result, &[digest], self.now())
            .await
            .unwrap()
    }
}

#[tokio::test]
async fn a_purge_spares_what_another_batch_has() {
    let rig = Rig::new().await;
    let large = rig.submit(3, false).await;
    assert!(rig.prepare_making("made", "PING").await);
    assert_eq!(rig.drain().await, 6);
    let small = rig.submit(2, false).await;
    assert_eq!(rig.drain().await, 0);

    rig.purge(&large).await;
    assert_eq!(
        [
            rig.has("1").await,
            rig.has("2").await,
            rig.has("made").await
        ],
        [true, false, true]
    );
    assert_eq!(rig.outcomes(&small).await.len(), 5);
    let again = rig.submit(3, false).await;
    assert_eq!(rig.drain().await, 2);
    rig.purge(&small).await;
    rig.purge(&again).await;
    rig.assert_empty().await;
}

#[tokio::test]
async fn only_what_no_batch_holds_has_a_deadline() {
    let mut rig = Rig::new().await;
    let plan = rig.upload(2).await.unwrap();
    let deadline = format!("TTL proofmark:blob::{plan}");
    assert!(matches!(
        rig.command(&deadline).await,
        redis::Value::Int(1..)
    ));
    rig.order("a", plan, false).await.unwrap();
    rig.upload(2).await.unwrap();
    rig.redis.crash(|| {});
    assert_eq!(rig.command(&deadline).await, redis::Value::Int(-1));
}

#[tokio::test]
async fn a_result_whose_blob_has_gone_is_made_again() {
    let rig = Rig::new().await;
    rig.submit(1, false).await;
    assert!(!rig.prepare_making("made", "DEL BLOB").await);
    assert!(rig.prepare_making("made", "PING").await);
    assert_eq!(rig.drain().await, 2);

    rig.command(&format!("DEL proofmark:blob::{}", Digest::of(b"made")))
        .await;
    rig.submit(1, false).await;
    assert_eq!(rig.drain().await, 1);
}

#[tokio::test]
async fn a_batch_expires_after_its_end_or_its_last_use() {
    let mut rig = Rig::new().await;
    let (unused, parent) = (rig.submit(1, true).await, rig.submit(2, true).await);
    rig.drain().await;
    rig.millis += KEEP_MILLIS - 1;
    let order = Order {
        parent: Some(parent.clone()),
        ..Order::new(fresh_id(), rig.upload(3).await.unwrap())
    };
    let running = rig
        .queue
        .submit(&rig.owner, &order, rig.now())
        .await
        .unwrap()
        .id;
    for (millis, expected) in [
        (0, [true, true, true]),
        (1, [false, true, true]),
        (KEEP_MILLIS, [false, false, true]),
    ] {
        rig.millis += millis;
        rig.queue.expire(rig.now()).await.unwrap();
        let listed = rig.queue.list(&rig.owner, None, 0).await.unwrap();
        assert_eq!(
            [&unused, &parent, &running].map(|batch| listed.contains(batch)),
            expected
        );
    }
    rig.drain().await;
    rig.millis += KEEP_MILLIS;
    rig.queue.expire(rig.now()).await.unwrap();
    rig.assert_empty().await;
}

#[tokio::test]
async fn an_erasure_restarts_a_running_batch_which_keeps_its_results_and_then_lets_the_rest_go() {
    let rig = Rig::new().await;
    let batch = rig.submit(3, false).await;
    for _ in 0..4 {
        assert!(rig.complete(&rig.start().await).await);
    }
    let was = rig.status(&batch).await;
    for _ in 0..2 {
        let status = rig.erase(&was, "s002").await.unwrap();
        assert_eq!((status.state, status.restarts), (BatchState::Running, 1));
    }
    let stale = rig.erase(&was, "s001").await;
    assert!(matches!(stale, Err(QueueError::Changed(_))));
    assert_eq!(rig.drain().await, 2);
    rig.queue.expire(rig.now()).await.unwrap();
    assert_eq!([rig.has("1").await, rig.has("2").await], [true, false]);
    assert_eq!(rig.outcomes(&batch).await.len(), 5);
    rig.purge(&batch).await;
    rig.assert_empty().await;
}

#[tokio::test]
async fn a_batch_that_has_ended_does_not_start_over() {
    let rig = Rig::new().await;
    let batch = rig.submit(3, false).await;
    let was = rig.status(&batch).await;
    rig.queue.cancel(&batch, rig.now()).await.unwrap();
    assert!(matches!(
        rig.erase(&was, "s002").await,
        Err(QueueError::Changed(_))
    ));
    rig.assert_idle().await;
}

#[tokio::test]
async fn an_erasure_leaves_a_finished_batch_its_other_results_and_keeps_them_in_the_cache() {
    let rig = Rig::new().await;
    let batch = rig.submit(3, false).await;
    assert!(rig.prepare_making("made", "PING").await);
    rig.drain().await;
    let (was, before) = (rig.status(&batch).await, rig.outcomes(&batch).await);
    assert_eq!(rig.erase(&was, "nobody").await.unwrap().plan, was.plan);

    let status = rig.erase(&was, "s000").await.unwrap();
    let jobs = status.progress.sum().total;
    assert_eq!(
        (status.state, status.submissions, jobs),
        (BatchState::Finished, 2, 5)
    );
    assert_eq!([rig.has("0").await, rig.has("made").await], [false, true]);
    let after = rig.outcomes(&batch).await;
    assert!(after.len() == 5 && after.iter().all(|result| before.contains(result)));

    let later = rig.submit(3, false).await;
    assert_eq!(rig.drain().await, 2);
    rig.purge(&batch).await;
    rig.purge(&later).await;
    rig.assert_empty().await;
}

#[tokio::test]
async fn whatever_is_deleted_the_rest_is_whole_and_nothing_is_left_over() {
    for seed in 0..3 {
        let (mut rig, mut random) = (Rig::new().await, ChaCha8Rng::seed_from_u64(seed));
        let (mut batches, mut leases) = (Vec::<String>::new(), Vec::new());
        for _ in 0..300 {
            let (any, size) = (
                random.random_range(0..batches.len().max(1)),
                random.random_range(0..6),
            );
            rig.toolchain = ["gcc 12", "gcc 13"][random.random_range(0..2)];
            match (random.random_range(0..40), batches.get(any)) {
                (0..3, _) | (_, None) => batches.push(rig.submit(size, random.random()).await),
                (3..5, _) => rig.purge(&batches.swap_remove(any)).await,
                (5, Some(batch)) => drop(rig.queue.cancel(batch, rig.now()).await.unwrap()),
                (6, Some(batch)) if rig.status(batch).await.state != BatchState::Cancelled => {
                    let was = rig.status(batch).await;
                    rig.erase(&was, &format!("s{size:03}")).await.unwrap();
                }
                (7, _) => rig.queue.expire(rig.now()).await.unwrap(),
                (8..24, _) => leases.extend(rig.claim().await),
                _ if leases.is_empty() => {}
                _ => drop(rig.complete(&leases.remove(0)).await),
            }
        }
        for lease in leases {
            rig.complete(&lease).await;
        }
        for toolchain in ["gcc 12", "gcc 13"] {
            rig.toolchain = toolchain;
            rig.drain().await;
        }
        rig.assert_idle().await;
        for batch in batches {
            let (status, outcomes) = (rig.status(&batch).await, rig.outcomes(&batch).await);
            let is_whole = outcomes.len() as u64 == 1 + 2 * status.submissions;
            assert!(is_whole || status.state == BatchState::Cancelled);
            rig.purge(&batch).await;
        }
        rig.assert_empty().await;
    }
}
