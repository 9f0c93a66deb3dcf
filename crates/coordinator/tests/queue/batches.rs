//! Submitting, sharing, reusing and cancelling, and the Redis that they need.

use std::time::Duration;

use proofmark_coordinator::{Origin, Queue, QueueError};
use proofmark_course::Digest;
use proofmark_proto::BatchState;

use crate::bench::Bench;

#[tokio::test]
async fn a_repeated_submission_is_one_batch() {
    let bench = Bench::new().await;
    let plan = bench.upload(2).await.unwrap();
    let submit = |key| bench.queue.submit(key, plan, true, bench.now());
    let (first, again) = tokio::join!(submit("a"), submit("a"));
    assert_eq!(first.unwrap(), again.unwrap());
    assert_eq!(bench.drain().await, 5);
    assert_eq!(submit("a").await.unwrap().state, BatchState::Finished);
    assert_eq!(submit("b").await.unwrap().state, BatchState::Running);
}

#[tokio::test]
async fn a_batch_is_refused_until_all_its_blobs_are_stored() {
    let bench = Bench::new().await;
    let (plan, source) = (bench.upload(2).await.unwrap(), Digest::of(b"1"));
    bench.command(&format!("DEL proofmark:blob:{source}")).await;
    let refusal = bench.queue.submit("a", plan, false, bench.now()).await;
    assert!(matches!(refusal, Err(QueueError::NoBlob(digest)) if digest == source));
    bench.assert_idle().await;
}

#[tokio::test]
async fn tests_come_before_checks_and_batches_take_turns() {
    let bench = Bench::new().await;
    let (large, small) = (bench.prepared(4).await, bench.prepared(1).await);
    let mut order = String::new();
    while let Some(lease) = bench.claim().await {
        order.push(if lease.batch == small { 's' } else { 'L' });
        assert!(bench.complete(&lease).await);
    }
    let (tests, checks) = order.split_at(5);
    assert!(
        tests[..2].contains('s') && checks[..2].contains('s'),
        "{order}"
    );
    assert_eq!(bench.status(&large).await.progress.sum().cpu_seconds, 2.25);
}

#[tokio::test]
async fn results_are_reused_under_the_same_toolchain() {
    let mut bench = Bench::new().await;
    for (toolchain, submissions, no_cache, ran) in [
        ("gcc 12", 2, false, 5),
        ("gcc 12", 3, false, 2),
        ("gcc 12", 3, true, 7),
        ("gcc 13", 3, false, 7),
        ("gcc 13", 3, false, 0),
    ] {
        bench.toolchain = toolchain;
        let batch = bench.submit(submissions, no_cache).await;
        assert_eq!(bench.drain().await, ran);
        let status = bench.status(&batch).await;
        let jobs = status.progress.sum();
        assert_eq!(
            (jobs.done, jobs.cached),
            (jobs.total, jobs.total - ran as u64)
        );
        assert_eq!(status.toolchains, [toolchain]);
    }
}

#[tokio::test]
async fn cancelling_drops_one_batch_and_spares_the_rest() {
    let bench = Bench::new().await;
    let doomed = bench.prepared(3).await;
    let lease = bench.start().await;
    let spared = bench.prepared(1).await;
    for _ in 0..2 {
        let status = bench.queue.cancel(&doomed, bench.now()).await.unwrap();
        assert_eq!((status.state, status.running), (BatchState::Cancelled, 0));
    }
    assert!(!bench.complete(&lease).await);
    assert_eq!(bench.drain().await, 2);
    let status = bench.queue.cancel(&spared, bench.now()).await.unwrap();
    assert_eq!(status.state, BatchState::Finished);
    bench.assert_idle().await;

    for id in ["0123456789abcdef", &format!("{spared}:toolchains")] {
        let refusal = bench.queue.cancel(id, bench.now()).await;
        assert!(matches!(refusal, Err(QueueError::NoBatch(_))));
    }
}

#[tokio::test]
async fn a_full_redis_refuses_new_batches_and_finishes_accepted_ones() {
    let bench = Bench::new().await;
    let (batch, plan) = (bench.submit(2, true).await, bench.upload(3).await.unwrap());
    bench.command("CONFIG SET maxmemory 1").await;
    assert!(matches!(bench.upload(4).await, Err(QueueError::Full)));
    let refusal = bench.queue.submit("a", plan, true, bench.now()).await;
    assert!(matches!(refusal, Err(QueueError::Full)));

    let made = [(Digest::of(b"made"), b"made".as_slice().into())];
    bench.queue.store(&made, Origin::Job).await.unwrap();
    assert_eq!(bench.drain().await, 5);
    assert_eq!(bench.outcomes(&batch).await.len(), 5);
    crate::bench::open(&bench.redis).await;
}

#[tokio::test]
async fn an_unfit_redis_is_named() {
    let bench = Bench::new().await;
    let refusal = async || {
        let opened = Queue::open(&bench.redis.url(), Duration::from_secs(1)).await;
        opened.err().unwrap().to_string()
    };
    assert!(bench.queue.is_durable().await);
    bench.command("CONFIG SET appendfsync everysec").await;
    assert!(!bench.queue.is_durable().await);

    bench.command("SET proofmark:format 2").await;
    assert!(refusal().await.contains("in format 2"));

    bench
        .command("CONFIG SET maxmemory-policy allkeys-lru")
        .await;
    assert!(
        refusal()
            .await
            .contains("set `maxmemory-policy noeviction`")
    );
    let plan = bench.upload(1).await.unwrap();
    let refusal = bench.queue.submit("a", plan, false, bench.now()).await;
    assert!(matches!(refusal, Err(QueueError::Evicting(_))));
}
