//! A queue with a mock clock, and a course whose jobs need no compiler.

use std::time::Duration;

use proofmark_coordinator::{Claim, Origin, Queue, QueueError, Settings, Time};
use proofmark_course::{Assignment, Course, Entry, Submission};
use proofmark_model::verdict::{Build, Tests};
use proofmark_model::{Blobs, Digest, MemoryBlobs};
use proofmark_plan::{Finished, Job, JobId, JobKind, Options, Outcome, Plan, Preparation};
use proofmark_proto::{BatchStatus, Claimant, Document, Lease, Order, Owner, fresh_id};
use proofmark_testbed::RedisServer;

pub const LEASE_MILLIS: u64 = 1000;
pub const KEEP_MILLIS: u64 = 1_000_000;
pub const TOOLCHAIN_WAIT_MILLIS: u64 = 60_000;

pub struct Rig {
    pub redis: RedisServer,
    pub queue: Queue,
    pub millis: u64,
    pub toolchain: &'static str,
    pub kinds: Vec<JobKind>,
    pub owner: Owner,
}

impl Rig {
    pub async fn new() -> Self {
        let redis = RedisServer::start();
        let mut rig = Self {
            queue: open(&redis).await,
            redis,
            millis: 1,
            toolchain: "gcc 12",
            kinds: JobKind::ALL.into(),
            owner: Owner::default(),
        };
        rig.pass(LEASE_MILLIS).await;
        rig
    }

    pub fn now(&self) -> Time {
        Time::Millis(self.millis)
    }

    /// Lets time pass with the coordinator in service.
    pub async fn pass(&mut self, millis: u64) {
        let end = self.millis + millis;
        self.queue.sweep(self.now()).await.unwrap();
        while self.millis < end {
            self.millis = end.min(self.millis + LEASE_MILLIS / 2);
            self.queue.sweep(self.now()).await.unwrap();
        }
    }

    pub async fn command(&self, words: &str) -> redis::Value {
        let client = redis::Client::open(self.redis.url()).unwrap();
        let mut command = redis::Cmd::new();
        command.arg(words.split(' ').collect::<Vec<_>>());
        command
            .query(&mut client.get_connection().unwrap())
            .unwrap()
    }

    /// Stores a plan of one preparation, and a test and a check for each submission.
    pub async fn upload(&self, submissions: usize) -> Result<Digest, QueueError> {
        let jobs = vec![JobKind::Test, JobKind::Check];
        self.upload_plan(Assignment::default(), jobs, submissions)
            .await
    }

    pub async fn upload_plan(
        &self,
        assignment: Assignment,
        jobs: Vec<JobKind>,
        submissions: usize,
    ) -> Result<Digest, QueueError> {
        let blobs: &dyn Blobs = &MemoryBlobs::default();
        let submission = |number| Submission {
            id: format!("s{number:03}"),
            files: Ok([("a.c".into(), blobs.put_json(&number).unwrap())].into()),
        };
        let entry = Entry {
            earlier: Vec::new(),
            register: Default::default(),
            name: "sum".into(),
            assignment,
            submissions: (0..submissions).map(submission).collect(),
            warnings: Vec::new(),
        };
        let (name, entries) = ("course".into(), vec![entry]);
        let options = Options {
            jobs,
            methods: Vec::new(),
        };
        let plan = Plan::new(Course { name, entries }, options, blobs).unwrap();
        let digest = blobs.put_json(&plan).unwrap();
        let all = plan.blobs().into_iter().chain([digest]);
        let all: Vec<_> = all.map(|one| (one, blobs.get(one).unwrap())).collect();
        self.queue
            .store(&self.owner, &all, Origin::NewBatch)
            .await?;
        Ok(digest)
    }

    pub async fn order(
        &self,
        key: &str,
        plan: Digest,
        no_cache: bool,
    ) -> Result<BatchStatus, QueueError> {
        let order = Order {
            no_cache,
            ..Order::new(key.into(), plan)
        };
        self.queue.submit(&self.owner, &order, self.now()).await
    }

    pub async fn submit(&self, submissions: usize, no_cache: bool) -> String {
        let plan = self.upload(submissions).await.unwrap();
        self.order(&fresh_id(), plan, no_cache).await.unwrap().id
    }

    /// A batch whose tests are ready to run.
    pub async fn prepared(&self, submissions: usize) -> String {
        let batch = self.submit(submissions, true).await;
        let lease = self.claim_of(&self.queue, &[JobKind::Prepare]).await;
        assert!(self.complete(&lease.unwrap()).await);
        batch
    }

    pub async fn claim_on(&self, queue: &Queue) -> Option<Lease> {
        self.claim_of(queue, &self.kinds).await
    }

    async fn claim_of(&self, queue: &Queue, kinds: &[JobKind]) -> Option<Lease> {
        let claimant = Claimant {
            name: "worker".into(),
            toolchain: self.toolchain.into(),
            kinds: kinds.into(),
        };
        loop {
            match queue.claim(&claimant, self.now()).await.unwrap() {
                Claim::Leased(lease) => return Some(lease),
                Claim::Reused => {}
                Claim::Nothing => return None,
            }
        }
    }

    pub async fn claim(&self) -> Option<Lease> {
        self.claim_on(&self.queue).await
    }

    pub async fn start(&self) -> Lease {
        let lease = self.claim().await.expect("a job is queued");
        assert!(self.renew(&lease).await);
        lease
    }

    pub async fn renew(&self, lease: &Lease) -> bool {
        let held = self.queue.renew(&lease.token, true, self.now());
        held.await.unwrap()
    }

    pub async fn complete(&self, lease: &Lease) -> bool {
        let result = document(outcome(lease));
        let held = self.queue.complete(&lease.token, result, &[], self.now());
        held.await.unwrap()
    }

    /// Runs every job that comes, and counts them.
    pub async fn drain(&self) -> usize {
        let mut jobs = 0;
        while let Some(lease) = self.claim().await {
            assert!(self.complete(&lease).await);
            jobs += 1;
        }
        jobs
    }

    pub async fn status(&self, batch: &str) -> BatchStatus {
        self.queue.status(batch, self.now()).await.unwrap()
    }

    pub async fn outcomes(&self, batch: &str) -> Vec<(JobId, Outcome)> {
        let mut outcomes = Vec::new();
        for kind in JobKind::ALL {
            for (job, result) in self.queue.results(batch, kind, 0).await.unwrap().1 {
                let (_, json) = &self.queue.load_some(&self.owner, &[result]).await.unwrap()[0];
                let finished: Finished = serde_json::from_slice(json).unwrap();
                outcomes.push((job, finished.outcome));
            }
        }
        outcomes
    }

    pub async fn keys(&self, pattern: &str) -> Vec<String> {
        let keys = self.command(&format!("KEYS proofmark:{pattern}")).await;
        let mut keys: Vec<String> = redis::from_redis_value(keys).unwrap();
        keys.sort();
        keys
    }

    pub async fn assert_idle(&self) {
        let load = self.queue.load().await.unwrap();
        assert!(
            load.values().all(|&load| load == Default::default()),
            "{load:?}"
        );
        for keys in [
            "leases",
            "held",
            "running*",
            "ready:*",
            "batch:*:queue:*",
            "batch:*:jobs",
            "batch:*:rounds",
            "batch:*:notes:*",
        ] {
            assert_eq!(self.keys(keys).await, [""; 0]);
        }
    }
}

pub fn settings(redis: &RedisServer) -> Settings {
    Settings {
        redis: redis.url(),
        lease: Duration::from_millis(LEASE_MILLIS),
        keep: Some(Duration::from_millis(KEEP_MILLIS)),
        toolchain_wait: Duration::from_millis(TOOLCHAIN_WAIT_MILLIS),
        ..Settings::default()
    }
}

pub async fn open(redis: &RedisServer) -> Queue {
    Queue::open(settings(redis)).await.unwrap()
}

pub fn kind(lease: &Lease) -> JobKind {
    job(lease).kind()
}

/// The outcome that a healthy worker would report.
pub fn outcome(lease: &Lease) -> Outcome {
    outcome_of(&job(lease))
}

fn job(lease: &Lease) -> Job {
    let Document::Inline(json) = &lease.job else {
        panic!("these jobs are small");
    };
    serde_json::from_slice(json).unwrap()
}

pub fn outcome_of(job: &Job) -> Outcome {
    match *job {
        Job::Prepare { assignment, .. } => Outcome::Prepare(Preparation::Ready {
            inferred: None,
            unit_tests: Vec::new(),
            prepared: assignment,
            warnings: Vec::new(),
        }),
        Job::Test { .. } => Outcome::Test {
            binary: None,
            slowest: 0.0,
            notes: Default::default(),
            build: Build::Ok,
            tests: Tests::default(),
        },
        _ => Outcome::Check(Default::default()),
    }
}

pub fn document(outcome: Outcome) -> Document {
    let finished = Finished {
        outcome,
        cpu_seconds: 0.25,
    };
    Document::Inline(serde_json::to_vec(&finished).unwrap())
}
