//! The second round, which tries the class's witnesses and proofs on the submissions that are still
//! undecided.
//!
//! The first round of an assignment ends at a barrier, which counts its `check` and `proof` jobs as
//! they end or are skipped. Each job leaves at most one small [`Note`]. The last one releases the
//! jobs of a [`Draw`].

mod draw;
mod note;

use proofmark_model::verdict::Screening;
use proofmark_model::{Digest, Files};

use crate::{Candidates, Class, Frozen, Job, JobKind, Outcome, Plan, Results, Subject};
pub(crate) use draw::StudentCounts;
pub use draw::{Draw, QUORUM};
pub use note::{Note, is_open};
pub(crate) use note::{is_contested, refuting};

/// The arrival of a finished job at its assignment's barrier.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub class: Class,
    /// How many of the awaited jobs this accounts for: the job itself, or those that a failed build
    /// skips.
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

    /// The `Appeal` job of a submission, or `None` if the class has no dispute.
    pub(crate) fn appeal(&self, files: &Files, frozen: &Frozen) -> Option<Job> {
        Some(Job::Appeal {
            subject: self.subject(files),
            methods: self.methods.clone(),
            pool: frozen.pool.filter(|_| !frozen.disputes.is_empty())?,
        })
    }
}

impl Plan {
    /// The assignment's class, or `None` if it has no second round.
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

    /// The job's arrival, or `None` if no barrier waits for it or its successors will arrive in its
    /// place.
    pub fn arrival(&self, job: &Job, outcome: &Outcome) -> Option<Arrival> {
        let (subject, jobs) = match job {
            Job::Test { subject, .. } => (subject, self.forgone(job, outcome).len() as u64),
            Job::Check { subject, .. } | Job::Proof { subject, .. } => (subject, 1),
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

    /// The jobs that the barrier releases, or `None` while the first round is not over.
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
