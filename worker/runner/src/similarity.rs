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

use proofmark_course::{Submission, is_earlier};
use proofmark_model::verdict::{Similarity, SimilarityStatus};
use proofmark_model::{Digest, Files, is_source};
use proofmark_plan::{Outcome, plain_text};
use proofmark_search::Texts;

use crate::{JobContext, JobError, unit};

/// The submissions of one job.
struct Class {
    ids: Vec<String>,
    /// Each submission's files, without those that `provided/` replaces.
    files: Vec<Files>,
    /// The number of submissions that are being graded. Those of earlier years follow them.
    graded: usize,
}

pub(crate) fn whole(context: &JobContext, submissions: Digest) -> Result<Outcome, JobError> {
    let submissions: Vec<Submission> = context.blobs.get_json(submissions)?;
    let class = Class::of(context, &submissions);
    let (index, mut all) = profiles::run(context, &class)?;
    for more in [
        structures::run(context, &submissions[..class.graded])?,
        matches::run(context, &class, &index, 0..class.graded)?,
    ] {
        all.iter_mut()
            .zip(more)
            .for_each(|(one, more)| one.absorb(more));
    }
    Ok(Outcome::Similarity(all))
}

pub(crate) fn structure(context: &JobContext, submissions: Digest) -> Result<Outcome, JobError> {
    let submissions: Vec<Submission> = context.blobs.get_json(submissions)?;
    structures::run(context, &submissions).map(Outcome::Similarity)
}

pub(crate) fn index(context: &JobContext, submissions: Digest) -> Result<Outcome, JobError> {
    let (index, all) = profiles::run(context, &Class::load(context, submissions)?)?;
    let index = context.blobs.put(&index_format::pack(&index)?)?;
    Ok(Outcome::Index { index, all })
}

pub(crate) fn rank(
    context: &JobContext,
    submissions: Digest,
    index: Digest,
    part: Range<usize>,
) -> Result<Outcome, JobError> {
    let index = index_format::unpack(&context.blobs.get(index)?)?;
    matches::run(context, &Class::load(context, submissions)?, &index, part)
        .map(Outcome::Similarity)
}

impl Class {
    fn load(context: &JobContext, submissions: Digest) -> Result<Self, JobError> {
        Ok(Self::of(
            context,
            &context.blobs.get_json::<Vec<_>>(submissions)?,
        ))
    }

    fn of(context: &JobContext, submissions: &[Submission]) -> Self {
        let own = |submission: &Submission| {
            let mut files = submission.files.clone().unwrap_or_default();
            files.retain(|path, _| context.replacement(path).is_none());
            without_unit_tests(context, files)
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

fn texts(context: &JobContext, files: &Files) -> Result<Texts, JobError> {
    files
        .values()
        .map(|&digest| Ok(plain_text(&context.blobs.get(digest)?)))
        .collect()
}

/// Leaves out a student's copies of the unit tests and their framework, which may be of another version.
fn without_unit_tests(context: &JobContext, files: Files) -> Files {
    let mut own = files.clone();
    own.retain(|path, _| !unit::has_name(&context.assignment, path));
    if own.is_empty() { files } else { own }
}

/// The starter code and the provided files.
fn handed_out(context: &JobContext) -> Result<Texts, JobError> {
    let mut all = texts(context, &context.assignment.starter)?;
    all.extend(texts(context, &context.assignment.provided)?);
    Ok(all)
}

/// The reference and the alternatives. There are none without a reference.
fn models(context: &JobContext) -> Vec<Files> {
    let assignment = &context.assignment;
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
