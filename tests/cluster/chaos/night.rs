//! A cluster that is kept busy: one Redis, coordinators behind a balancer, and workers.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::thread::{self, sleep};
use std::time::Duration;

use proofmark_testbed::{Process, RedisServer, Site, SmallDisk, eventually, free_address};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::courses::{self, DEMO, Gate};
use super::ledger::Ledger;
use super::proxy::Proxy;
use super::servers::{Server, Worker};

pub const COORDINATORS: usize = 2;
const WORKERS: usize = 3;

pub const EXPIRIES: &str = "proofmark_lease_expiries_total";
pub const LATE_RESULTS: &str = "proofmark_late_results_total";
pub const RELEASES: &str = "proofmark_job_releases_total";
const FAILURES: &str = "proofmark_job_failures_total";
const FINISHED: &str = "proofmark_jobs_finished_total";

pub struct Night {
    pub workers: Vec<Worker>,
    pub coordinators: Vec<Server>,
    pub balancer: Proxy,
    pub redis: RedisServer,
    pub redis_disk: SmallDisk,
    pub random: ChaCha8Rng,
    pub ledger: Ledger,
    listen: [SocketAddr; COORDINATORS],
    /// A `submit --out` of the demo, which waits through whatever happens.
    demo: Option<Process>,
    /// Batches to export at the end, when all faults have had their chance to harm them.
    accepted: Vec<(String, Gate)>,
    /// The counters of coordinators that have ended.
    past: BTreeMap<&'static str, f64>,
    pub site: Site,
}

/// A batch with a job that waits at a closed gate.
pub struct Held {
    pub batch: String,
    pub gate: Gate,
    /// The place of the worker that runs it.
    pub worker: usize,
}

/// The id that a `submit` prints first.
pub fn batch_of(submit: &Process) -> String {
    eventually("the id is printed", || {
        assert!(!submit.stderr().contains("error: "), "{}", submit.stderr());
        submit.stdout().contains('\n')
    });
    submit.stdout().lines().next().unwrap().into()
}

impl Night {
    pub fn begin(gates: usize, random: ChaCha8Rng) -> Self {
        let (mut site, redis_disk) = (Site::new(), SmallDisk::new(256));
        let redis = RedisServer::start_on(redis_disk.path());
        courses::write(&site, gates);
        let ledger = Ledger::open(&site);
        let listen = [(); COORDINATORS].map(|()| free_address());
        let balancer = Proxy::to(&listen);
        site.variables = vec![("PROOFMARK_COORDINATOR", balancer.address.to_string())];
        let night = Self {
            coordinators: listen
                .map(|at| Server::coordinator(&mut site, at, redis.address))
                .into(),
            workers: (0..WORKERS)
                .map(|_| Worker::start(&mut site, &balancer))
                .collect(),
            balancer,
            redis,
            redis_disk,
            random,
            ledger,
            listen,
            demo: None,
            accepted: Vec::new(),
            past: BTreeMap::new(),
            site,
        };
        night.wait_for_coordinators(true);
        night
    }

    pub fn wait_for_coordinators(&self, are_ready: bool) {
        for coordinator in &self.coordinators {
            coordinator.wait_until_ready(are_ready);
        }
    }

    /// Submits this fault's assignment, to be checked at the end, and waits for its job at the gate.
    pub fn hold(&mut self, number: usize) -> Held {
        let (held, mut submit) = self.hold_with(number, "");
        assert!(submit.wait().success(), "{}", submit.stderr());
        self.check_later(&held.batch, held.gate);
        held
    }

    /// Leaves the batch and its `submit`, which gets these flags, to the caller.
    pub fn hold_with(&mut self, number: usize, flags: &str) -> (Held, Process) {
        let gate = Gate(number);
        gate.close(&self.site);
        let submit = self
            .site
            .spawn(&format!("submit {} {flags}", gate.selection()));
        let batch = batch_of(&submit);
        let worker = self.worker_at(gate, None);
        self.keep_busy();
        // So that the demo's jobs are struck at any stage.
        sleep(Duration::from_millis(self.random.random_range(0..300)));
        assert!(!self.has_finished(&batch));
        (
            Held {
                batch,
                gate,
                worker,
            },
            submit,
        )
    }

    fn keep_busy(&mut self) {
        if self
            .demo
            .as_ref()
            .is_some_and(|demo| self.has_finished(&batch_of(demo)))
        {
            self.finish_demo();
        }
        let submit = || {
            self.site
                .spawn(&format!("submit {DEMO} --no-cache --out demo"))
        };
        batch_of(self.demo.get_or_insert_with(submit));
    }

    pub fn finish_demo(&mut self) {
        if let Some(mut submit) = self.demo.take() {
            assert!(submit.wait().success(), "{}", submit.stderr());
            self.ledger.check(DEMO, &self.site.rows("demo"));
            for file in ["grades.csv", "notices.jsonl"] {
                let [found, expected] = ["demo", "undisturbed/demo"]
                    .map(|out| self.site.read(&format!("{out}/{file}")));
                assert_eq!(found, expected);
            }
            // Or the next would be a regrading.
            std::fs::remove_dir_all(self.site.path("demo")).unwrap();
        }
    }

    /// The place of a worker, other than `except`, whose job is at the gate.
    pub fn find_worker_at(&self, gate: Gate, except: Option<usize>) -> Option<usize> {
        let mut others = (0..WORKERS).filter(|&place| Some(place) != except);
        others.find(|&place| gate.holds_a_job_in(self.workers[place].disk.path()))
    }

    /// Waits for such a worker.
    pub fn worker_at(&self, gate: Gate, except: Option<usize>) -> usize {
        let mut found = None;
        eventually("a job is at the gate", || {
            found = self.find_worker_at(gate, except);
            found.is_some()
        });
        found.unwrap()
    }

    /// Starts a worker in the place of one that has ended.
    pub fn replace_worker(&mut self, place: usize) {
        self.workers[place] = Worker::start(&mut self.site, &self.balancer);
    }

    pub fn kill_coordinator(&mut self, place: usize) {
        for counter in [EXPIRIES, LATE_RESULTS, RELEASES, FAILURES, FINISHED] {
            *self.past.entry(counter).or_default() += self.coordinators[place].metric(counter);
        }
        self.coordinators[place].kill();
    }

    pub fn restart_coordinator(&mut self, place: usize) {
        self.coordinators[place] =
            Server::coordinator(&mut self.site, self.listen[place], self.redis.address);
        self.coordinators[place].wait_until_ready(true);
    }

    /// Over all coordinators that there have been.
    pub fn count(&self, counter: &str) -> f64 {
        let present = self
            .coordinators
            .iter()
            .map(|coordinator| coordinator.metric(counter));
        present.chain(self.past.get(counter).copied()).sum()
    }

    pub fn has_finished(&self, batch: &str) -> bool {
        let status = self.site.succeed(&format!("status {batch}"));
        status
            .lines()
            .any(|line| line.split_whitespace().eq(["state", "finished"]))
    }

    pub fn wait_for(&self, batch: &str) {
        eventually(&format!("batch {batch} has finished"), || {
            self.has_finished(batch)
        });
    }

    pub fn export(&self, batch: &str) -> Vec<Value> {
        self.wait_for(batch);
        let out = format!("exported/{batch}");
        self.site.succeed(&format!("export {batch} --out {out}"));
        self.site.rows(&out)
    }

    pub fn check_later(&mut self, batch: &str, gate: Gate) {
        self.accepted.push((batch.into(), gate));
    }

    pub fn end(mut self) {
        self.finish_demo();
        for (batch, gate) in &self.accepted {
            let found = self.export(batch);
            self.ledger.check(&gate.name(), &found);
        }
        for gauge in ["proofmark_jobs_pending", "proofmark_jobs_running"] {
            eventually(&format!("{gauge} is 0"), || {
                self.coordinators[0].metric(gauge) == 0.0
            });
        }
        let Ledger {
            batches,
            rows,
            internal_errors,
            ..
        } = self.ledger;
        println!("{batches} batches, {rows} rows, {internal_errors} with an internal error");
        for counter in [FINISHED, EXPIRIES, LATE_RESULTS, RELEASES, FAILURES] {
            println!("{counter} {}", self.count(counter));
        }
        assert_eq!(self.count(FAILURES), 0.0, "no fault is a job's failure");
        let workers = self.workers.iter_mut().map(|worker| &mut worker.server);
        workers.chain(&mut self.coordinators).for_each(Server::stop);
    }
}

impl Drop for Night {
    fn drop(&mut self) {
        if thread::panicking() {
            let workers = self.workers.iter().map(|worker| &worker.server);
            let logs = workers
                .chain(&self.coordinators)
                .map(|server| server.process.stderr());
            for log in logs.chain([self.redis.log()]) {
                let lines = Vec::from_iter(log.lines());
                eprintln!("\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
            }
        }
    }
}
