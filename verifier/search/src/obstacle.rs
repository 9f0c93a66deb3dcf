//! Decides whose code stopped the analysis.

use proofmark_ir::{Dialect, Program, Unsupported, UnsupportedKind, lower};
use proofmark_model::Obstacle;
use proofmark_model::verdict::Proof;

use crate::AnalysisInput;

/// `is_in_submission` says whether the line belongs to the submission's program, with its provided files.
fn at(cause: &Unsupported, is_in_submission: bool) -> Obstacle {
    let Unsupported { what, line, kind } = cause;
    if *kind == UnsupportedKind::Flag || line.number == 0 || line.file.starts_with('/') {
        Obstacle::Unmodelled
    } else if is_in_submission && line.is_own() {
        Obstacle::StudentCode {
            construct: what.clone(),
            file: line.file.clone(),
            line: line.number,
        }
    } else {
        Obstacle::TeacherCode
    }
}

/// The obstacle of a construct that either program may hold. The reference's files are renamed, so no name is in both.
pub(crate) fn of(cause: &Unsupported, submission: &Program) -> Obstacle {
    let mut lines = submission.lines.iter();
    at(cause, lines.any(|line| line.file == cause.line.file))
}

impl AnalysisInput {
    /// The verdict where no task could be built, for this `cause`.
    pub(crate) fn without_task(&self, cause: String) -> Proof {
        let lowered = lower(&self.submission, &Dialect::of(&self.settings.build.flags));
        let construct = lowered.map_or_else(Some, |program| program.unfaithful);
        Proof::unknown(
            construct.map_or(Obstacle::Unmodelled, |it| at(&it, true)),
            cause,
        )
    }
}
