//! Submitting, reusing and cancelling, and the Redis that they need.

use proofmark_coordinator::{Origin, Queue, QueueError, Settings};
use proofmark_model::Digest;
use proofmark_proto::{BatchState, Order};

use crate::rig::{Rig, settings};

#[tokio::test]
async fn a_repeated_submission_is_one_batch() {
    let rig = Rig::new().await;
    let plan = rig.upload(2).await.unwrap();
    let submit = |key| rig.order(key, plan, true);
    let (first, again) = tokio::join!(submit("a"), submit("a"));
    assert_eq!(first.unwrap(), again.unwrap());
    assert_eq!(rig.drain().await, 5);
    assert_eq!(submit("a").await.unwrap().state, BatchState::Finished);
    assert_eq!(submit("b").await.unwrap().state, BatchState::Running);
}

#[tokio::test]
async fn a_batch_is_refused_until_all_its_blobs_are_stored() {
    let rig = Rig::new().await;
    let (plan, source) = (rig.upload(2).await.unwrap(), Digest::of(b"1"));
    rig.command(&format!("DEL proofmark:blob::{source}")).await;
    let refusal = rig.order("a", plan, false).await;
    assert!(matches!(refusal, Err(QueueError::NoBlob(digest)) if digest == source));
    rig.assert_idle().await;
}

#[tokio::test]
async fn a_learners_key_names_one_solution() {
    let rig = Rig::new().await;
    let (one, other) = (rig.upload(1).await.unwrap(), rig.upload(2).await.unwrap());
    let submit = async |learner: &str, plan| {
        let order = Order {
            learner: Some(learner.into()),
            ..Order::new("key".into(), plan)
        };
        rig.queue
            .submit(&rig.owner, &order, rig.now())
            .await
            .map(|status| status.id)
    };
    let batch = submit("ana", one).await.unwrap();
    assert_eq!(submit("ana", one).await.unwrap(), batch);
    assert!(matches!(
        submit("ana", other).await,
        Err(QueueError::KeyTaken)
    ));
    assert_ne!(submit("bob", other).await.unwrap(), batch);
    assert_eq!(
        rig.queue.list(&rig.owner, Some("ana"), 0).await.unwrap(),
        [batch]
    );
    assert!(
        rig.queue
            .list(&rig.owner, None, 0)
            .await
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn a_batch_past_a_limit_is_refused() {
    let mut rig = Rig::new().await;
    let (two, three) = (rig.upload(2).await.unwrap(), rig.upload(3).await.unwrap());
    rig.queue = Queue::open(Settings {
        most_bytes: 100,
        ..settings(&rig.redis)
    })
    .await
    .unwrap();
    assert!(matches!(
        rig.order("a", two, false).await,
        Err(QueueError::TooLarge(_))
    ));
    rig.queue = Queue::open(Settings {
        most_submissions: 2,
        ..settings(&rig.redis)
    })
    .await
    .unwrap();
    assert!(matches!(
        rig.order("a", three, false).await,
        Err(QueueError::TooMany { found: 3, most: 2 })
    ));
    rig.assert_idle().await;
    rig.order("a", two, false).await.unwrap();
}

#[tokio::test]
async fn owners_share_neither_blobs_nor_results() {
    let mut rig = Rig::new().await;
    let (plan, mut batches) = (rig.upload(2).await.unwrap(), Vec::new());
    for owner in ["a", "b"] {
        rig.owner = owner.parse().unwrap();
        assert_eq!(
            rig.queue.missing(&rig.owner, &[plan]).await.unwrap(),
            [plan]
        );
        assert!(matches!(
            rig.order("key", plan, false).await,
            Err(QueueError::NoBlob(_))
        ));
        assert_eq!(rig.upload(2).await.unwrap(), plan);
        batches.push(rig.order("key", plan, false).await.unwrap().id);
        assert_eq!(rig.drain().await, 5);
    }
    assert_ne!(batches[0], batches[1]);
}

#[tokio::test]
async fn results_are_reused_under_the_same_toolchain() {
    let mut rig = Rig::new().await;
    for (toolchain, submissions, no_cache, ran) in [
        ("gcc 12", 2, false, 5),
        ("gcc 12", 3, false, 2),
        ("gcc 12", 3, true, 7),
        ("gcc 13", 3, false, 7),
        ("gcc 13", 3, false, 0),
    ] {
        rig.toolchain = toolchain;
        let batch = rig.submit(submissions, no_cache).await;
        assert_eq!(rig.drain().await, ran);
        let status = rig.status(&batch).await;
        let jobs = status.progress.sum();
        assert_eq!(
            (jobs.done, jobs.cached),
            (jobs.total, jobs.total - ran as u64)
        );
        assert_eq!(status.toolchain.unwrap(), toolchain);
    }
}

#[tokio::test]
async fn cancelling_drops_one_batch_and_spares_the_rest() {
    let rig = Rig::new().await;
    let doomed = rig.prepared(3).await;
    let lease = rig.start().await;
    let spared = rig.prepared(1).await;
    for _ in 0..2 {
        let status = rig.queue.cancel(&doomed, rig.now()).await.unwrap();
        assert_eq!((status.state, status.running), (BatchState::Cancelled, 0));
    }
    assert!(!rig.complete(&lease).await);
    assert_eq!(rig.drain().await, 2);
    let status = rig.queue.cancel(&spared, rig.now()).await.unwrap();
    assert_eq!(status.state, BatchState::Finished);
    rig.assert_idle().await;

    for id in ["0123456789abcdef", &format!("{spared}:jobs")] {
        let refusal = rig.queue.cancel(id, rig.now()).await;
        assert!(matches!(refusal, Err(QueueError::NoBatch(_))));
    }
}

#[tokio::test]
async fn a_full_redis_refuses_new_batches_and_finishes_accepted_ones() {
    let rig = Rig::new().await;
    let (batch, plan) = (rig.submit(2, true).await, rig.upload(3).await.unwrap());
    rig.command("CONFIG SET maxmemory 1").await;
    assert!(matches!(rig.upload(4).await, Err(QueueError::Full)));
    let refusal = rig.order("a", plan, true).await;
    assert!(matches!(refusal, Err(QueueError::Full)));

    let made = [(Digest::of(b"made"), b"made".as_slice().into())];
    rig.queue
        .store(&rig.owner, &made, Origin::Job)
        .await
        .unwrap();
    assert_eq!(rig.drain().await, 5);
    assert_eq!(rig.outcomes(&batch).await.len(), 5);
    crate::rig::open(&rig.redis).await;
}

#[tokio::test]
async fn an_unfit_redis_is_named() {
    let rig = Rig::new().await;
    let refusal = async || {
        let opened = Queue::open(settings(&rig.redis)).await;
        opened.err().unwrap().to_string()
    };
    assert!(rig.queue.is_durable().await);
    rig.command("CONFIG SET appendfsync everysec").await;
    assert!(!rig.queue.is_durable().await);

    rig.command("SET proofmark:format 9").await;
    assert!(refusal().await.contains("in format 9"));

    rig.command("CONFIG SET maxmemory-policy allkeys-lru").await;
    assert!(
        refusal()
            .await
            .contains("set `maxmemory-policy noeviction`")
    );
    let plan = rig.upload(1).await.unwrap();
    let refusal = rig.order("a", plan, false).await;
    assert!(matches!(refusal, Err(QueueError::Evicting(_))));
}
