//! The folder that `--out` names.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use proofmark_course::{BlobError, Blobs};
use proofmark_plan::{Notice, Programs, Row};
use serde::Serialize;

use crate::summary::by_assignment;
use crate::{grades, html, similarity};

const NOTICE_SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a> {
    schema: u32,
    #[serde(flatten)]
    notice: &'a Notice,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: Box<dyn Error + Send + Sync>,
}

/// Makes the folder and tries it, so that a wrong path shows before the grading and not after.
pub fn prepare_folder(folder: &Path) -> Result<(), WriteError> {
    let probe = scratch(folder);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&probe, ""))
        .and_then(|()| fs::remove_file(&probe))
        .map_err(|cause| WriteError {
            path: folder.into(),
            cause: cause.into(),
        })
}

/// Writes `results.jsonl`, `notices.jsonl`, `grades.csv` and `index.html`, each whole or not at all.
pub fn write(
    folder: &Path,
    course: &str,
    rows: &[Row],
    notices: &[Notice],
) -> Result<(), WriteError> {
    prepare_folder(folder)?;
    replace(folder, "results.jsonl", lines(rows))?;
    let schema = NOTICE_SCHEMA;
    let versioned = notices.iter().map(|notice| Versioned { schema, notice });
    replace(folder, "notices.jsonl", lines(versioned))?;
    replace(folder, "grades.csv", grades::render(rows))?;
    replace(folder, "index.html", html::render(course, rows, notices))
}

/// Writes `similarity/1.html` and so on, one for each assignment, which `index.html` links to.
pub fn write_similarity(
    folder: &Path,
    rows: &[Row],
    programs: impl Fn(&str) -> Result<Programs, BlobError>,
    blobs: &dyn Blobs,
) -> Result<(), WriteError> {
    let folder = folder.join("similarity");
    prepare_folder(&folder)?;
    let mut pages = (1..).map(|number| (number, format!("{number}.html")));
    for (rows, (number, name)) in by_assignment(rows).zip(&mut pages) {
        let programs = programs(&rows[0].assignment).map_err(similarity::PageError::from);
        let page = programs.and_then(|programs| similarity::render(number, rows, &programs, blobs));
        replace(&folder, &name, page)?;
    }
    // An earlier run may have had more assignments.
    pages
        .take_while(|(_, name)| fs::remove_file(folder.join(name)).is_ok())
        .count();
    Ok(())
}

fn lines(rows: impl IntoIterator<Item = impl Serialize>) -> serde_json::Result<Vec<u8>> {
    let mut text = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut text, &row)?;
        text.push(b'\n');
    }
    Ok(text)
}

fn scratch(folder: &Path) -> PathBuf {
    folder.join(format!(".proofmark-{}", std::process::id()))
}

fn replace(
    folder: &Path,
    name: &str,
    content: Result<impl AsRef<[u8]>, impl Error + Send + Sync + 'static>,
) -> Result<(), WriteError> {
    let (scratch, path) = (scratch(folder), folder.join(name));
    let attempt = || -> Result<(), Box<dyn Error + Send + Sync>> {
        fs::write(&scratch, content?)?;
        Ok(fs::rename(&scratch, &path)?)
    };
    attempt().map_err(|cause| {
        fs::remove_file(&scratch).ok();
        WriteError { path, cause }
    })
}
