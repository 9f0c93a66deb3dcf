//! The folder that `--out` names.

mod kept;
mod manifest;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use proofmark_model::{BlobError, Blobs};
use proofmark_plan::{AssignmentMetadata, Notice, Options, Programs, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::feedback::{self, Feedback, Writer};
use crate::summary::by_assignment;
use crate::templates::templates;
use crate::{Heading, grades, html, similarity, totals};
use kept::Kept;
use update::Update;

pub const RESULTS: &str = "results.jsonl";
pub const RECORD: &str = "record.json.gz";
const NOTICES: &str = "notices.jsonl";
pub const HEADINGS: &str = "assignments.jsonl";
const GRADES: &str = "grades.csv";
const TOTALS: &str = "totals.csv";
const FILES: &str = "files.csv";
const INDEX: &str = "index.html";
const TOP_LEVEL: [&str; 8] = [
    RESULTS, RECORD, NOTICES, HEADINGS, GRADES, TOTALS, FILES, INDEX,
];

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

impl WriteError {
    fn at<E: Into<Box<dyn Error + Send + Sync>>>(path: &Path) -> impl FnOnce(E) -> Self {
        |cause| Self {
            path: path.into(),
            cause: cause.into(),
        }
    }
}

/// One grading, as a results folder takes it.
pub struct Report<'a> {
    pub course: &'a str,
    pub options: &'a Options,
    /// What was handed in for the assignment of this name.
    pub programs: &'a dyn Fn(&str) -> Result<Programs, BlobError>,
    pub rows: &'a [Row],
    pub notices: &'a [Notice],
    pub assignment_metadata: &'a [AssignmentMetadata],
    /// The content of `record.json.gz`.
    pub record: Option<&'a [u8]>,
    /// Assignments to remove from the folder.
    pub dropped: &'a [String],
}

/// A results folder that no other process writes to while this lives.
pub struct ResultsFolder {
    update: Update,
    rows: io::Result<Vec<Row>>,
}

impl ResultsFolder {
    /// Makes the folder, and checks that it can be written. Calls `on_wait` if another process holds the folder, and
    /// waits for it.
    pub fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<Self, WriteError> {
        let lock = update::lock(path, on_wait)?;
        let rows = read_lines(&path.join(RESULTS));
        let update = Update::begin(path, lock, rows.as_deref().ok())?;
        Ok(Self { update, rows })
    }

    /// Lets a reader finish an update that was interrupted after its commit.
    pub(crate) fn recover(path: &Path) -> Result<(), WriteError> {
        update::recover(path)
    }

    pub fn path(&self) -> &Path {
        &self.update.folder
    }

    /// The rows that it held when it was locked.
    pub(crate) fn rows(&self) -> Result<&[Row], &io::Error> {
        self.rows.as_deref()
    }

    /// Replaces the assignments that `report` graded, and keeps the folder's others. Returns the names of those.
    pub fn write(self, report: &Report, blobs: &dyn Blobs) -> Result<BTreeSet<String>, WriteError> {
        let is_graded = |name: &str| report.assignment_metadata.iter().any(|it| it.name == name);
        let is_kept = |name: &str| !is_graded(name) && !report.dropped.iter().any(|it| it == name);
        let mut update = self.update;
        let Kept {
            mut rows,
            mut notices,
            mut headings,
            mut files,
            numbers,
        } = Kept::read(&update.folder, self.rows, is_kept)?;
        let names = headings
            .iter()
            .map(|it| &it.assignment)
            .chain(rows.iter().map(|it| &it.assignment));
        let kept = BTreeSet::from_iter(names.cloned());
        update.keep(|_, assignment| assignment.is_some_and(|name| kept.contains(name)));

        // After `--only`, the report has earlier rows of other assignments too.
        let is_new = |row: &&Row| {
            is_graded(&row.assignment)
                || is_kept(&row.assignment) && !kept.contains(&row.assignment)
        };
        rows.extend(report.rows.iter().filter(is_new).cloned());
        rows.sort_by(|a, b| a.key().cmp(&b.key()));
        notices.extend_from_slice(report.notices);
        headings.extend(report.assignment_metadata.iter().map(Heading::of));
        headings.sort_by(|a, b| a.assignment.cmp(&b.assignment));
        files.extend(
            report
                .assignment_metadata
                .iter()
                .flat_map(|metadata| grades::file_lines(metadata, report.rows)),
        );
        files.sort_by(|a, b| a.assignment.cmp(&b.assignment));
        let numbers = number_assignments(numbers, &rows);
        headings
            .iter_mut()
            .for_each(|it| it.number = numbers.get(&it.assignment).copied());

        let schema = NOTICE_SCHEMA;
        update.write(RESULTS, None, lines(&rows))?;
        update.write(
            NOTICES,
            None,
            lines(notices.iter().map(|notice| Versioned { schema, notice })),
        )?;
        update.write(HEADINGS, None, lines(&headings))?;
        update.write(GRADES, None, grades::render(&rows))?;
        update.write(TOTALS, None, totals::render(&rows, &headings))?;
        update.write(FILES, None, grades::files(&files))?;
        update.write(
            INDEX,
            None,
            html::render(report.course, &rows, &notices, &headings, &files, &numbers),
        )?;
        if let Some(record) = report.record {
            update.write(RECORD, None, io::Result::Ok(record))?;
        }
        for rows in by_assignment(&rows).filter(|rows| !kept.contains(&rows[0].assignment)) {
            write_similarity(
                &mut update,
                report,
                rows,
                numbers[&rows[0].assignment],
                blobs,
            )?;
        }
        write_feedback(&mut update, report, blobs)?;
        update.commit()?;
        Ok(kept)
    }
}

/// Numbers the assignments. An existing one keeps its number, and a new one gets the lowest free
/// number.
fn number_assignments(
    mut numbers: BTreeMap<String, usize>,
    rows: &[Row],
) -> BTreeMap<String, usize> {
    let taken = BTreeSet::from_iter(numbers.values().copied());
    let mut free = (1..).filter(|number| !taken.contains(number));
    for rows in by_assignment(rows) {
        numbers
            .entry(rows[0].assignment.clone())
            .or_insert_with(|| free.next().expect("numbers do not run out"));
    }
    numbers
}

fn similarity_page(number: usize) -> String {
    format!("similarity/{number}.html")
}

/// `rows` are those of one assignment.
fn write_similarity(
    update: &mut Update,
    report: &Report,
    rows: &[Row],
    number: usize,
    blobs: &dyn Blobs,
) -> Result<(), WriteError> {
    let assignment = &rows[0].assignment;
    let path = PathBuf::from(similarity_page(number));
    let programs = (report.programs)(assignment).map_err(WriteError::at(&path))?;
    let (mut embedded, mut others) = (similarity::Part::default(), Vec::new());
    for (part, place) in similarity::parts(rows, &programs, blobs).zip(1..) {
        let part = part.map_err(WriteError::at(&path))?;
        if place == 1 {
            embedded = part;
            continue;
        }
        let (file, script) = (format!("{number}-{place}.js"), io::Result::Ok(part.script));
        update.write(&format!("similarity/{file}"), Some(assignment), script)?;
        others.push(similarity::PartFile {
            file,
            ids: part.ids,
        });
    }
    let page = similarity::render(number, rows, &programs, (embedded, &others), blobs);
    update.write(&similarity_page(number), Some(assignment), page)
}

fn feedbacks<'a>(
    rows: &'a [Row],
    assignment_metadata: &'a [AssignmentMetadata],
    options: &'a Options,
    blobs: &'a dyn Blobs,
) -> impl Iterator<Item = (&'a Row, Result<Feedback<'a>, BlobError>)> {
    assignment_metadata.iter().flat_map(move |metadata| {
        let writer = Writer::new(metadata, options, blobs);
        rows.iter()
            .filter(|row| row.assignment == metadata.name)
            .map(move |row| (row, writer.feedback(row)))
    })
}

/// Writes a page for each submission.
fn write_feedback(
    update: &mut Update,
    report: &Report,
    blobs: &dyn Blobs,
) -> Result<(), WriteError> {
    let templates = templates().map_err(WriteError::at(&update.folder))?;
    for (row, feedback) in feedbacks(
        report.rows,
        report.assignment_metadata,
        report.options,
        blobs,
    ) {
        let name = feedback::page_name(&row.assignment, &row.submission);
        // A row that `--only` kept may have sources that are in neither the course nor the cache.
        if matches!(feedback, Err(BlobError::Missing(_))) && update.keep(|file, _| file == name) {
            continue;
        }
        let feedback = feedback.map_err(WriteError::at(&update.folder))?;
        let page = templates
            .get_template("feedback.html")
            .and_then(|page| page.render(&feedback));
        update.write(&name, Some(feedback.assignment), page)?;
    }
    Ok(())
}

/// Writes Gradescope's `results.json` for the rows of one student.
pub fn write_gradescope(
    path: &Path,
    rows: &[Row],
    assignment_metadata: &[AssignmentMetadata],
    options: &Options,
    blobs: &dyn Blobs,
) -> Result<(), WriteError> {
    let attempt = || -> Result<(), Box<dyn Error + Send + Sync>> {
        let all = feedbacks(rows, assignment_metadata, options, blobs)
            .map(|(_, feedback)| feedback)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(fs::write(path, feedback::gradescope(&all).to_string())?)
    };
    attempt().map_err(WriteError::at(path))
}

/// Reads one of the `.jsonl` files.
pub fn read_lines<T: DeserializeOwned>(path: &Path) -> io::Result<Vec<T>> {
    let lines = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
    Ok(lines.into_iter().collect::<Result<_, _>>()?)
}

fn lines(rows: impl IntoIterator<Item = impl Serialize>) -> serde_json::Result<Vec<u8>> {
    let mut text = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut text, &row)?;
        text.push(b'\n');
    }
    Ok(text)
}
