//! What a results folder holds of assignments that a grading leaves alone.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use proofmark_plan::{Notice, Row};
use serde::de::DeserializeOwned;

use super::{FILES, HEADINGS, NOTICES, RESULTS, WriteError, read_lines};
use crate::Heading;
use crate::grades::{FileLine, escape_formulas};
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
    pub fn read(folder: &Path, is_kept: impl Fn(&str) -> bool) -> Result<Self, WriteError> {
        let mut headings: Vec<Heading> = lines(folder, HEADINGS)?;
        let numbered = headings
            .iter()
            .filter_map(|it| Some((it.assignment.clone(), it.number?)));
        let mut numbers: BTreeMap<_, _> = numbered.collect();
        headings.retain(|heading| is_kept(&heading.assignment));
        let mut rows: Vec<Row> = match lines(folder, RESULTS) {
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
        // The teacher may have deleted this table.
        let reader = csv::Reader::from_path(folder.join(FILES));
        let files = reader
            .into_iter()
            .flat_map(|it| it.into_deserialize::<FileLine>())
            .flatten();
        let files = files
            .filter(|file| {
                headings
                    .iter()
                    .any(|it| escape_formulas(&it.assignment) == file.assignment)
            })
            .collect();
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
    let damaged = |error: io::Error| {
        let help = "restore or delete it, or give `--out` another folder";
        WriteError::at(&path)(format!(
            "it is damaged, and may hold other assignments: {error}\n  help: {help}"
        ))
    };
    match read_lines(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        lines => lines.map_err(damaged),
    }
}
