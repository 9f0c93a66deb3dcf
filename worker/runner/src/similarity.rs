//! The similarity jobs, which find each submission's structure score, hints, family and nearest neighbours.
//!
//! Only confined children read the sources. This process works on the numbers that they reply with.

mod batches;
mod identity;
mod index_format;
mod matches;
mod profiles;
mod structures;

use std::ops::Range;

use proofmark_analysis::Texts;
use proofmark_course::{Submission, is_earlier};
use proofmark_model::verdict::{Similarity, SimilarityStatus};
use proofmark_model::{Digest, Files, is_source};
use proofmark_plan::{Outcome, plain_text};

use crate::{JobError, Workbench};

/// The submissions of one job.
struct Class {
    ids: Vec<String>,
    /// Each submission's files, without those that `provided/` replaces.
    files: Vec<Files>,
    /// The number of submissions that are being graded. Those of earlier years follow them.
    graded: usize,
}

pub(crate) fn whole(bench: &Workbench, submissions: Digest) -> Result<Outcome, JobError> {
    let submissions: Vec<Submission> = bench.blobs.get_json(submissions)?;
    let class = Class::of(bench, &submissions);
    let (index, mut all) = profiles::run(bench, &class)?;
    for more in [
        structures::run(bench, &submissions[..class.graded])?,
        matches::run(bench, &class, &index, 0..class.graded)?,
    ] {
        all.iter_mut()
            .zip(more)
            .for_each(|(one, more)| one.absorb(more));
    }
    Ok(Outcome::Similarity(all))
}

pub(crate) fn structure(bench: &Workbench, submissions: Digest) -> Result<Outcome, JobError> {
    let submissions: Vec<Submission> = bench.blobs.get_json(submissions)?;
    structures::run(bench, &submissions).map(Outcome::Similarity)
}

pub(crate) fn index(bench: &Workbench, submissions: Digest) -> Result<Outcome, JobError> {
    let (index, all) = profiles::run(bench, &Class::load(bench, submissions)?)?;
    let index = bench.blobs.put(&index_format::pack(&index)?)?;
    Ok(Outcome::Index { index, all })
}

pub(crate) fn rank(
    bench: &Workbench,
    submissions: Digest,
    index: Digest,
    part: Range<usize>,
) -> Result<Outcome, JobError> {
    let index = index_format::unpack(&bench.blobs.get(index)?)?;
    matches::run(bench, &Class::load(bench, submissions)?, &index, part).map(Outcome::Similarity)
}

impl Class {
    fn load(bench: &Workbench, submissions: Digest) -> Result<Self, JobError> {
        Ok(Self::of(
            bench,
            &bench.blobs.get_json::<Vec<_>>(submissions)?,
        ))
    }

    fn of(bench: &Workbench, submissions: &[Submission]) -> Self {
        let own = |submission: &Submission| {
            let mut files = submission.files.clone().unwrap_or_default();
            files.retain(|path, _| bench.replacement(path).is_none());
            files
        };
        Self {
            ids: submissions
                .iter()
                .map(|submission| submission.id.clone())
                .collect(),
            files: submissions.iter().map(own).collect(),
            graded: submissions.partition_point(|submission| !is_earlier(&submission.id)),
        }
    }

    /// The name of a file that a child's reply gives by its position.
    fn file(&self, submission: usize, position: usize) -> Option<String> {
        self.files[submission].keys().nth(position).cloned()
    }
}

fn texts(bench: &Workbench, files: &Files) -> Result<Texts, JobError> {
    files
        .values()
        .map(|&digest| Ok(plain_text(&bench.blobs.get(digest)?)))
        .collect()
}

/// The starter code and the provided files.
fn handed_out(bench: &Workbench) -> Result<Texts, JobError> {
    let mut all = texts(bench, &bench.assignment.starter)?;
    all.extend(texts(bench, &bench.assignment.provided)?);
    Ok(all)
}

/// The reference and the alternatives. There are none without a reference.
fn models(bench: &Workbench) -> Vec<Files> {
    let assignment = &bench.assignment;
    if assignment.reference.is_empty() {
        return Vec::new();
    }
    let alternatives = assignment
        .alternatives
        .iter()
        .filter(|(path, _)| is_source(path));
    let alternatives = alternatives.map(|(path, &digest)| Files::from([(path.clone(), digest)]));
    [assignment.reference.clone()]
        .into_iter()
        .chain(alternatives)
        .collect()
}

/// An empty result, which has only a status.
fn blank(went_well: bool) -> Similarity {
    Similarity {
        status: match went_well {
            true => SimilarityStatus::Ran,
            false => SimilarityStatus::InternalError,
        },
        ..Similarity::default()
    }
}
