//! What a results folder holds of assignments that a grading leaves alone.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use proofmark_plan::{Notice, Row};
use serde::de::DeserializeOwned;

use super::{FILES, HEADINGS, NOTICES, RESULTS, WriteError, read_lines};
use crate::Heading;
use crate::grades::{self, FileLine, escape_formulas};
use crate::summary::by_assignment;

#[derive(Default)]
pub(super) struct Kept {
    pub rows: Vec<Row>,
    pub notices: Vec<Notice>,
    pub headings: Vec<Heading>,
    pub files: Vec<FileLine>,
    /// The number of each assignment in the folder, kept or not. Pages that are kept link to each other by it.
    pub numbers: BTreeMap<String, usize>,
}

impl Kept {
    /// `rows` is the result of reading the folder's `results.jsonl`.
    pub fn read(
        folder: &Path,
        rows: io::Result<Vec<Row>>,
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<Self, WriteError> {
        let mut headings: Vec<Heading> = lines(folder, HEADINGS)?;
        let numbered = headings
            .iter()
            .filter_map(|it| Some((it.assignment.clone(), it.number?)));
        let mut numbers: BTreeMap<_, _> = numbered.collect();
        headings.retain(|heading| is_kept(&heading.assignment));
        let mut rows = match unless_missing(&folder.join(RESULTS), rows) {
            Err(_) if headings.is_empty() => Vec::new(),
            rows => rows?,
        };
        if headings.is_empty() && !rows.iter().any(|row| is_kept(&row.assignment)) {
            return Ok(Self::default());
        }
        let mut notices: Vec<Notice> = lines(folder, NOTICES)?;
        if numbers.is_empty() {
            // Version 0.1.0 numbered the assignments in order.
            numbers.extend(
                by_assignment(&rows)
                    .map(|rows| rows[0].assignment.clone())
                    .zip(1..),
            );
        }
        rows.retain(|row| is_kept(&row.assignment));
        notices.retain(|notice| is_kept(&notice.assignment));
        let path = folder.join(FILES);
        let mut files = unless_missing(&path, grades::read_files(&path))?;
        let names = Vec::from_iter(headings.iter().map(|it| escape_formulas(&it.assignment)));
        files.retain(|file| names.contains(&file.assignment));
        Ok(Self {
            rows,
            notices,
            headings,
            files,
            numbers,
        })
    }
}

fn lines<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Vec<T>, WriteError> {
    let path = folder.join(name);
    unless_missing(&path, read_lines(&path))
}

/// A missing file has no lines, since the teacher may have deleted it. A damaged one is an error.
fn unless_missing<T>(path: &Path, lines: io::Result<Vec<T>>) -> Result<Vec<T>, WriteError> {
    match lines {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        lines => lines.map_err(|error| {
            let help = "restore or delete it, or give `--out` another folder";
            WriteError::at(path)(format!(
                "it is damaged, and may hold other assignments: {error}\n  help: {help}"
            ))
        }),
    }
}
