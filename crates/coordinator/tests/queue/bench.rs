//! A queue with a clock that the test turns, and a course whose jobs need no compiler.

use std::time::Duration;

use proofmark_coordinator::{Claim, Origin, Queue, QueueError, Time};
use proofmark_course::{Assignment, Blobs, Course, Digest, Entry, MemoryBlobs, Submission};
use proofmark_plan::verdict::{Build, Check, Tests};
use proofmark_plan::{Finished, Job, JobId, JobKind, Options, Outcome, Plan, Preparation};
use proofmark_proto::{BatchStatus, Claimant, Document, Lease, fresh_id};

use crate::redis_server::RedisServer;

pub const LEASE_MILLIS: u64 = 1000;

pub struct Bench {
    pub redis: RedisServer,
    pub queue: Queue,
    pub millis: u64,
    pub toolchain: &'static str,
}

impl Bench {
    pub async fn new() -> Self {
        let redis = RedisServer::start();
        let mut bench = Self {
            queue: open(&redis).await,
            redis,
            millis: 1,
            toolchain: "gcc 12",
        };
        bench.pass(LEASE_MILLIS).await;
        bench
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
        self.queue.store(&all, Origin::NewBatch).await?;
        Ok(digest)
    }

    pub async fn submit(&self, submissions: usize, no_cache: bool) -> String {
        let (key, plan) = (fresh_id(), self.upload(submissions).await.unwrap());
        let status = self.queue.submit(&key, plan, no_cache, self.now());
        status.await.unwrap().id
    }

    /// A batch whose tests are ready to run.
    pub async fn prepared(&self, submissions: usize) -> String {
        let batch = self.submit(submissions, true).await;
        assert!(self.complete(&self.start().await).await);
        batch
    }

    pub async fn claim_on(&self, queue: &Queue) -> Option<Lease> {
        let claimant = Claimant {
            name: "worker".into(),
            toolchain: self.toolchain.into(),
            kinds: JobKind::ALL.into(),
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
        let held = self.queue.complete(&lease.token, result, self.now());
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
            for (job, result) in self.queue.results(batch, kind, 0).await.unwrap() {
                let (_, json) = &self.queue.load_some(&[result]).await.unwrap()[0];
                let finished: Finished = serde_json::from_slice(json).unwrap();
                outcomes.push((job, finished.outcome));
            }
        }
        outcomes
    }

    pub async fn assert_idle(&self) {
        let load = self.queue.load().await.unwrap();
        assert!(
            load.values().all(|&load| load == Default::default()),
            "{load:?}"
        );
        for keys in [
            "lease*",
            "ready:*",
            "batch:*:queue:*",
            "batch:*:jobs",
            "batch:*:rounds",
            "batch:*:notes:*",
        ] {
            let left = self.command(&format!("KEYS proofmark:{keys}")).await;
            assert_eq!(left, redis::Value::Array(Vec::new()));
        }
    }
}

pub async fn open(redis: &RedisServer) -> Queue {
    let lease = Duration::from_millis(LEASE_MILLIS);
    Queue::open(&redis.url(), lease).await.unwrap()
}

/// What a sound worker would answer.
pub fn outcome(lease: &Lease) -> Outcome {
    let Document::Inline(json) = &lease.job else {
        panic!("these jobs are small");
    };
    outcome_of(&serde_json::from_slice(json).unwrap())
}

pub fn outcome_of(job: &Job) -> Outcome {
    match *job {
        Job::Prepare { assignment, .. } => Outcome::Prepare(Preparation::Ready {
            inferred: None,
            prepared: assignment,
            warnings: Vec::new(),
        }),
        Job::Test { .. } => Outcome::Test {
            slowest: 0.0,
            build: Build::Ok,
            tests: Tests::default(),
        },
        _ => Outcome::Check(Check::default()),
    }
}

pub fn document(outcome: Outcome) -> Document {
    let finished = Finished {
        outcome,
        cpu_seconds: 0.25,
    };
    Document::Inline(serde_json::to_vec(&finished).unwrap())
}
