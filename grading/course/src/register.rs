//! The administrative record of one assignment: who handed in what and when, and what became of
//! each file. No job reads it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Register {
    /// The receipts by submission id, for the submissions about which anything is known.
    pub receipts: BTreeMap<String, Receipt>,
    /// Those on the roster who handed in nothing.
    pub absent: Vec<Student>,
    /// The overrides by submission id, or by the [key](Student::key) of an absent student.
    pub overrides: BTreeMap<String, Override>,
    pub files: Vec<Account>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// All who get this submission's grade.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub students: Vec<Student>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// In ISO 8601, with an offset where its source has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handed_in: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late: Option<Late>,
    /// Sentences for the row's `attention`, where it is unclear whose work it is or whether it is late.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// Whether the export has a time that could not be read. Only the loader uses this.
    #[serde(skip)]
    pub has_unread_time: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Student {
    /// An id that is the same in every assignment: a student number, a user name, or Canvas's user
    /// id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// What the LMS's gradebook has for this assignment. Moodle's differs from one to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lms_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Late {
    /// The days late, rounded up. It is `None` if the LMS says that it is late, and not by how
    /// much.
    pub days: Option<u32>,
    /// The percentage of the score that is deducted.
    pub percent: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub score: f64,
    pub reason: String,
}

/// One file that was handed in, or one folder that was passed over whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub path: String,
    pub submission: Option<String>,
    /// The name of a source within a submission of several files, whose build may leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub fate: Fate,
    /// The reason for the fate. It is empty for a file that is graded under its own name.
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Graded,
    Ignored,
    Rejected,
}

impl Student {
    /// The id, the email, the name and the LMS id, in that order, as far as they are known.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.id, &self.email, &self.name, &self.lms_id]
            .into_iter()
            .filter_map(Option::as_deref)
    }

    /// What names this student across a course.
    pub fn key(&self) -> &str {
        self.names().next().unwrap_or_default()
    }

    /// The name and the number, if a folder of Moodle's is all that is known. They may be a group's.
    pub fn moodle_folder(&self) -> Option<(&str, &str)> {
        let is_bare = self.id.is_none() && self.email.is_none();
        let folder = self.name.as_deref().zip(self.lms_id.as_deref());
        folder.filter(|_| is_bare)
    }

    /// Whether a teacher who writes this means this student.
    pub fn goes_by(&self, written: &str) -> bool {
        self.names().any(|own| folded(own) == folded(written))
    }
}

/// Normalizes a name, so that spellings are equal if they differ only in case or in how accents are
/// encoded, as on macOS.
pub fn folded(name: &str) -> String {
    name.nfkc().flat_map(char::to_lowercase).collect()
}
