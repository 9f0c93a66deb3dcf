//! The part of a stored plan that a queue needs. It holds no student's identity, and takes little
//! memory per submission.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proofmark_model::{Digest, Files};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::class::StudentCounts;
use crate::plan::{Version, Waiting};
use crate::{
    Arrival, Class, Draw, Job, JobKind, Note, Options, Outcome, Plan, Progress, Tool, digest_of,
};

/// Each method behaves like the [`Plan`] method of the same name.
#[derive(Debug)]
pub struct Schedule {
    /// The plan without its entries and blobs.
    plan: Plan,
    /// How many students handed in each program, by assignment digest.
    student_counts: HashMap<Digest, StudentCounts>,
    submissions: usize,
}

#[derive(Deserialize)]
struct Stored {
    version: Version,
    name: String,
    options: Options,
    entries: Vec<StoredEntry>,
    waiting: BTreeMap<Digest, Waiting>,
    blobs: Vec<Digest>,
    refreeze: bool,
    partial: bool,
}

#[derive(Deserialize)]
struct StoredEntry {
    assignment: Digest,
    submissions: Vec<StoredMember>,
}

#[derive(Deserialize)]
struct StoredMember {
    files: Result<Hashed, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(from = "Files")]
struct Hashed(Digest);

impl From<Files> for Hashed {
    fn from(files: Files) -> Self {
        Self(digest_of(&files))
    }
}

impl Schedule {
    /// Reads the JSON of a plan. Also returns [`Plan::blobs`], which a queue need not hold on to.
    pub fn from_json(json: &[u8]) -> serde_json::Result<(Self, Vec<Digest>)> {
        let stored: Stored = serde_json::from_slice(json)?;
        let (mut student_counts, mut submissions) = (HashMap::<_, StudentCounts>::new(), 0);
        for entry in stored.entries {
            submissions += entry.submissions.len();
            let student_counts = student_counts.entry(entry.assignment).or_default();
            for Hashed(program) in entry.submissions.into_iter().flat_map(|it| it.files) {
                *student_counts.entry(program).or_default() += 1;
            }
        }
        let plan = Plan {
            version: stored.version,
            name: stored.name,
            options: stored.options,
            entries: Vec::new(),
            waiting: stored.waiting,
            blobs: BTreeSet::new(),
            refreeze: stored.refreeze,
            kept: None,
            partial: stored.partial,
        };
        Ok((
            Self {
                plan,
                student_counts,
                submissions,
            },
            stored.blobs,
        ))
    }

    pub fn name(&self) -> &str {
        self.plan.name()
    }

    pub fn submissions(&self) -> usize {
        self.submissions
    }

    /// What the toolchain needs besides gcc.
    pub fn tools(&self) -> BTreeSet<Tool> {
        let each = self.plan.waiting.values().flat_map(|it| &it.tools);
        each.copied().collect()
    }

    pub fn roots(&self) -> Vec<Job> {
        self.plan.roots()
    }

    pub fn reuses(&self, job: &Job) -> bool {
        self.plan.reuses(job)
    }

    pub fn keeps(&self, job: &Job) -> bool {
        self.plan.keeps(job)
    }

    pub fn successors(&self, job: &Job, outcome: &Outcome) -> Vec<Job> {
        self.plan.successors(job, outcome)
    }

    pub fn forgone(&self, job: &Job, outcome: &Outcome) -> Vec<(JobKind, u64)> {
        self.plan.forgone(job, outcome)
    }

    pub fn progress(&self) -> Progress {
        self.plan.progress()
    }

    pub fn arrival(&self, job: &Job, outcome: &Outcome) -> Option<Arrival> {
        self.plan.arrival(job, outcome)
    }

    pub fn draw(&self, class: &Class, notes: Vec<Note>) -> Draw {
        let nobody = StudentCounts::new();
        Draw::new(
            class,
            notes,
            self.student_counts
                .get(&class.assignment)
                .unwrap_or(&nobody),
        )
    }
}
