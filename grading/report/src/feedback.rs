//! What one student is told. It holds nothing of a hidden test, of the reference's source or of a classmate.

mod gradescope;
mod hidden;
mod highlight;
mod marked;
mod obstacle;
mod rules;
mod verdicts;
mod view;

use std::path::Path;

use proofmark_model::verdict::{Build, CaseStatus, FindingKind, Reason, TestsStatus};
use proofmark_model::{BlobError, Blobs, Digest, Drawing, Input};
use proofmark_plan::{
    Adjustment, AssignmentMetadata, Earned, Options, Part, Provenance, Row, UnitTest,
};
use serde::Serialize;

use crate::shell;
pub(crate) use gradescope::gradescope;
use hidden::Hidden;
use highlight::Listing;
use marked::{Marked, Run};
pub use view::{StudentView, student_view};

const MOST_NAME_BYTES: usize = 120;
/// How many failed tests are shown with their input and outputs, and how many are named.
const DETAILED: usize = 5;
const NAMED: usize = 50;
const UNGRADED: &str = "Grading did not finish. That is no fault of yours, and no zero.";

#[derive(Serialize)]
pub(crate) struct Feedback<'a> {
    pub assignment: &'a str,
    pub submission: &'a str,
    names: Vec<&'a str>,
    score: Option<f64>,
    /// The points that a score of 100 is worth.
    points: f64,
    parts: Vec<Part>,
    /// The weighted fraction of the tests that passed, if it scales other parts of the score.
    share: Option<f64>,
    is_charged_once: bool,
    adjustments: &'a [Adjustment],
    sections: Vec<Section>,
    listings: Vec<Listing>,
    provenance: &'a Provenance,
}

#[derive(Serialize)]
struct Section {
    #[serde(skip)]
    topic: Topic,
    title: String,
    /// A verdict, in the words of `results.jsonl`.
    status: &'static str,
    summary: String,
    items: Vec<Item>,
}

/// The part of a row that a section is about.
#[derive(PartialEq)]
enum Topic {
    Build,
    Rules,
    Tests,
    Check,
    Proof,
    Property(String),
    Shape,
    Advice,
}

/// What went wrong, in the words of `results.jsonl`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
enum Kind {
    Test(CaseStatus),
    Finding(FindingKind),
    Refutation(Reason),
}

/// One thing that went wrong, or a piece of advice.
#[derive(Default, Serialize)]
struct Item {
    #[serde(skip)]
    kind: Option<Kind>,
    /// The name of a failed test.
    #[serde(skip)]
    test: Option<String>,
    /// What the panes show.
    #[serde(skip)]
    run: Run,
    title: String,
    text: String,
    is_advice: bool,
    place: Option<(String, u32)>,
    /// The panes, each with its title.
    panes: Vec<(String, Marked)>,
    /// The compiler's message, or the reason for a rejection.
    message: Option<String>,
    command: Option<String>,
    drawing: Option<Box<Drawing>>,
}

/// The path of a student's page, relative to the report. Its parts are safe in a file system and in
/// a link.
pub fn page_name(assignment: &str, submission: &str) -> String {
    let safe = |name: &str| {
        let plain = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        match plain == name && name.len() <= MOST_NAME_BYTES {
            true => plain,
            false => format!(
                "{}.{:.8}",
                &plain[..plain.floor_char_boundary(MOST_NAME_BYTES)],
                Digest::of(name.as_bytes()).to_string()
            ),
        }
    };
    format!("feedback/{}/{}.html", safe(assignment), safe(submission))
}

/// Builds the feedback for the rows of one assignment.
pub(crate) struct Writer<'a> {
    metadata: &'a AssignmentMetadata,
    options: &'a Options,
    blobs: &'a dyn Blobs,
    hidden: Hidden,
}

impl<'a> Writer<'a> {
    pub fn new(
        metadata: &'a AssignmentMetadata,
        options: &'a Options,
        blobs: &'a dyn Blobs,
    ) -> Self {
        Self {
            metadata,
            options,
            blobs,
            hidden: Hidden::of(metadata),
        }
    }

    pub fn feedback(&self, row: &'a Row) -> Result<Feedback<'a>, BlobError> {
        let assignment = &self.metadata.assignment;
        let mut sections = Vec::from_iter(self.build(row));
        sections.extend(rules::section(row));
        sections.extend(self.tests(row)?);
        sections.extend(self.verdicts(row));
        let items: Vec<_> = sections.iter().flat_map(|section| &section.items).collect();
        let earned = Earned::of(row, assignment);
        let parts = if row.ungraded.is_none() {
            earned.parts(&assignment.settings.score, self.options)
        } else {
            Vec::new()
        };
        Ok(Feedback {
            assignment: &row.assignment,
            submission: &row.submission,
            names: row
                .receipt
                .students
                .iter()
                .filter_map(|it| it.name.as_deref())
                .collect(),
            score: row.score,
            points: assignment.settings.gradebook.points,
            share: (row.tests.status == TestsStatus::Ran && earned.passed < 1.0 && parts.len() > 1)
                .then_some(earned.passed),
            is_charged_once: earned.proof_is_lost
                && earned.is_one_fault
                && ["check", "proof"]
                    .iter()
                    .all(|name| parts.iter().any(|part| part.name == *name)),
            parts,
            adjustments: &row.adjustments,
            listings: highlight::listings(&row.provenance.sources, &items, self.blobs)?,
            sections,
            provenance: &row.provenance,
        })
    }

    fn build(&self, row: &Row) -> Option<Section> {
        let (status, summary, message) = match &row.build {
            _ if row.ungraded.is_some() => ("internal_error", UNGRADED, None),
            Build::Error { message } => ("error", "Your program does not compile.", Some(message)),
            Build::Rejected { message } => (
                "rejected",
                "What you handed in could not be graded.",
                Some(message),
            ),
            _ => return None,
        };
        let items = message.map(|message| Item {
            message: Some(message.clone()),
            ..Item::default()
        });
        Some(Section {
            topic: Topic::Build,
            title: "Build".into(),
            status,
            summary: summary.into(),
            items: Vec::from_iter(items),
        })
    }

    fn tests(&self, row: &Row) -> Result<Option<Section>, BlobError> {
        let (assignment, tests, mut items) = (&self.metadata.assignment, &row.tests, Vec::new());
        if tests.status != TestsStatus::Ran || tests.total == 0 {
            return Ok(None);
        }
        let failed = tests.failed();
        let (hidden, open): (Vec<_>, Vec<_>) =
            failed.partition(|case| case.hidden || self.hidden.has_test(&case.name));
        // A row that a regrade kept may refer to an older set of tests.
        let is_current = row.provenance.assignment == Some(self.metadata.digest);
        for case in open.into_iter().take(NAMED) {
            let weight = case
                .weight
                .map(|weight| format!(", of weight {weight}"))
                .unwrap_or_default();
            let mut item = Item {
                kind: Some(Kind::Test(case.status)),
                test: Some(case.name.clone()),
                title: format!("Test {}{weight}", case.name),
                text: case.message.clone().unwrap_or_default(),
                ..Item::default()
            };
            if is_current
                && items.len() < DETAILED
                && let Some(input) = assignment.test_input(&case.name, self.blobs)?
            {
                let outputs = case.expected.as_deref().zip(case.actual.as_deref());
                self.show(&mut item, row, &input, outputs, None);
            }
            items.push(item);
        }
        let mut summary = format!("It passes {} of {} tests.", tests.passed, tests.total);
        if !hidden.is_empty() {
            summary += &format!(
                " Of those that it fails, {} {} hidden.",
                hidden.len(),
                if hidden.len() == 1 { "is" } else { "are" }
            );
        }
        Ok(Some(Section {
            topic: Topic::Tests,
            title: "Tests".into(),
            status: if row.passes_tests() { "ok" } else { "error" },
            summary,
            items,
        }))
    }

    /// Adds an input, the expected and the actual output, and how to see them again.
    fn show(
        &self,
        item: &mut Item,
        row: &Row,
        input: &Input,
        outputs: Option<(&str, &str)>,
        sanitizers: Option<&str>,
    ) {
        if let Some(name) = input.unit_test_name() {
            if item.test.is_none() {
                item.text += &format!(", in {}", UnitTest::describe(name));
            }
            return;
        }
        let assignment = &self.metadata.assignment;
        item.run = Run::of(input, outputs);
        item.panes = item.run.panes(&assignment.settings.output);
        if let Input::Program {
            stdin, argv, files, ..
        } = input
            && stdin.len() <= shell::MOST_BYTES
            && !input.has_large_files()
            && let Some(writes) = shell::write_files(assignment, files)
        {
            let sources: Vec<_> = row
                .provenance
                .sources
                .keys()
                .filter(|name| !row.provenance.not_compiled.contains(name))
                .map(|name| (name.as_str(), Some(Path::new(name))))
                .collect();
            let build = shell::build(assignment, &sources, Path::new("."), sanitizers);
            let build = [build, writes].concat().join("\n");
            item.command = Some(format!(
                "{build}\n{} | {}",
                shell::printf(stdin),
                shell::run(argv)
            ));
        }
    }
}
