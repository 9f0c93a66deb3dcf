//! A plan without one learner.
//!
//! The others' files stay as their jobs see them, so those jobs keep their ids. The list of blobs is made anew
//! from what is left, so nothing stays in it by oversight.

mod learner;
mod results;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use proofmark_course::{
    Assignment, BlobError, Blobs, Digest, Files, Receipt, Register, Student, Submission, is_earlier,
};

use crate::plan::{Member, Planned};
use crate::regrade::Kept;
use crate::verdict::{Build, Proof, Similarity};
use crate::{Job, Plan, Row, SINGLE_FILE, digest_of};
use learner::{Learner, resembles};
pub use results::Erased;

const REASON_ERASED: &str = "the reason was erased with a learner's data";

/// What becomes of a submission in which the learner has a part.
enum Fate {
    Goes,
    /// The teammates keep it, under this id.
    Stays(String),
}

/// Of one assignment, by id.
type Fates = BTreeMap<String, Fate>;

/// What an erasure does to the ids of submissions.
struct Changes {
    /// By assignment.
    fates: BTreeMap<String, Fates>,
    /// Of an id of an earlier year.
    is_theirs: Box<dyn Fn(&str) -> bool>,
}

/// A learner, as far as they are known. One batch may have the roster that names them in another.
#[derive(Clone, Debug)]
pub struct Identity {
    written: String,
    records: BTreeSet<Student>,
}

impl Identity {
    /// From a submission's id, or any name of a student.
    pub fn new(written: &str) -> Self {
        Self {
            written: written.into(),
            records: BTreeSet::new(),
        }
    }

    /// Takes what this plan's registers say of them. `false` if it adds nothing to the written name.
    pub fn learn_from(&mut self, plan: &Plan, blobs: &dyn Blobs) -> Result<bool, BlobError> {
        let (registers, kept) = plan.paperwork(blobs)?;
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
    /// `None` if it knows nothing of the learner.
    /// Stores the JSON blobs that change.
    pub fn without(
        &self,
        identity: &Identity,
        blobs: &dyn Blobs,
    ) -> Result<Option<Plan>, BlobError> {
        Ok(self.erase(identity, blobs)?.map(|(plan, _)| plan))
    }

    fn paperwork(&self, blobs: &dyn Blobs) -> Result<(Vec<Register>, Kept), BlobError> {
        let registers = self.entries.iter().map(|entry| entry.register(blobs));
        Ok((registers.collect::<Result<_, _>>()?, self.kept(blobs)?))
    }

    fn erase(
        &self,
        identity: &Identity,
        blobs: &dyn Blobs,
    ) -> Result<Option<(Plan, Changes)>, BlobError> {
        let (mut registers, mut kept) = self.paperwork(blobs)?;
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
            entry.register = Some(blobs.put_json(register)?);
        }
        plan.entries = entries;
        kept.drop_idle_floors(&plan.entries);
        plan.kept = self.kept.map(|_| blobs.put_json(&kept)).transpose()?;

        plan.drop_unwanted_jobs();
        plan.blobs = plan.reachable(blobs)?;
        let sources = kept
            .rows
            .iter()
            .flat_map(|row| row.provenance.sources.values());
        plan.blobs
            .extend(sources.filter(|digest| self.blobs.contains(digest)));
        Ok(Some((
            plan,
            Changes {
                fates,
                is_theirs: Box::new(is_theirs),
            },
        )))
    }

    /// A regrade may know of submissions that are no longer there.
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

    /// Leaves waiting only what the entries ask for.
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

    /// The blobs that it names, and those that they name, but for the sources of kept rows.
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
            all.extend(assignments.into_iter().chain(entry.register));
            let earlier = entry.earlier(blobs)?;
            let handed = entry.submissions.iter().map(|it| &it.files);
            let handed = handed.chain(earlier.iter().map(|it| &it.files));
            all.extend(handed.flatten().flat_map(Files::values));
        }
        Ok(all)
    }
}

fn fates(class: &BTreeMap<&str, Option<&Receipt>>, learner: &Learner) -> Fates {
    let (mut fates, mut given) = (Fates::new(), HashSet::new());
    for (&id, &receipt) in class {
        if learner.owns(id, receipt) {
            fates.insert(id.into(), Fate::Goes);
        } else if let Some(receipt) =
            receipt.filter(|it| it.students.iter().any(|it| learner.is(it)))
        {
            let mut new = id.to_owned();
            if let Some(name) = new_name(id, receipt, learner) {
                let numbered = (2..).map(|number| format!("{name}~{number}"));
                let mut names = [name.clone()].into_iter().chain(numbered);
                let free = names.find(|it| !class.contains_key(&**it) && given.insert(it.clone()));
                new = free.expect("the numbers never end");
            }
            fates.insert(id.into(), Fate::Stays(new));
        }
    }
    fates
}

/// What to call a team's submission, if its id may be the learner's. On a roster it may be a login, which no
/// register keeps, so there it must be seen to be the team's or a teammate's.
fn new_name(id: &str, receipt: &Receipt, learner: &Learner) -> Option<String> {
    let mates = || receipt.students.iter().filter(|it| !learner.is(it));
    if mates().any(|mate| mate.goes_by(id)) {
        return None;
    }
    let team = receipt.team.as_deref();
    let mut others = mates().flat_map(Student::names).chain(team);
    let is_doubtful = team.is_some() && !others.any(|name| resembles(id, name));
    let names = team.into_iter().chain(mates().map(Student::key));
    let mut fit = names.filter(|name| !name.is_empty() && !learner.shows_in(name));
    // A slash would make it one of an earlier year.
    (is_doubtful || learner.shows_in(id)).then(|| fit.next().unwrap_or("team").replace('/', "-"))
}

/// Gives an id its fate. `false` if it goes.
fn follow(id: &mut String, fates: &Fates) -> bool {
    match fates.get(id) {
        Some(Fate::Goes) => return false,
        Some(Fate::Stays(new)) => id.clone_from(new),
        None => {}
    }
    true
}

fn follow_keys<T>(map: &mut BTreeMap<String, T>, fates: &Fates) {
    let all = std::mem::take(map).into_iter();
    map.extend(all.filter_map(|(mut id, value)| follow(&mut id, fates).then_some((id, value))));
}

/// Whether a text about the team's submission `id` may give the learner away.
fn betrays(text: &str, id: &str, fates: &Fates, learner: &Learner) -> bool {
    let is_renamed = matches!(fates.get(id), Some(Fate::Stays(new)) if new != id);
    learner.shows_in(text) || is_renamed && resembles(text, id)
}

fn erase_from_entry(entry: &mut Planned, fates: &Fates, learner: &Learner) {
    entry.submissions.retain_mut(
        |Member {
             id,
             files,
             real_name,
         }| {
            if fates.contains_key(id) {
                real_name.take_if(|name| betrays(name, id, fates, learner));
                if files
                    .as_ref()
                    .is_err_and(|reason| betrays(reason, id, fates, learner))
                {
                    *files = Err(REASON_ERASED.into());
                }
            }
            follow(id, fates)
        },
    );
    entry.submissions.sort_by(|a, b| a.id.cmp(&b.id));
    if let Some(selected) = &mut entry.selected {
        let all = std::mem::take(selected).into_iter();
        selected.extend(all.filter_map(|mut id| follow(&mut id, fates).then_some(id)));
    }
    let quotes_id = |warning: &str| fates.keys().any(|id| warning.contains(&format!("`{id}`")));
    entry
        .warnings
        .retain(|it| !learner.is_quoted_in(it) && !quotes_id(it));
}

fn erase_from_receipt(receipt: &mut Receipt, learner: &Learner) {
    receipt.students.retain(|it| !learner.is(it));
    receipt.team.take_if(|team| learner.shows_in(team));
}

/// A teacher's reason may speak of the learner in somebody else's override too.
fn erase_from_reason(reason: &mut String, is_of_team: bool, learner: &Learner) {
    if learner.is_named_in(reason) || is_of_team && learner.is_hinted_at(reason) {
        *reason = REASON_ERASED.into();
    }
}

fn erase_from_register(register: &mut Register, fates: &Fates, learner: &Learner) {
    for student in register.absent.extract_if(.., |it| learner.is(it)) {
        register.overrides.remove(student.key());
    }
    for id in fates.keys() {
        if let Some(receipt) = register.receipts.get_mut(id) {
            erase_from_receipt(receipt, learner);
        }
    }
    for (id, manual) in &mut register.overrides {
        erase_from_reason(&mut manual.reason, fates.contains_key(id), learner);
    }
    follow_keys(&mut register.receipts, fates);
    follow_keys(&mut register.overrides, fates);
    register
        .files
        .retain_mut(|account| match &mut account.submission {
            None => !learner.shows_in(&account.path),
            Some(id) if fates.contains_key(id) => {
                let mut texts = [&account.path, &account.why].into_iter();
                !texts.any(|text| betrays(text, id, fates, learner)) && follow(id, fates)
            }
            Some(_) => true,
        });
}

/// Whether any row knew of the learner.
fn erase_from_kept(kept: &mut Kept, fates: &BTreeMap<String, Fates>, learner: &Learner) -> bool {
    for (assignment, floors) in &mut kept.floors {
        follow_keys(floors, &fates[assignment]);
    }
    let (mut is_known, is_theirs) = (false, learner.owned_earlier());
    kept.rows.retain_mut(|row| {
        let (fates, before) = (&fates[&row.assignment], row.clone());
        // The row's receipt may be older than the register's, and name other students.
        if learner.owns(&row.submission, Some(&row.receipt)) && !row.receipt.students.is_empty() {
            is_known = true;
            return false;
        }
        if fates.contains_key(&row.submission)
            || row.receipt.students.iter().any(|it| learner.is(it))
        {
            erase_from_team_row(row, fates, learner);
        }
        erase_from_matches(&mut row.similarity, fates, &is_theirs);
        for proof in row.proofs_mut() {
            if let Proof::Proved {
                through: Some(through),
                ..
            } = proof
            {
                through.submission.take_if(|id| !follow(id, fates));
            }
        }
        is_known |= *row != before;
        for adjustment in &mut row.adjustments {
            erase_from_reason(
                &mut adjustment.reason,
                fates.contains_key(&row.submission),
                learner,
            );
        }
        follow(&mut row.submission, fates)
    });
    is_known
}

fn erase_from_matches(
    similarity: &mut Similarity,
    fates: &Fates,
    is_theirs: &dyn Fn(&str) -> bool,
) {
    similarity.matches.retain_mut(|other| {
        if fates.contains_key(&other.submission) {
            // They hold the names of its files.
            other.regions.clear();
        }
        let id = &mut other.submission;
        !(is_earlier(id) && is_theirs(id)) && follow(id, fates)
    });
}

/// For a team's one file, whose name is erased.
fn unname_file(similarity: &mut Similarity) {
    let hints = similarity.hints.iter_mut().map(|it| &mut it.file);
    let regions = similarity.matches.iter_mut().flat_map(|it| &mut it.regions);
    hints
        .chain(regions.map(|it| &mut it.own.file))
        .for_each(|file| *file = SINGLE_FILE.into());
}

fn erase_from_team_row(row: &mut Row, fates: &Fates, learner: &Learner) {
    erase_from_receipt(&mut row.receipt, learner);
    let id = row.submission.clone();
    if let Build::Rejected { message } = &mut row.build
        && betrays(message, &id, fates, learner)
    {
        *message = REASON_ERASED.into();
    }
    let sources = &mut row.provenance.sources;
    if sources.len() == 1
        && sources
            .keys()
            .all(|name| betrays(name, &id, fates, learner))
        && let Some((name, digest)) = sources.pop_first()
    {
        sources.insert(SINGLE_FILE.into(), digest);
        row.rename_file(&name, SINGLE_FILE);
        unname_file(&mut row.similarity);
    }
}
