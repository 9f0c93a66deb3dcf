//! What the result of a program's run consists of.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// What a result holds besides standard output and the files that the reference creates or changes in that run.
///
/// A file that the reference does not leave is not compared. Files are compared by [`OutputRule::accepts_file`], and
/// standard error by the rule [without its pattern].
///
/// [`OutputRule::accepts_file`]: crate::OutputRule::accepts_file
/// [without its pattern]: crate::OutputRule::without_pattern
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultParts {
    /// Whether standard error counts, as it does if any test has an `.err`.
    pub stderr: bool,
    /// The files that some test expects. Their folders exist when a run starts.
    pub files: BTreeSet<String>,
}

/// One text of a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Channel {
    #[default]
    Stdout,
    Stderr,
    File(String),
}
