//! The second round, in which the class helps itself.
//!
//! The first round of an assignment ends at a barrier, which counts its `check` and `proof` jobs as they end or
//! are forgone. Each leaves at most a small [`Note`]. The last one sets free the jobs of a [`Draw`].

mod draw;
mod note;

use std::collections::HashMap;

use proofmark_model::verdict::{Finding, Proof, Screening};
use proofmark_model::{Digest, Files, Input, Method};

use serde::{Deserialize, Serialize};

use crate::{Job, JobKind, Outcome, Plan, Remark, Results, Subject};
pub(crate) use draw::Heads;
pub use draw::{Draw, QUORUM};
pub use note::{Note, is_open};
pub(crate) use note::{is_contested, refuting};

/// All who are graded on one assignment in the same way. It has one frozen pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    pub assignment: Digest,
    pub prepared: Digest,
    pub methods: Vec<Method>,
    /// Whether `check` runs, whose findings are witnesses too.
    pub checked: bool,
    /// Whether it votes on wrong answers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputes: bool,
}

/// What a pool is made from, and who waits for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidates {
    /// The smallest first.
    pub witnesses: Vec<Input>,
    /// Submissions that were proved with no assumption, each with its certificate.
    pub stones: Vec<(Files, serde_json::Value)>,
    /// Submissions that are undecided, or proved with an assumption.
    pub open: Vec<(Files, Screening)>,
    /// Submissions that are refuted by a wrong answer to a generated input, which the class may dispute.
    #[serde(default)]
    pub contested: Vec<Files>,
    /// The commonest of those inputs, and the different programs that vote on them. Both are empty if most are proved.
    #[serde(default)]
    pub questions: Vec<Input>,
    #[serde(default)]
    pub voters: Vec<Files>,
    /// How many different submissions were handed in.
    pub programs: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    /// `None` if there is nothing to try. Only the runner knows its format.
    pub pool: Option<Digest>,
    /// How many different submissions it was drawn from.
    pub programs: usize,
    /// The inputs on which most of them agree against the reference, as the teacher is told of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Remark>,
}

/// What the second round adds to the first. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub proof: Option<Proof>,
    /// The fault behind a refutation.
    pub finding: Option<Finding>,
}

/// A job's end, as the barrier of its assignment counts it.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub class: Class,
    /// How many of the awaited jobs this accounts for: itself, or those that a failed build forgoes.
    pub jobs: u64,
    pub awaited: u64,
    pub note: Option<Note>,
}

impl Class {
    pub fn subject(&self, files: &Files) -> Subject {
        Subject {
            assignment: self.assignment,
            prepared: self.prepared,
            files: files.clone(),
        }
    }

    pub(crate) fn freeze(&self, candidates: Candidates) -> Job {
        Job::Freeze {
            class: self.clone(),
            candidates: Box::new(candidates),
        }
    }

    pub(crate) fn second(&self, files: &Files, screening: Screening, pool: Digest) -> Job {
        Job::Second {
            subject: self.subject(files),
            methods: self.methods.clone(),
            screening,
            pool,
        }
    }

    /// `None` unless the class has a dispute.
    pub(crate) fn appeal(&self, files: &Files, frozen: &Frozen) -> Option<Job> {
        Some(Job::Appeal {
            subject: self.subject(files),
            methods: self.methods.clone(),
            pool: frozen.pool.filter(|_| !frozen.disputes.is_empty())?,
        })
    }
}

impl Plan {
    /// `None` if the assignment has no second round.
    pub(crate) fn class(&self, assignment: Digest, prepared: Digest) -> Option<Class> {
        let waiting = self.waiting.get(&assignment)?;
        waiting.second_round.then(|| Class {
            disputes: waiting.disputes,
            assignment,
            prepared,
            methods: self.options().methods.clone(),
            checked: self.options().asks(JobKind::Check),
        })
    }

    /// `None` if no barrier waits for this job, or if its successors stand in for it.
    pub fn arrival(&self, job: &Job, outcome: &Outcome) -> Option<Arrival> {
        let (subject, jobs) = match job {
            Job::Test { subject, .. } => (subject, self.forgone(job, outcome).len() as u64),
            Job::Check { subject } | Job::Proof { subject, .. } => (subject, 1),
            _ => return None,
        };
        let class = self.class(subject.assignment, subject.prepared)?;
        let programs = self.waiting[&class.assignment].programs.len();
        (jobs > 0).then(|| Arrival {
            awaited: (programs * self.options().after_build().count()) as u64,
            note: Note::of(job, &subject.files, outcome),
            class,
            jobs,
        })
    }

    /// The jobs that the barrier sets free, or `None` while the first round is not over.
    pub(crate) fn after_barrier(&self, class: &Class, results: &Results) -> Option<Vec<Job>> {
        let mut notes = Vec::new();
        for program in &self.waiting[&class.assignment].programs {
            let files = &program.files();
            let mut jobs = vec![self.job(JobKind::Test, class.subject(files))];
            while let Some(job) = jobs.pop() {
                let outcome = &results.get(&job.id())?.outcome;
                notes.extend(Note::of(&job, files, outcome));
                jobs.extend(self.successors(&job, outcome));
            }
        }
        Some(self.draw(class, notes).jobs(results))
    }
}

/// The barriers of a batch that runs in one process.
#[derive(Default)]
pub struct Barriers {
    arrived: HashMap<Digest, u64>,
}

impl Barriers {
    /// The jobs that can start because `job`, which `results` holds, was the last of a first round.
    pub fn pass(&mut self, plan: &Plan, job: &Job, results: &Results) -> Vec<Job> {
        let finished = results.get(&job.id());
        let Some(arrival) = finished.and_then(|finished| plan.arrival(job, &finished.outcome))
        else {
            return Vec::new();
        };
        let arrived = self.arrived.entry(arrival.class.assignment).or_default();
        *arrived += arrival.jobs;
        if *arrived < arrival.awaited {
            return Vec::new();
        }
        let jobs = plan.after_barrier(&arrival.class, results);
        jobs.expect("each awaited job has arrived")
    }
}
