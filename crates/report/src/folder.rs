//! The folder that `--out` names.

use std::collections::HashSet;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use proofmark_course::{BlobError, Blobs};
use proofmark_plan::{Dossier, Notice, Options, Programs, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::feedback::{self, Feedback, Writer};
use crate::similarity::PageError;
use crate::summary::by_assignment;
use crate::{Heading, grades, html, similarity, totals};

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

/// Writes `index.html` and the tables, each whole or not at all.
pub fn write(
    folder: &Path,
    course: &str,
    rows: &[Row],
    notices: &[Notice],
    dossiers: &[Dossier],
) -> Result<(), WriteError> {
    prepare_folder(folder)?;
    replace(folder, "results.jsonl", lines(rows))?;
    let schema = NOTICE_SCHEMA;
    let versioned = notices.iter().map(|notice| Versioned { schema, notice });
    replace(folder, "notices.jsonl", lines(versioned))?;
    replace(folder, "grades.csv", grades::render(rows))?;
    // A regrade keeps the rows of assignments that it does not load.
    let mut headings: Vec<Heading> =
        read_lines(&folder.join("assignments.jsonl")).unwrap_or_default();
    headings.retain(|old| {
        dossiers.iter().all(|it| it.name != old.assignment)
            && rows.iter().any(|row| row.assignment == old.assignment)
    });
    headings.extend(dossiers.iter().map(Heading::of));
    headings.sort_by(|a, b| a.assignment.cmp(&b.assignment));
    replace(folder, "assignments.jsonl", lines(&headings))?;
    replace(folder, "totals.csv", totals::render(rows, &headings))?;
    replace(folder, "files.csv", grades::files(dossiers))?;
    replace(
        folder,
        "index.html",
        html::render(course, rows, notices, dossiers),
    )
}

fn feedbacks<'a>(
    rows: &'a [Row],
    dossiers: &'a [Dossier],
    options: &'a Options,
    blobs: &'a dyn Blobs,
) -> impl Iterator<Item = Result<Feedback<'a>, BlobError>> {
    dossiers.iter().flat_map(move |dossier| {
        let writer = Writer::new(dossier, options, blobs);
        rows.iter()
            .filter(|row| row.assignment == dossier.name)
            .map(move |row| writer.feedback(row))
    })
}

/// Writes a page under `feedback/` for each submission, and removes those of submissions that are gone.
pub fn write_feedback(
    folder: &Path,
    rows: &[Row],
    dossiers: &[Dossier],
    options: &Options,
    blobs: &dyn Blobs,
) -> Result<(), WriteError> {
    let failure = |cause: PageError| WriteError {
        path: folder.join("feedback"),
        cause: cause.into(),
    };
    let templates = html::templates().map_err(|error| failure(error.into()))?;
    let current: HashSet<_> = rows
        .iter()
        .map(|row| folder.join(feedback::page_name(&row.assignment, &row.submission)))
        .collect();
    for feedback in feedbacks(rows, dossiers, options, blobs) {
        let feedback = feedback.map_err(|error| failure(error.into()))?;
        let name = feedback::page_name(feedback.assignment, feedback.submission);
        let path = folder.join(&name);
        if let Some(parent) = path.parent().filter(|parent| !parent.is_dir()) {
            prepare_folder(parent)?;
        }
        replace(
            folder,
            &name,
            templates
                .get_template("feedback.html")
                .and_then(|page| page.render(&feedback)),
        )?;
    }
    let children = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    for stale in children(folder.join("feedback"))
        .flat_map(children)
        .filter(|path| !current.contains(path))
    {
        if fs::read_to_string(&stale).is_ok_and(|page| page.contains(feedback::MARK)) {
            fs::remove_file(stale).ok();
        }
    }
    Ok(())
}

/// Writes Gradescope's `results.json` for the rows of one student.
pub fn write_gradescope(
    path: &Path,
    rows: &[Row],
    dossiers: &[Dossier],
    options: &Options,
    blobs: &dyn Blobs,
) -> Result<(), WriteError> {
    let attempt = || -> Result<(), Box<dyn Error + Send + Sync>> {
        let all = feedbacks(rows, dossiers, options, blobs).collect::<Result<Vec<_>, _>>()?;
        Ok(fs::write(path, feedback::gradescope(&all).to_string())?)
    };
    attempt().map_err(|cause| WriteError {
        path: path.into(),
        cause,
    })
}

/// Reads one of the `.jsonl` files.
pub fn read_lines<T: DeserializeOwned>(path: &Path) -> io::Result<Vec<T>> {
    let lines = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
    Ok(lines.into_iter().collect::<Result<_, _>>()?)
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
        let programs = programs(&rows[0].assignment).map_err(PageError::from);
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
