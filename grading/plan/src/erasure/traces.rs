//! Removes the learner from every structure that holds ids, names or free text.

use std::collections::BTreeMap;

use proofmark_course::{Receipt, Register, is_earlier};
use proofmark_model::verdict::{Build, Proof, Similarity};

use super::fate::{Fates, follow, follow_keys, reveals_learner};
use super::learner::Learner;
use crate::plan::{Member, Planned};
use crate::regrade::Kept;
use crate::{Row, SINGLE_FILE};

const REASON_ERASED: &str = "the reason was erased with a learner's data";

pub(super) fn erase_from_entry(entry: &mut Planned, fates: &Fates, learner: &Learner) {
    entry.submissions.retain_mut(
        |Member {
             id,
             files,
             real_name,
         }| {
            if fates.contains_key(id) {
                real_name.take_if(|name| reveals_learner(name, id, fates, learner));
                if files
                    .as_ref()
                    .is_err_and(|reason| reveals_learner(reason, id, fates, learner))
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

pub(super) fn erase_from_register(register: &mut Register, fates: &Fates, learner: &Learner) {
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
                !texts.any(|text| reveals_learner(text, id, fates, learner)) && follow(id, fates)
            }
            Some(_) => true,
        });
}

/// Erases the learner from the kept rows and floors. Returns whether any row mentioned them.
pub(super) fn erase_from_kept(
    kept: &mut Kept,
    fates: &BTreeMap<String, Fates>,
    learner: &Learner,
) -> bool {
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

pub(super) fn erase_from_matches(
    similarity: &mut Similarity,
    fates: &Fates,
    is_theirs: &dyn Fn(&str) -> bool,
) {
    similarity.matches.retain_mut(|other| {
        if fates.contains_key(&other.submission) {
            // The regions hold the names of the other submission's files.
            other.regions.clear();
        }
        let id = &mut other.submission;
        !(is_earlier(id) && is_theirs(id)) && follow(id, fates)
    });
}

/// Replaces the name of a team's only file with `SINGLE_FILE`, after that name was erased.
pub(super) fn unname_file(similarity: &mut Similarity) {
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
        && reveals_learner(message, &id, fates, learner)
    {
        *message = REASON_ERASED.into();
    }
    let sources = &mut row.provenance.sources;
    if sources.len() == 1
        && sources
            .keys()
            .all(|name| reveals_learner(name, &id, fates, learner))
        && let Some((name, digest)) = sources.pop_first()
    {
        sources.insert(SINGLE_FILE.into(), digest);
        row.rename_file(&name, SINGLE_FILE);
        unname_file(&mut row.similarity);
    }
}
