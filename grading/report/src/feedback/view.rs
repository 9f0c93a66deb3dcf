//! A student's page as JSON. It is made from the page's own sections, so it hides what they hide.
//!
//! While jobs are running, a verdict that one of them could still overturn is `pending`.

use std::collections::BTreeMap;

use proofmark_model::verdict::{Assumption, Build, CheckStatus, Proof, TestsStatus};
use proofmark_model::{BlobError, Blobs, Drawing, Files};
use proofmark_plan::{Adjustment, AssignmentMetadata, JobKind, Options, Part, Row, is_open};
use serde::Serialize;

use super::{Item, Kind, Run, Section, Topic, UNGRADED, Writer};
use crate::templates::shown;

const SCHEMA: u32 = 1;

#[derive(Debug, Serialize)]
pub struct StudentView {
    schema: u32,
    assignment: String,
    submission: String,
    names: Vec<String>,
    /// `graded`, `pending` or `internal_error`.
    status: &'static str,
    summary: Option<&'static str>,
    score: Option<f64>,
    parts: Vec<Part>,
    /// The weighted fraction of the tests that passed, if it scales other parts of the score.
    share: Option<f64>,
    charged_once: bool,
    adjustments: Vec<Adjustment>,
    build: Verdict,
    /// The rules that it breaks.
    rules: Vec<Remark>,
    tests: Tests,
    check: Verdict,
    proof: Verdict,
    properties: BTreeMap<String, Verdict>,
    shape: Verdict,
    advice: Vec<Remark>,
    sources: Files,
    tools: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Verdict {
    status: &'static str,
    summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumes: Option<Vec<Assumption>>,
    items: Vec<Remark>,
}

#[derive(Debug, Serialize)]
struct Tests {
    #[serde(flatten)]
    verdict: Verdict,
    passed: Option<usize>,
    total: Option<usize>,
}

#[derive(Debug, Serialize)]
struct Remark {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    title: String,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(flatten)]
    run: Run,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drawing: Option<Box<Drawing>>,
}

impl From<Item> for Remark {
    fn from(item: Item) -> Self {
        let (file, line) = item.place.unzip();
        Self {
            kind: item.kind,
            test: item.test,
            title: shown(&item.title),
            text: shown(&item.message.unwrap_or(item.text)),
            file,
            line,
            run: item.run,
            command: item.command,
            drawing: item.drawing,
        }
    }
}

/// Which jobs of a row are running, or are yet to be released.
struct Awaited {
    build: bool,
    check: bool,
    proof: bool,
    second_round: bool,
}

impl Awaited {
    fn of(row: &Row, metadata: &AssignmentMetadata, options: &Options) -> Self {
        let waits = |kind| row.pending.contains(&kind);
        let build = waits(JobKind::Prepare) || waits(JobKind::Test);
        let [check, proof] =
            [JobKind::Check, JobKind::Proof].map(|kind| waits(kind) || build && options.asks(kind));

        Self {
            build,
            check,
            proof,
            second_round: waits(JobKind::Class) || proof && metadata.assignment.states_inputs(),
        }
    }

    /// Hides each verdict that may still change. A failure that was seen is final, but a later one
    /// would override the proof and the shape, and in the second round may add a finding.
    fn withhold(&self, row: &mut Row) {
        let is_clear = matches!(
            row.check.status,
            CheckStatus::Clean { .. } | CheckStatus::Unknown { .. }
        );
        if is_clear && self.second_round {
            row.check.status = CheckStatus::Skipped;
        }
        for proof in [&mut row.proof, &mut row.shape] {
            if self.may_refute() && (is_open(proof) || matches!(proof, Proof::Proved { .. })) {
                *proof = Proof::Skipped;
            }
        }
    }

    fn may_refute(&self) -> bool {
        self.check || self.proof || self.second_round
    }
}

/// The status of a part that has no section on the page.
fn status_without_section(has_failed: bool, is_awaited: bool) -> &'static str {
    match (has_failed, is_awaited) {
        (true, _) => "internal_error",
        (_, true) => "pending",
        _ => "skipped",
    }
}

struct Sections(Vec<Section>);

impl Sections {
    fn take(&mut self, topic: Topic) -> Option<Section> {
        self.0
            .extract_if(.., |section| section.topic == topic)
            .next()
    }

    fn verdict(&mut self, topic: Topic, otherwise: &'static str) -> Verdict {
        let (status, summary, items) = match self.take(topic) {
            Some(it) => (it.status, Some(shown(&it.summary)), it.items),
            None => (otherwise, None, Vec::new()),
        };
        Verdict {
            status,
            summary,
            assumes: None,
            items: items.into_iter().map(Remark::from).collect(),
        }
    }

    fn proof(&mut self, topic: Topic, proof: &Proof, is_awaited: bool) -> Verdict {
        let has_failed = matches!(proof, Proof::InternalError { .. });
        let mut verdict = self.verdict(topic, status_without_section(has_failed, is_awaited));
        if let Proof::Proved { assumes, .. } = proof {
            verdict.assumes = Some(assumes.clone());
        }
        verdict
    }
}

/// `row` may be one whose jobs have not all ended.
pub fn student_view(
    row: &Row,
    metadata: &AssignmentMetadata,
    options: &Options,
    blobs: &dyn Blobs,
) -> Result<StudentView, BlobError> {
    let (status, summary) = match row.ungraded {
        None => ("graded", None),
        Some(_) if row.pending.is_empty() || row.has_internal_error() => {
            ("internal_error", Some(UNGRADED))
        }
        Some(_) => ("pending", Some("Grading has not finished yet.")),
    };
    let (awaited, is_graded) = (Awaited::of(row, metadata, options), row.ungraded.is_none());
    let mut row = Row {
        ungraded: None,
        ..row.clone()
    };
    awaited.withhold(&mut row);
    let page = Writer::new(metadata, options, blobs).feedback(&row)?;
    let mut sections = Sections(page.sections);

    let build = match row.build {
        Build::Ok => "ok",
        ref other => {
            status_without_section(matches!(other, Build::InternalError { .. }), awaited.build)
        }
    };
    let has_run = row.tests.status == TestsStatus::Ran;
    let tests = match row.tests.status {
        TestsStatus::Ran => "ran",
        other => status_without_section(
            other == TestsStatus::InternalError,
            awaited.build && options.asks(JobKind::Test),
        ),
    };
    let check = status_without_section(
        matches!(row.check.status, CheckStatus::InternalError { .. }),
        options.asks(JobKind::Check) && (awaited.check || awaited.second_round),
    );
    let may_change = options.asks(JobKind::Proof) && awaited.may_refute();
    let has_shape = metadata.assignment.settings.shape.is_some();
    // The page has advice only at the lines of its listings.
    let is_listed = |item: &Item| {
        item.place
            .iter()
            .any(|place| page.listings.iter().any(|it| it.has(place)))
    };
    let advice = sections
        .take(Topic::Advice)
        .into_iter()
        .flat_map(|it| it.items);
    Ok(StudentView {
        schema: SCHEMA,
        assignment: page.assignment.into(),
        submission: page.submission.into(),
        names: page.names.into_iter().map(String::from).collect(),
        status,
        summary,
        score: page.score,
        parts: if is_graded { page.parts } else { Vec::new() },
        share: page.share.filter(|_| is_graded),
        charged_once: page.is_charged_once && is_graded,
        adjustments: page.adjustments.into(),
        build: sections.verdict(Topic::Build, build),
        rules: sections.verdict(Topic::Rules, "").items,
        tests: Tests {
            verdict: Verdict {
                status: tests,
                ..sections.verdict(Topic::Tests, tests)
            },
            passed: has_run.then_some(row.tests.passed),
            total: has_run.then_some(row.tests.total),
        },
        check: sections.verdict(Topic::Check, check),
        proof: sections.proof(Topic::Proof, &row.proof, may_change),
        properties: (row.properties.iter())
            .map(|(name, proof)| {
                (
                    name.clone(),
                    sections.proof(Topic::Property(name.clone()), proof, awaited.proof),
                )
            })
            .collect(),
        shape: sections.proof(Topic::Shape, &row.shape, may_change && has_shape),
        advice: advice.filter(is_listed).map(Remark::from).collect(),
        sources: page.provenance.sources.clone(),
        tools: page.provenance.tools.clone(),
    })
}
