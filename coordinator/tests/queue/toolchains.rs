//! A batch has one toolchain, and `status` reports when that or anything else blocks it.

use proofmark_course::Assignment;
use proofmark_model::settings::Compiler;
use proofmark_plan::{JobKind, Tool};
use proofmark_proto::{BatchState, WorkerState, WorkerStatus};

use crate::rig::{LEASE_MILLIS, Rig, TOOLCHAIN_WAIT_MILLIS};

fn worker(toolchain: &str, slots: u32) -> WorkerStatus {
    WorkerStatus {
        name: format!("with {toolchain}"),
        toolchain: toolchain.into(),
        kinds: JobKind::ALL.into(),
        slots,
        running: 0,
        state: WorkerState::Ready,
    }
}

impl Rig {
    /// Lets time pass with just these workers.
    async fn serve(&mut self, workers: &[WorkerStatus], millis: u64) {
        for step in 0..=millis / 5000 {
            self.millis += if step > 0 { 5000 } else { 0 };
            for worker in workers {
                self.queue.heartbeat(worker, self.now()).await.unwrap();
            }
            self.queue.restart_stranded(self.now()).await.unwrap();
        }
    }

    async fn stuck(&self) -> String {
        let survey = self.queue.survey(None, None, self.now()).await.unwrap();
        survey.stuck.into_iter().map(|stuck| stuck.cause).collect()
    }
}

#[tokio::test]
async fn the_first_claim_decides_unless_workers_are_known() {
    let mut rig = Rig::new().await;
    rig.prepared(2).await;
    rig.toolchain = "gcc 13";
    assert_eq!(rig.drain().await, 0);

    let tester = WorkerStatus {
        kinds: vec![JobKind::Test],
        ..worker("gcc 11", 99)
    };
    rig.serve(&[worker("gcc 12", 1), worker("gcc 13", 2), tester], 0)
        .await;
    let batch = rig.submit(3, true).await;
    assert_eq!(rig.status(&batch).await.toolchain.unwrap(), "gcc 13");
    rig.toolchain = "gcc 12";
    assert_eq!(rig.drain().await, 4);
    rig.toolchain = "gcc 13";
    assert_eq!(rig.drain().await, 7);
}

#[tokio::test]
async fn a_batch_that_needs_clang_stays_with_workers_that_have_it() {
    let mut rig = Rig::new().await;
    let with_clang = format!("gcc 12{}", Tool::Clang.entry("14"));
    let workers = [worker("gcc 12", 99), worker(&with_clang, 1)];
    rig.serve(&workers, 0).await;
    let mut assignment = Assignment::default();
    assignment.settings.build.compiler = Compiler::Clang;
    let plan = rig.upload_plan(assignment, vec![JobKind::Test], 1).await;
    let batch = rig.order("clang", plan.unwrap(), true).await.unwrap().id;

    rig.serve(&workers[..1], 3 * TOOLCHAIN_WAIT_MILLIS).await;
    assert_eq!(rig.status(&batch).await.toolchain.unwrap(), with_clang);
    assert!(rig.stuck().await.contains("no worker has the clang"));
}

#[tokio::test]
async fn a_batch_whose_toolchain_is_gone_starts_over() {
    let mut rig = Rig::new().await;
    let batch = rig.prepared(3).await;
    assert!(rig.complete(&rig.start().await).await);
    let [old, new] = [worker("gcc 12", 1), worker("gcc 13", 8)];
    rig.serve(&[old, new.clone()], 2 * TOOLCHAIN_WAIT_MILLIS)
        .await;
    assert_eq!(rig.stuck().await, "");

    // After an outage of all workers, the old ones still get the full wait to come back.
    rig.millis += 10 * TOOLCHAIN_WAIT_MILLIS;
    let new = [new];
    rig.serve(&new, TOOLCHAIN_WAIT_MILLIS - 5000).await;
    assert!(
        rig.stuck()
            .await
            .contains("test jobs wait, because their workers have another toolchain")
    );
    assert_eq!(rig.status(&batch).await.restarts, 0);

    rig.serve(&new, 20_000).await;
    assert_eq!(rig.drain().await, 0);
    rig.toolchain = "gcc 13";
    assert_eq!(rig.drain().await, 7);
    let status = rig.status(&batch).await;
    assert_eq!((status.state, status.restarts), (BatchState::Finished, 1));
    assert_eq!(
        (status.progress.sum().done, rig.outcomes(&batch).await.len()),
        (7, 7)
    );
    assert_eq!(status.toolchain.unwrap(), "gcc 13");
    rig.assert_idle().await;
}

#[tokio::test]
async fn what_is_stuck_is_named_with_its_cause() {
    let mut rig = Rig::new().await;
    rig.prepared(1).await;
    let sound = worker("gcc 12", 1);
    for (worker, cause) in [
        (sound.clone(), ""),
        (
            WorkerStatus {
                kinds: vec![JobKind::Proof],
                ..sound.clone()
            },
            "test jobs wait, because no worker serves them",
        ),
        (
            WorkerStatus {
                state: WorkerState::DiskFull,
                ..sound.clone()
            },
            "test jobs wait, because their workers' disks are full",
        ),
        (
            WorkerStatus {
                state: WorkerState::Gone,
                ..sound
            },
            "test jobs wait, because no worker serves them",
        ),
    ] {
        rig.serve(&[worker], 0).await;
        assert_eq!(rig.stuck().await, cause);
    }
    rig.start().await;
    assert_eq!(rig.stuck().await, "");
    rig.pass(LEASE_MILLIS).await;
    rig.start().await;
    assert!(
        rig.stuck()
            .await
            .ends_with("has run on worker for 0 s, in attempt 2")
    );
    let hidden = rig
        .queue
        .survey(None, Some(&"other".parse().unwrap()), rig.now())
        .await
        .unwrap();
    assert!(hidden.stuck.is_empty() && hidden.batches.is_empty());
}

#[tokio::test]
async fn two_toolchains_that_each_serve_a_part_leave_a_batch_where_it_is() {
    let mut rig = Rig::new().await;
    let batch = rig.prepared(1).await;
    assert!(rig.complete(&rig.start().await).await);
    let serving = |toolchain, kind| WorkerStatus {
        kinds: vec![JobKind::Prepare, kind],
        ..worker(toolchain, 1)
    };
    let halves = [
        serving("gcc 12", JobKind::Test),
        serving("gcc 13", JobKind::Check),
    ];
    rig.serve(&halves, 3 * TOOLCHAIN_WAIT_MILLIS).await;
    assert!(rig.stuck().await.ends_with("neither serves all its jobs"));
    assert_eq!(rig.status(&batch).await.restarts, 0);
    rig.serve(&halves[1..], 20_000).await;
    assert_eq!(rig.status(&batch).await.restarts, 1);
}
