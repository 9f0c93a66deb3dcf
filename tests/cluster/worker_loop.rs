//! A worker and a coordinator in this process, over real gRPC, with graders that need no gcc.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread::sleep;
use std::time::Duration;

use proofmark_coordinator::{ATTEMPTS, Access, Listeners, Queue, Tokens};
use proofmark_course::{Assignment, Course, Entry, Submission};
use proofmark_model::verdict::{Build, Tests};
use proofmark_model::{Blobs, Files, MemoryBlobs};
use proofmark_plan::{Finished, Job, JobKind, Options, Outcome, Plan, Preparation};
use proofmark_proto::{BatchState, CallError, Claimant, Client, LONGEST_WAIT, Order};
use proofmark_testbed::{RedisServer, eventually};
use proofmark_worker::{Fault, Grader, Settings, Worker};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinHandle;

const LEASE: Duration = Duration::from_secs(5);
const PAST_A_MESSAGE: usize = 5 << 20;

/// Answers each test job with a failed build, whose message it makes from the source.
struct Scripted<F>(F);

impl<F: Fn(&str) -> Result<String, Fault> + Send + Sync + 'static> Grader for Scripted<F> {
    fn toolchain(&self) -> &str {
        "scripted"
    }

    fn has_room(&self) -> bool {
        true
    }

    fn run(&self, job: &Job, blobs: &dyn Blobs) -> Result<Finished, Fault> {
        let outcome = if let Job::Test { subject, .. } = job {
            assert_eq!(blobs.get(subject.prepared).unwrap().len(), PAST_A_MESSAGE);
            let source = blobs.get(*subject.files.values().next().unwrap()).unwrap();
            failed_build(self.0(str::from_utf8(&source).unwrap())?)
        } else {
            Outcome::Prepare(Preparation::Ready {
                inferred: None,
                unit_tests: Vec::new(),
                prepared: blobs.put(&vec![7; PAST_A_MESSAGE]).unwrap(),
                warnings: Vec::new(),
            })
        };
        Ok(Finished {
            outcome,
            cpu_seconds: 0.0,
        })
    }
}

fn failed_build(message: String) -> Outcome {
    let (build, tests) = (Build::Error { message }, Tests::default());
    Outcome::Test {
        binary: None,
        build,
        tests,
        slowest: 0.0,
        notes: Default::default(),
    }
}

struct Rig {
    runtime: Runtime,

    client: Client,
    drain: watch::Sender<bool>,
    _serving: watch::Sender<bool>,
    _redis: RedisServer,
}

impl Rig {
    fn new() -> Self {
        let (runtime, redis) = (Runtime::new().unwrap(), RedisServer::start());
        let _inside = runtime.enter();
        let settings = proofmark_coordinator::Settings {
            redis: redis.url(),
            lease: LEASE,
            ..Default::default()
        };
        let queue = runtime.block_on(Queue::open(settings)).unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let access = Access::new(&[address], &Tokens::default(), None).unwrap();
        let (serving, stopping) = watch::channel(false);
        runtime.spawn(proofmark_coordinator::serve(
            queue.into(),
            Listeners {
                listener,
                identity: None,
                pipes: Client::in_process().1,
            },
            access,
            stopping,
        ));
        Self {
            client: Client::new(&address.to_string(), None).unwrap(),
            runtime,
            drain: watch::Sender::new(false),
            _serving: serving,
            _redis: redis,
        }
    }

    fn call<T>(&self, call: impl Future<Output = Result<T, CallError>>) -> T {
        self.runtime.block_on(call).unwrap()
    }

    fn worker(
        &self,
        slots: usize,
        script: impl Fn(&str) -> Result<String, Fault> + Send + Sync + 'static,
    ) -> JoinHandle<Result<(), CallError>> {
        let settings = Settings {
            name: "worker".into(),
            slots: NonZeroUsize::new(slots).unwrap(),
            jobs: Vec::new(),
            blob_cache_bytes: 8 << 20,
        };
        let _inside = self.runtime.enter();
        let (client, draining) = (self.client.clone(), self.drain.subscribe());
        tokio::spawn(Worker::new(client, Scripted(script), settings, draining).run())
    }

    /// One submission for each source, with a second file named `header`.
    fn submit(&self, sources: &[&str], header: &str) -> String {
        let blobs: &dyn Blobs = &MemoryBlobs::default();
        let submission = |(number, source): (usize, &&str)| {
            let digest = blobs.put(source.as_bytes()).unwrap();
            let files = Files::from([("a.c".into(), digest), (header.into(), digest)]);
            Submission {
                id: number.to_string(),
                files: Ok(files),
            }
        };
        let entries = vec![Entry {
            earlier: Vec::new(),
            register: Default::default(),
            name: "sum".into(),
            submissions: sources.iter().enumerate().map(submission).collect(),
            assignment: Assignment::default(),
            warnings: Vec::new(),
        }];
        let (name, jobs, methods) = ("course".into(), vec![JobKind::Test], Vec::new());
        let plan = Plan::new(Course { name, entries }, Options { jobs, methods }, blobs).unwrap();
        let digest = blobs.put_json(&plan).unwrap();
        let content = [plan.blobs(), vec![digest]].concat().into_iter();
        let content: Vec<_> = content.map(|one| (one, blobs.get(one).unwrap())).collect();
        assert_eq!(self.call(self.client.upload(&content)), content.len());
        assert_eq!(
            self.call(self.client.upload(&content)),
            0,
            "blobs travel once"
        );
        self.call(self.client.submit(&Order::new("key".into(), digest)))
            .id
    }

    fn outcomes(&self, batch: &str) -> Vec<Outcome> {
        let results = self
            .call(self.client.results(batch, JobKind::Test, 0))
            .results;
        results.into_iter().map(|(_, one)| one.outcome).collect()
    }

    fn finish(&self, batch: &str) -> Vec<Outcome> {
        eventually("the batch finishes", || {
            self.call(self.client.status(batch)).state == BatchState::Finished
        });
        self.outcomes(batch)
    }
}

#[test]
fn sources_plans_jobs_and_results_may_exceed_a_message() {
    let (rig, large) = (Rig::new(), "x".repeat(PAST_A_MESSAGE));
    rig.worker(1, |source| Ok(source.into()));
    let batch = rig.submit(&[&large], &large);
    assert!(rig.finish(&batch) == [failed_build(large)]);
}

#[test]
fn faults_use_up_attempts_and_outages_do_not() {
    for (source, runs, outcome) in [
        (
            "panics",
            ATTEMPTS,
            Outcome::InternalError("the job panicked".into()),
        ),
        ("fails", ATTEMPTS, Outcome::InternalError("fails".into())),
        ("outage", ATTEMPTS + 2, failed_build("at last".into())),
    ] {
        let (rig, counter) = (Rig::new(), Arc::new(AtomicU32::new(0)));
        let ran = counter.clone();
        rig.worker(2, move |source| {
            let run = counter.fetch_add(1, SeqCst) + 1;
            match source {
                "panics" => panic!("a bug"),
                "outage" if run == runs => Ok("at last".into()),
                _ => Err(Fault {
                    message: source.into(),
                    is_outage: source == "outage",
                }),
            }
        });
        assert_eq!(rig.finish(&rig.submit(&[source], "b.h")), [outcome]);
        assert_eq!(ran.load(SeqCst), runs);
    }
}

#[test]
fn a_last_attempt_runs_alone() {
    let rig = Rig::new();
    let (running, runs) = (AtomicU32::new(0), [const { AtomicU32::new(0) }; 3]);
    rig.worker(3, move |source| {
        running.fetch_add(1, SeqCst);
        sleep(Duration::from_millis(200));
        let message = format!("among {}", running.fetch_sub(1, SeqCst));
        match runs[source.len()].fetch_add(1, SeqCst) + 1 {
            ATTEMPTS => Ok(message),
            _ => Err(Fault {
                message,
                is_outage: false,
            }),
        }
    });
    let outcomes = rig.finish(&rig.submit(&["", "x", "xx"], "b.h"));
    assert_eq!(outcomes, vec![failed_build("among 1".into()); 3]);
}

#[test]
fn a_draining_worker_finishes_its_long_job_and_takes_no_other() {
    let (rig, started) = (Rig::new(), Arc::new(Barrier::new(2)));
    let starts = started.clone();
    let worker = rig.worker(1, move |_| {
        starts.wait();
        sleep(LEASE * 3 / 2);
        Ok("done".into())
    });
    let batch = rig.submit(&["one", "two"], "b.h");
    started.wait();
    rig.drain.send_replace(true);
    rig.runtime.block_on(worker).unwrap().unwrap();
    assert_eq!(rig.outcomes(&batch), [failed_build("done".into())]);
    assert_eq!(rig.call(rig.client.status(&batch)).running, 0);
}

fn claimant(kind: JobKind) -> Claimant {
    let (name, toolchain) = Default::default();
    Claimant {
        name,
        toolchain,
        kinds: vec![kind],
    }
}

#[test]
fn a_waiting_claim_gets_the_next_job_of_its_kinds() {
    let rig = Rig::new();
    let client = rig.client.clone();
    let waiting = async move {
        client
            .claim(&claimant(JobKind::Prepare), LONGEST_WAIT)
            .await
    };
    let waiting = rig.runtime.spawn(waiting);
    sleep(Duration::from_millis(300));
    let batch = rig.submit(&["one"], "b.h");
    let other = rig.call(rig.client.claim(&claimant(JobKind::Proof), Duration::ZERO));
    assert!(other.is_none());
    let lease = rig.runtime.block_on(waiting).unwrap().unwrap();
    assert_eq!(lease.unwrap().batch, batch);
}

#[test]
fn every_idle_slot_wakes_for_a_burst_of_jobs() {
    let (rig, together) = (Rig::new(), Barrier::new(12));
    rig.worker(12, move |source| {
        together.wait();
        Ok(source.into())
    });
    sleep(Duration::from_millis(300));
    let sources: Vec<_> = (0..12).map(|number| number.to_string()).collect();
    let batch = rig.submit(&Vec::from_iter(sources.iter().map(String::as_str)), "b.h");
    assert_eq!(rig.finish(&batch).len(), 12);
}
