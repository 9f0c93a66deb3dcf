//! Finds the inputs of a stored row in a course, so that the row can be checked again.

use proofmark_model::{Digest, Files};

use crate::{Plan, Row, digest_of};

/// Why a row does not match this course.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("the course has no such submission")]
    NoSubmission,
    #[error("its sources have changed since it was graded; grade it again")]
    Sources,
    #[error(
        "the assignment's reference, grammar, tests or settings have changed since it was graded; grade it again"
    )]
    Assignment,
}

impl Plan {
    /// The assignment and the files that the row's jobs read, if they are still what the row says they were. A
    /// rejected submission has no files.
    pub fn inputs_of(&self, row: &Row) -> Result<(Digest, Files), Mismatch> {
        let entry = self.entries.iter().find(|it| it.name == row.assignment);
        let entry = entry.ok_or(Mismatch::NoSubmission)?;
        let member = entry.submissions.iter().find(|it| it.id == row.submission);
        let member = member.ok_or(Mismatch::NoSubmission)?;
        if member.sources() != row.provenance.sources {
            return Err(Mismatch::Sources);
        }
        if Some(entry.assignment) != row.provenance.assignment {
            return Err(Mismatch::Assignment);
        }
        Ok((entry.assignment, member.files.clone().unwrap_or_default()))
    }

    /// The files of the submission to this assignment that has this [`digest_of`].
    pub fn program(&self, assignment: Digest, digest: Digest) -> Option<Files> {
        let programs = self.waiting.get(&assignment)?.programs.iter();
        (programs.map(|program| program.files())).find(|files| digest_of(files) == digest)
    }
}
