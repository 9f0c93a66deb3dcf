//! Removes one learner from a plan.
//!
//! The other students' files stay as their jobs see them, so those jobs keep their ids. The list of
//! blobs is rebuilt from what is left, so that no blob stays in it by accident.

mod fate;
mod learner;
mod results;
mod traces;

use std::collections::{BTreeMap, BTreeSet};

use proofmark_course::{Assignment, Receipt, Register, Student, Submission, is_earlier};
use proofmark_model::verdict::Proof;
use proofmark_model::{BlobError, Blobs, Digest, Files};

use crate::plan::{Member, Planned};
use crate::regrade::Kept;
use crate::{Job, Plan, digest_of};
use fate::{Fates, fates};
use learner::Learner;
use traces::{erase_from_entry, erase_from_kept, erase_from_register};

/// The plan after an erasure, and what became of the ids of its submissions.
pub struct Erased {
    pub plan: Plan,
    /// What became of the affected submissions, by assignment.
    fates: BTreeMap<String, Fates>,
    /// Tells whether an id from an earlier year is the learner's.
    is_theirs: Box<dyn Fn(&str) -> bool>,
}

/// What is known about a learner. The roster of one batch may be needed to identify them in
/// another.
#[derive(Clone, Debug)]
pub struct Identity {
    written: String,
    records: BTreeSet<Student>,
}

impl Identity {
    /// `written` is a submission's id, or any name of a student.
    pub fn new(written: &str) -> Self {
        Self::with_records(written, BTreeSet::new())
    }

    /// Like [`Self::new`], with the roster records that are already known to be the learner's.
    pub fn with_records(written: &str, records: BTreeSet<Student>) -> Self {
        let written = written.into();
        Self { written, records }
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    pub fn records(&self) -> &BTreeSet<Student> {
        &self.records
    }

    /// Adds the learner's records from this plan's registers. Returns `false` if the written name
    /// finds none there.
    pub fn learn_from(&mut self, plan: &Plan, blobs: &dyn Blobs) -> Result<bool, BlobError> {
        let (registers, kept) = plan.registers_and_kept(blobs)?;
        let written = Self::new(&self.written);
        let found = find(&written, &plan.known(&registers, &kept), &registers).records;
        let is_any = !found.is_empty();
        self.records.extend(found);
        Ok(is_any)
    }
}

/// Each submission's receipt, by assignment and id.
type Known<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Option<&'a Receipt>>>;

fn find<'a>(identity: &'a Identity, known: &Known, registers: &[Register]) -> Learner<'a> {
    let handed = known.values().flatten();
    let handed = handed.map(|(&id, receipt)| (id, receipt.map_or(&[][..], |it| &it.students)));
    let absent = Vec::from_iter(registers.iter().flat_map(|it| &it.absent));
    Learner::find(identity, &Vec::from_iter(handed), &absent)
}

impl Plan {
    fn registers_and_kept(&self, blobs: &dyn Blobs) -> Result<(Vec<Register>, Kept), BlobError> {
        let registers = self.entries.iter().map(|entry| entry.register(blobs));
        Ok((registers.collect::<Result<_, _>>()?, self.kept(blobs)?))
    }

    /// Returns the plan without the learner, or `None` if the plan does not mention them. Stores
    /// the JSON blobs that change.
    pub fn without(
        &self,
        identity: &Identity,
        blobs: &dyn Blobs,
    ) -> Result<Option<Erased>, BlobError> {
        let (mut registers, mut kept) = self.registers_and_kept(blobs)?;
        let known = self.known(&registers, &kept);
        let learner = find(identity, &known, &registers);
        let mut absent = registers.iter().flat_map(|it| &it.absent);
        let mut fates: BTreeMap<String, Fates> = (known.iter())
            .map(|(&assignment, class)| (assignment.into(), fates(class, &learner)))
            .collect();
        let mut is_known =
            fates.values().any(|it| !it.is_empty()) || absent.any(|it| learner.is(it));

        let (mut plan, is_theirs) = (self.clone(), learner.owned_earlier());
        let mut entries = std::mem::take(&mut plan.entries);
        for (entry, register) in entries.iter_mut().zip(&mut registers) {
            let fates = fates.entry(entry.name.clone()).or_default();
            let mut earlier = entry.earlier(blobs)?;
            let before = earlier.len();
            earlier.retain(|it| !is_theirs(&it.id));
            is_known |= earlier.len() < before;
            erase_from_entry(entry, fates, &learner);
            if !fates.is_empty() || earlier.len() < before {
                plan.compare_again(entry, &earlier, blobs)?;
            }
            erase_from_register(register, fates, &learner);
        }
        is_known |= erase_from_kept(&mut kept, &fates, &learner);
        if !is_known {
            return Ok(None);
        }
        for (entry, register) in entries.iter_mut().zip(&registers) {
            entry.register = blobs.put_json(register)?;
        }
        plan.entries = entries;
        kept.drop_unused_floors(&plan.entries);
        plan.kept = self.kept.map(|_| blobs.put_json(&kept)).transpose()?;

        plan.drop_unwanted_jobs();
        plan.blobs = plan.reachable(blobs)?;
        let sources = kept
            .rows
            .iter()
            .flat_map(|row| row.provenance.sources.values());
        plan.blobs
            .extend(sources.filter(|digest| self.blobs.contains(digest)));
        Ok(Some(Erased {
            plan,
            fates,
            is_theirs: Box::new(is_theirs),
        }))
    }

    /// Collects every submission that the plan mentions. A regrade may mention some that are no
    /// longer in the course.
    fn known<'a>(&'a self, registers: &'a [Register], kept: &'a Kept) -> Known<'a> {
        let mut known = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (assignment, floors) in &kept.floors {
            let class = known.entry(&**assignment).or_default();
            class.extend(floors.keys().map(|id| (&**id, None)));
        }
        for row in &kept.rows {
            // A submission that was withdrawn may live on in the others' matches.
            let others = row.similarity.matches.iter().map(|it| &*it.submission);
            let through = row.proofs().filter_map(|proof| match proof {
                Proof::Proved { through, .. } => through.as_ref()?.submission.as_deref(),
                _ => None,
            });
            for id in others.chain(through).filter(|id| !is_earlier(id)) {
                known
                    .entry(&row.assignment)
                    .or_default()
                    .entry(id)
                    .or_default();
            }
            let class = known.entry(&row.assignment).or_default();
            class.insert(&row.submission, Some(&row.receipt));
        }
        for (entry, register) in self.entries.iter().zip(registers) {
            let class = known.entry(&entry.name).or_default();
            for Member { id, .. } in &entry.submissions {
                let receipt = class.entry(id).or_default();
                *receipt = register.receipts.get(id).or(*receipt);
            }
        }
        known
    }

    fn compare_again(
        &mut self,
        entry: &mut Planned,
        earlier: &[Submission],
        blobs: &dyn Blobs,
    ) -> Result<(), BlobError> {
        let Some(assignment) = entry.compared(blobs)? else {
            return Ok(());
        };
        let handed = |member: &Member| Submission {
            id: member.id.clone(),
            files: member.files.clone().map(|_| member.sources()),
        };
        let class = Vec::from_iter(entry.submissions.iter().map(handed));
        entry.compared = Some(blobs.put_json(&assignment)?);
        (entry.similarity, entry.structures) = self.compare(&assignment, &class, earlier, blobs)?;
        Ok(())
    }

    /// Removes the waiting jobs that no entry needs any more.
    fn drop_unwanted_jobs(&mut self) {
        for (&assignment, waiting) in &mut self.waiting {
            let (mut programs, mut settled) = (BTreeSet::new(), BTreeMap::new());
            waiting.similarity.clear();
            for entry in self.entries.iter().filter(|it| it.assignment == assignment) {
                for member in &entry.submissions {
                    let Ok(files) = &member.files else { continue };
                    programs.extend(entry.grades(member).then(|| files.into()));
                    if !waiting.settled.is_empty() {
                        settled.extend(waiting.settled.remove_entry(&digest_of(files)));
                    }
                }
                let jobs = entry.similarity.iter().chain(&entry.structures);
                waiting
                    .similarity
                    .extend(jobs.map(|job| (job.id(), job.clone())));
            }
            (waiting.programs, waiting.settled) = (programs, settled);
        }
    }

    /// The blobs that the plan names directly or indirectly, except the sources of kept rows.
    fn reachable(&self, blobs: &dyn Blobs) -> Result<BTreeSet<Digest>, BlobError> {
        let mut all = BTreeSet::from_iter(self.kept);
        all.extend(self.waiting.values().flat_map(|it| it.settled.values()));
        for entry in &self.entries {
            let mut assignments = BTreeSet::from_iter(entry.compared);
            assignments.insert(entry.assignment);
            for job in entry.similarity.iter().chain(&entry.structures) {
                if let Job::Similarity {
                    assignment,
                    submissions,
                }
                | Job::Index {
                    assignment,
                    submissions,
                    ..
                }
                | Job::Structure {
                    assignment,
                    submissions,
                } = *job
                {
                    assignments.insert(assignment);
                    all.insert(submissions);
                }
            }
            for &digest in &assignments {
                all.extend(blobs.get_json::<Assignment>(digest)?.blobs());
            }
            all.extend(assignments.into_iter().chain([entry.register]));
            let earlier = entry.earlier(blobs)?;
            let handed = entry.submissions.iter().map(|it| &it.files);
            let handed = handed.chain(earlier.iter().map(|it| &it.files));
            all.extend(handed.flatten().flat_map(Files::values));
        }
        Ok(all)
    }
}
