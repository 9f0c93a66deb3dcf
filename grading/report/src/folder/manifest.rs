//! The list of the files that proofmark wrote into a results folder. It replaces and deletes no others.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use proofmark_model::Digest;
use proofmark_plan::Row;
use serde::{Deserialize, Serialize};

use super::{HEADINGS, RECORD, RESULTS, TOP_LEVEL, similarity_page};
use crate::page_name;
use crate::summary::by_assignment;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    /// By path within the folder.
    pub files: BTreeMap<String, Written>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Written {
    pub digest: Digest,
    /// The assignment that this page belongs to, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<String>,
}

impl Manifest {
    pub fn new() -> Self {
        Self {
            format: FORMAT,
            files: BTreeMap::new(),
        }
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let manifest: Self = match fs::read(path) {
            Ok(bytes) => serde_json::from_slice(&bytes)?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        let is_inside = |name: &String| {
            Path::new(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        };
        if manifest.format != FORMAT {
            return Err(io::Error::other("it was written by a later proofmark"));
        }
        if !manifest.files.keys().all(is_inside) {
            return Err(io::Error::other("it names a file outside the folder"));
        }
        Ok(Some(manifest))
    }

    /// Derives a manifest from the rows, for a folder of version 0.1.0, which has none.
    pub fn from_rows(folder: &Path, rows: &[Row]) -> Self {
        let mut manifest = Self::new();
        // The rows may have been copied here without the tables.
        let is_whole = folder.join(HEADINGS).is_file();
        let tables = TOP_LEVEL
            .into_iter()
            .filter(|name| is_whole || [RESULTS, RECORD].contains(name));
        let tables = tables.map(|name| (name.to_owned(), None));
        let feedback = rows
            .iter()
            .map(|row| (page_name(&row.assignment, &row.submission), Some(row)));
        let similarity = by_assignment(rows)
            .zip(1..)
            .map(|(rows, number)| (similarity_page(number), rows.first()));
        for (name, row) in tables.into_iter().chain(feedback).chain(similarity) {
            if let Ok(bytes) = fs::read(folder.join(&name)) {
                let (digest, assignment) =
                    (Digest::of(&bytes), row.map(|row| row.assignment.clone()));
                manifest.files.insert(name, Written { digest, assignment });
            }
        }
        manifest
    }

    /// Whether proofmark wrote this file, and nobody has edited it. Only tables and pages are meant for people, so
    /// any other file that has changed is damaged, and still proofmark's.
    pub fn owns(&self, folder: &Path, name: &str) -> bool {
        let (path, is_for_people) = (
            folder.join(name),
            name.ends_with(".csv") || name.ends_with(".html"),
        );
        let is_unchanged = |written: &Written| {
            fs::read(&path).is_ok_and(|bytes| Digest::of(&bytes) == written.digest)
        };
        path.symlink_metadata().is_ok_and(|it| it.is_file())
            && self
                .files
                .get(name)
                .is_some_and(|written| !is_for_people || is_unchanged(written))
    }
}
