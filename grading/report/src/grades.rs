//! For a spreadsheet: `grades.csv` with a line for each submission, and `files.csv` with one for each file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;

use proofmark_course::{Fate, Student};
use proofmark_model::verdict::Proof;
use proofmark_plan::{AssignmentMetadata, Row};
use serde::{Deserialize, Serialize};

const HEADER: [&str; 17] = [
    "assignment",
    "submission",
    "score",
    "build",
    "tests_passed",
    "tests_total",
    "check",
    "findings",
    "proof",
    "structure",
    "closest_match",
    "closest_score",
    "ungraded",
    "refuted_properties",
    "names",
    "student_ids",
    "adjustments",
];

pub(crate) fn render(rows: &[Row]) -> Result<Vec<u8>, csv::Error> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(HEADER)?;
    for row in rows {
        let closest = row.similarity.matches.first();
        let properties = row.properties.iter();
        let refuted = properties.filter(|(_, proof)| matches!(proof, Proof::Refuted(_)));
        let refuted: Vec<_> = refuted.map(|(name, _)| name.as_str()).collect();
        let students = |part: fn(&Student) -> &Option<String>| {
            escape_formulas(
                &Vec::from_iter(
                    row.receipt
                        .students
                        .iter()
                        .filter_map(|it| part(it).as_deref()),
                )
                .join(" & "),
            )
        };
        let adjustments: Vec<_> = row
            .adjustments
            .iter()
            .map(|it| it.reason.as_str())
            .collect();
        sheet.serialize((
            escape_formulas(&row.assignment),
            escape_formulas(&row.submission),
            row.score,
            status(&row.build),
            row.tests.passed,
            row.tests.total,
            status(&row.check.status),
            row.check.findings.len(),
            status(&row.proof),
            row.similarity.structure,
            closest.map(|closest| escape_formulas(&closest.submission)),
            closest.map(|closest| closest.score),
            row.ungraded.as_deref().map(escape_formulas),
            escape_formulas(&refuted.join(", ")),
            [
                students(|it| &it.name),
                students(|it| &it.id),
                escape_formulas(&adjustments.join(". ")),
            ],
        ))?;
    }
    finished(sheet)
}

/// A line of `files.csv`. Its text is already escaped for spreadsheets.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileLine {
    pub assignment: String,
    file: String,
    submission: Option<String>,
    pub fate: Fate,
    why: String,
}

/// The loader has decided each file's fate, except for the sources that a build left out. `rows` say which those are.
pub(crate) fn file_lines<'a>(
    metadata: &'a AssignmentMetadata,
    rows: &'a [Row],
) -> impl Iterator<Item = FileLine> {
    let mut unused = BTreeSet::new();
    for row in rows.iter().filter(|row| row.assignment == metadata.name) {
        unused.extend(
            row.provenance
                .unused
                .iter()
                .map(|name| (&row.submission, name)),
        );
    }
    metadata.register.files.iter().map(move |file| {
        let source = file.submission.as_ref().zip(file.source.as_ref());
        let (fate, why) = match source.is_some_and(|source| unused.contains(&source)) {
            true => (
                Fate::Ignored,
                "the build left it out, and no source that was compiled includes it",
            ),
            false => (file.fate, file.why.as_str()),
        };
        FileLine {
            assignment: escape_formulas(&metadata.name),
            file: escape_formulas(&file.path),
            submission: file.submission.as_deref().map(escape_formulas),
            fate,
            why: escape_formulas(why),
        }
    })
}

pub(crate) fn read_files(path: &Path) -> io::Result<Vec<FileLine>> {
    let lines = csv::Reader::from_reader(File::open(path)?).into_deserialize();
    Ok(lines.collect::<Result<_, _>>()?)
}

pub(crate) fn files(lines: &[FileLine]) -> Result<Vec<u8>, csv::Error> {
    let mut sheet = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    sheet.write_record(["assignment", "file", "submission", "fate", "why"])?;
    lines.iter().try_for_each(|line| sheet.serialize(line))?;
    finished(sheet)
}

pub(crate) fn finished(sheet: csv::Writer<Vec<u8>>) -> Result<Vec<u8>, csv::Error> {
    sheet
        .into_inner()
        .map_err(|error| error.into_error().into())
}

/// The word that `results.jsonl` has for this part.
pub(crate) fn status(part: &impl Serialize) -> Option<String> {
    Some(serde_json::to_value(part).ok()?["status"].as_str()?.into())
}

/// Puts `'` before whatever a spreadsheet would run as a formula. Some locales start a new cell
/// at `;` or a tab, so the text after those counts too.
pub(crate) fn escape_formulas(text: &str) -> String {
    let mut cell = String::new();
    for part in text.split_inclusive([';', '\t', '\r', '\n']) {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            cell.push('\'');
        }
        cell += part;
    }
    cell
}
