//! The folder that `--out` names.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use proofmark_plan::{Notice, Row};
use serde::Serialize;

use crate::{grades, html};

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
