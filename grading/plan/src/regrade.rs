//! What a plan reuses from an earlier grading.
//!
//! Most reuse needs no rule, since a job whose inputs are unchanged keeps its id. A proof job reads
//! the tests, but its proof holds for every valid input, so it also stays valid when only the tests
//! change.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_model::verdict::{Proof, Proofs};
use proofmark_model::{BlobError, Blobs, Digest};

use serde::{Deserialize, Serialize};

use crate::plan::Planned;
use crate::{
    Candidates, Cause, Finished, Job, JobKind, Outcome, Plan, Preparation, Results, Row, Subject,
    digest_of,
};

/// A grading that has ended.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub toolchains: Vec<String>,
    pub plan: Plan,
    pub results: Results,
}

/// Proofs that are valid under this toolchain, provided that each test is a valid input.
#[derive(Serialize, Deserialize)]
pub struct Settled {
    pub toolchain: String,
    pub proofs: Proofs,
}

#[derive(Clone, Debug, Default)]
pub struct Regrade {
    /// The submissions or students to regrade. An empty list means all.
    pub only: Vec<String>,
    pub never_lower: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum RegradeError {
    #[error(
        "there is no submission or student `{0}`\n  help: give `--only` an id that grades.csv has"
    )]
    Nobody(String),
    #[error(transparent)]
    Store(#[from] BlobError),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub rows: Vec<Row>,
    /// The lowest allowed scores, by assignment and submission.
    pub floors: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Kept {
    /// Drops the floors of withdrawn submissions. No row reads them, and an erasure could not tell
    /// whose they are.
    pub fn drop_unused_floors(&mut self, entries: &[Planned]) {
        for (assignment, floors) in &mut self.floors {
            let entries = entries.iter().filter(|entry| entry.name == *assignment);
            let ids: BTreeSet<_> = entries
                .flat_map(|entry| &entry.submissions)
                .map(|member| &member.id)
                .collect();
            floors.retain(|id, _| ids.contains(id));
        }
    }
}

impl Record {
    /// The recorded result of `job`, if it came from this toolchain, has no internal error, and
    /// names no blob that may have been deleted.
    pub fn result(&self, job: &Job, toolchain: &str) -> Option<Finished> {
        let finished = self
            .results
            .get(&job.id())
            .filter(|_| self.toolchains == [toolchain])?;
        let names_content = matches!(
            finished.outcome,
            Outcome::Prepare(_) | Outcome::Freeze(_) | Outcome::Index { .. }
        );
        (!names_content && !finished.outcome.has_internal_error()).then(|| finished.clone())
    }

    fn outcome(&self, job: &Job) -> Option<&Outcome> {
        Some(&self.results.get(&job.id())?.outcome)
    }
}

fn assumes_nothing(proofs: &Proofs) -> bool {
    let mut all = [&proofs.proof, &proofs.shape]
        .into_iter()
        .chain(proofs.properties.values());
    all.all(|proof| {
        matches!(proof, Proof::Skipped)
            || matches!(proof, Proof::Proved { assumes, .. } if assumes.is_empty())
    })
}

impl Plan {
    /// Whether one of the `kept` rows has a dispute that the pool of this grading lacks. That happens if the cache has
    /// lost the pool, and those who disputed are no longer in the course.
    pub(crate) fn has_lost_dispute(
        &self,
        assignment: Digest,
        kept: &[Row],
        results: &Results,
    ) -> bool {
        let outcome = |job: Job| Some(&results.get(&job.id())?.outcome);
        let Some(&Outcome::Prepare(Preparation::Ready { prepared, .. })) =
            outcome(self.prepare(assignment))
        else {
            return false;
        };
        let class = self.class(assignment, prepared);
        let frozen = class.and_then(|class| outcome(class.freeze(Candidates::default())));
        let disputes = |row: &Row| {
            row.provenance.assignment == Some(assignment)
                && row.proof.refutation().is_some_and(|it| it.disputed)
        };
        matches!(frozen, Some(Outcome::Freeze(frozen)) if frozen.disputes.is_empty())
            && kept.iter().any(disputes)
    }

    pub(crate) fn kept(&self, blobs: &dyn Blobs) -> Result<Kept, BlobError> {
        self.kept
            .map_or(Ok(Kept::default()), |digest| blobs.get_json(digest))
    }

    /// Takes over the proofs of assignments in which only the tests have changed.
    pub fn inherit(&mut self, record: &Record, blobs: &dyn Blobs) -> Result<(), BlobError> {
        let options = self.options();
        // The tests must run, because a failing test has to refute the inherited proof.
        let is_fit =
            options.asks(JobKind::Test) && options.methods == record.plan.options().methods;
        let ([toolchain], true) = (&record.toolchains[..], is_fit) else {
            return Ok(());
        };
        let mut found = Vec::new();
        for entry in self.entries.iter().filter(|entry| entry.basis.is_some()) {
            let is_earlier_version =
                |old: &&Planned| old.basis == entry.basis && old.assignment != entry.assignment;
            let Some(&Planned { assignment, .. }) =
                record.plan.entries.iter().find(is_earlier_version)
            else {
                continue;
            };
            let Some(&Outcome::Prepare(Preparation::Ready { prepared, .. })) =
                record.outcome(&record.plan.prepare(assignment))
            else {
                continue;
            };
            for program in &self.waiting[&entry.assignment].programs {
                let files = &program.files();
                let job = record.plan.job(
                    JobKind::Proof,
                    Subject {
                        assignment,
                        prepared,
                        files: files.clone(),
                    },
                );
                if let Some(Outcome::Proof(proofs)) = record.outcome(&job)
                    && assumes_nothing(proofs)
                {
                    found.push((entry.assignment, digest_of(files), proofs));
                }
            }
        }
        for (assignment, program, proofs) in found {
            let settled = self.store(
                &Settled {
                    toolchain: toolchain.clone(),
                    proofs: (**proofs).clone(),
                },
                blobs,
            )?;
            self.waiting
                .entry(assignment)
                .or_default()
                .settled
                .insert(program, settled);
        }
        Ok(())
    }

    /// Makes the rows depend on `earlier` ones, as far as `regrade` asks for that.
    pub fn narrow(
        &mut self,
        regrade: &Regrade,
        earlier: &[Row],
        blobs: &dyn Blobs,
    ) -> Result<(), RegradeError> {
        if regrade.only.is_empty() && !regrade.never_lower {
            return Ok(());
        }
        let mut kept = Kept::default();
        if !regrade.only.is_empty() {
            self.select(&regrade.only, blobs)?;
            let is_selected = |row: &&Row| {
                let entries = self
                    .entries
                    .iter()
                    .filter(|entry| entry.name == row.assignment);
                entries
                    .flat_map(|entry| &entry.selected)
                    .any(|ids| ids.contains(&row.submission))
            };
            kept.rows
                .extend(earlier.iter().filter(|row| !is_selected(row)).cloned());
        }
        for row in earlier.iter().filter(|_| regrade.never_lower) {
            // The floor is the score before any override, so that a withdrawn override has no
            // lasting effect.
            let manual = row
                .adjustments
                .iter()
                .find(|it| it.cause == Cause::Override);
            let floor = manual.map_or(row.score, |it| it.from).or(row.floor);
            kept.floors
                .entry(row.assignment.clone())
                .or_default()
                .extend(floor.map(|floor| (row.submission.clone(), floor)));
        }
        if regrade.only.is_empty() {
            // A plan that was narrowed before goes on leaving the same submissions out.
            kept.rows = self.kept(blobs)?.rows;
        }
        kept.drop_unused_floors(&self.entries);
        self.kept = Some(self.store(&kept, blobs)?);
        Ok(())
    }

    fn select(&mut self, only: &[String], blobs: &dyn Blobs) -> Result<(), RegradeError> {
        let mut unmet = BTreeSet::from_iter(only);
        self.waiting
            .values_mut()
            .for_each(|waiting| waiting.programs.clear());
        for entry in &mut self.entries {
            let (register, waiting) = (
                entry.register(blobs)?,
                self.waiting.entry(entry.assignment).or_default(),
            );
            let selected = entry.selected.insert(BTreeSet::new());
            for member in &entry.submissions {
                let students = register
                    .receipts
                    .get(&member.id)
                    .map_or(&[][..], |it| &it.students);
                for who in only
                    .iter()
                    .filter(|&who| *who == member.id || students.iter().any(|it| it.goes_by(who)))
                {
                    unmet.remove(who);
                    selected.insert(member.id.clone());
                    waiting.programs.extend(member.files.iter().map(Into::into));
                }
            }
        }
        for waiting in self.waiting.values_mut() {
            waiting.second_round &= !waiting.programs.is_empty();
        }
        // The cache may lack the class's pool, and only the whole class can draw it and vote on its disputes.
        for entry in &self.entries {
            let waiting = self.waiting.entry(entry.assignment).or_default();
            if waiting.second_round {
                let class = entry.submissions.iter().flat_map(|member| &member.files);
                waiting.programs.extend(class.map(Into::into));
            }
        }
        unmet
            .first()
            .map_or(Ok(()), |&who| Err(RegradeError::Nobody(who.clone())))
    }
}
