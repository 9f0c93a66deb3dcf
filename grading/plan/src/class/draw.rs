//! Chooses a few witnesses and stepping stones from a first round of any size.
//!
//! The choice depends only on content, not on the order in which jobs ended. It is made from the
//! notes, so only the results of the chosen jobs are read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use proofmark_model::verdict::{Proof, Reason, Screening};
use proofmark_model::{Digest, Files, Input};

use super::note::{Note, Standing, Symptom, WitnessSummary, failure};
use crate::{Candidates, Class, Job, JobId, Outcome, Plan, Results, digest_of};

const WITNESSES: usize = 64;
/// The size limit for a witness, as JSON.
const WITNESS_BYTES: usize = 64 << 10;
const STONES: usize = 48;
/// A majority vote runs at most `VOTERS` distinct submissions on `QUESTIONS` witnesses.
const VOTERS: usize = 40;
const QUESTIONS: usize = 8;
/// The same limits for disputes. They are higher because disputes change scores.
const DISPUTE_VOTERS: usize = 256;
const DISPUTE_QUESTIONS: usize = 64;
/// The least number of agreeing submissions that can cast doubt on the reference.
pub const QUORUM: usize = 3;

/// The witnesses, stones and voters that were chosen for an assignment's second round.
pub struct Draw {
    class: Class,
    programs: usize,
    open: Vec<(Files, Screening)>,
    witnesses: Vec<JobId>,
    stones: Vec<(Files, JobId)>,
    questions: Vec<JobId>,
    voters: Vec<(Files, usize)>,
    contested: Vec<Files>,
    dispute_questions: Vec<JobId>,
    dispute_voters: Vec<Files>,
}

/// One witness, with one job that found it and the number of jobs that did.
struct Found {
    summary: WitnessSummary,
    job: JobId,
    times: usize,
}

/// How many students handed in each program, by its digest.
pub(crate) type StudentCounts = HashMap<Digest, usize>;

impl Plan {
    /// `notes` are all that the first round of `class` left, in any order.
    pub fn draw(&self, class: &Class, notes: Vec<Note>) -> Draw {
        let entries = self.entries.iter();
        let entries = entries.filter(|entry| entry.assignment == class.assignment);
        let mut student_counts = StudentCounts::new();
        for files in entries
            .flat_map(|entry| &entry.submissions)
            .flat_map(|member| &member.files)
        {
            *student_counts.entry(digest_of(files)).or_default() += 1;
        }
        Draw::new(class, notes, &student_counts)
    }
}

impl Draw {
    pub(crate) fn new(class: &Class, mut notes: Vec<Note>, student_counts: &StudentCounts) -> Self {
        // A job's id is a hash, so every prefix of this order is an unbiased sample.
        notes.sort_by_key(|note| note.job);
        let refuted = notes
            .iter()
            .filter(|note| matches!(note.standing, Standing::Refuted(_)));
        let refuted: BTreeSet<_> = refuted.map(|note| &note.files).collect();
        let (mut open, mut proved) = (Vec::new(), Vec::new());
        for note in notes.iter().filter(|note| !refuted.contains(&note.files)) {
            match note.standing {
                Standing::Open(screening) => open.push((note.files.clone(), screening)),
                Standing::Proved(method) => proved.push((method, note)),
                Standing::Refuted(_) => {}
            }
        }

        let count = |files: &Files| student_counts.get(&digest_of(files)).copied().unwrap_or(0);
        let agreeing: usize = proved.iter().map(|(_, note)| count(&note.files)).sum();
        let others = (refuted.iter().copied()).chain(open.iter().map(|(files, _)| files));
        let others: usize = others.map(count).sum();
        let is_divided = others > agreeing && others >= QUORUM;

        let is_contested = |note: &&Note| matches!(note.standing, Standing::Refuted(summary) if summary.is_contested());
        let contested = notes.iter().filter(is_contested).filter(|_| class.disputes);
        let mut draw = Draw {
            contested: contested.map(|note| note.files.clone()).collect(),
            dispute_questions: Vec::new(),
            dispute_voters: Vec::new(),
            class: class.clone(),
            programs: student_counts.len(),
            open,
            witnesses: Vec::new(),
            stones: Vec::new(),
            questions: Vec::new(),
            voters: Vec::new(),
        };
        let mut built = Vec::from_iter(BTreeSet::from_iter(notes.iter().map(|note| &note.files)));
        built.sort_by_cached_key(|files| digest_of(files));
        // A proved program agrees with the reference on every input.
        if !draw.contested.is_empty()
            && built.len() - proved.len() >= QUORUM.max(built.len() / 2 + 1)
        {
            let found = commonest(&notes, WitnessSummary::is_contested);
            draw.dispute_questions = found
                .iter()
                .take(DISPUTE_QUESTIONS)
                .map(|one| one.job)
                .collect();
            draw.dispute_voters = built
                .iter()
                .take(DISPUTE_VOTERS)
                .map(|&files| files.clone())
                .collect();
        }
        if draw.needs_pool() {
            draw.witnesses = witnesses(&notes);
            let stones = round_robin(proved, STONES).into_iter();
            draw.stones = stones.map(|note| (note.files.clone(), note.job)).collect();
        }
        if is_divided {
            let wrong = Symptom::Refutation(Reason::WrongOutput);
            let found = commonest(&notes, |summary| summary.symptom == wrong);
            draw.questions = found.iter().take(QUESTIONS).map(|one| one.job).collect();
            let voters = built.into_iter().take(VOTERS);
            draw.voters = voters.map(|files| (files.clone(), count(files))).collect();
        }
        draw
    }

    fn needs_pool(&self) -> bool {
        !self.open.is_empty() || !self.contested.is_empty()
    }
}

/// The distinct `wanted` witnesses, ordered by how many submissions they refuted (most first), and
/// then by size.
fn commonest(notes: &[Note], wanted: impl Fn(&WitnessSummary) -> bool) -> Vec<Found> {
    let mut found = BTreeMap::new();
    for note in notes {
        if let Standing::Refuted(summary) = note.standing
            && summary.bytes <= WITNESS_BYTES
            && wanted(&summary)
        {
            let (job, times) = (note.job, 0);
            let first = Found {
                summary,
                job,
                times,
            };
            found.entry(summary.digest).or_insert(first).times += 1;
        }
    }
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_by_key(|one| (Reverse(one.times), one.summary));
    found
}

/// Takes witnesses round-robin from groups of equal symptom and similar size, so that many small
/// witnesses of one bug do not crowd out the rest.
fn witnesses(notes: &[Note]) -> Vec<JobId> {
    let found = commonest(notes, |summary| !summary.is_test).into_iter();
    let grouped = found.map(|one| ((one.summary.bytes.ilog2(), one.summary.symptom), one));
    let mut chosen = round_robin(grouped, WITNESSES);
    chosen.sort_by_key(|one| one.summary);
    chosen.iter().map(|one| one.job).collect()
}

/// Takes the first item of each group, then the second of each, and so on, up to `most`.
fn round_robin<Group: Ord + Copy, T>(
    items: impl IntoIterator<Item = (Group, T)>,
    most: usize,
) -> Vec<T> {
    let mut taken = BTreeMap::<Group, usize>::new();
    let numbered = items.into_iter().map(|(group, item)| {
        let turn = taken.entry(group).or_default();
        *turn += 1;
        ((*turn, group), item)
    });
    let ordered: BTreeMap<_, _> = numbered.collect();
    ordered.into_values().take(most).collect()
}

impl Draw {
    /// The jobs whose results [`Self::jobs`] reads.
    pub fn reads(&self) -> BTreeSet<JobId> {
        let stones = self.stones.iter().map(|(_, job)| job);
        let all = stones.chain(&self.witnesses).chain(&self.questions);
        all.chain(&self.dispute_questions).copied().collect()
    }

    /// The jobs that the barrier releases. A class whose submissions are all proved, or refuted in
    /// a way that cannot be disputed, needs none.
    pub fn jobs(self, results: &Results) -> Vec<Job> {
        let outcome = |job: &JobId| results.get(job).map(|finished| &finished.outcome);
        let inputs = |jobs: &[JobId]| -> Vec<Input> {
            let failures = jobs.iter().filter_map(|job| failure(outcome(job)?));
            failures.map(|(witness, ..)| witness.clone()).collect()
        };
        let stone = |(files, job): (Files, JobId)| match outcome(&job)? {
            Outcome::Proof(proofs) => match &proofs.proof {
                Proof::Proved { certificate, .. } => Some((files, certificate.clone())),
                _ => None,
            },
            _ => None,
        };
        let mut jobs = Vec::new();
        if self.needs_pool() {
            jobs.push(self.class.freeze(Candidates {
                witnesses: inputs(&self.witnesses),
                stones: self.stones.into_iter().filter_map(stone).collect(),
                open: self.open,
                contested: self.contested,
                questions: inputs(&self.dispute_questions),
                voters: self.dispute_voters,
                programs: self.programs,
            }));
        }
        if !self.questions.is_empty() {
            jobs.push(Job::Poll {
                assignment: self.class.assignment,
                prepared: self.class.prepared,
                witnesses: inputs(&self.questions),
                voters: self.voters,
            });
        }
        jobs
    }
}
