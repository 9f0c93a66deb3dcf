//! A row's score, from 0 to 100.

use proofmark_course::Assignment;
use proofmark_model::settings::Weights;
use proofmark_model::verdict::{FindingKind, Proof, Reason};
use serde::Serialize;

use crate::witness::is_allowed;
use crate::witness::is_charged;
use crate::{JobKind, Options, Row};

/// All of a row that its score depends on, whatever the weights are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Earned {
    pub build_failed: bool,
    /// The weighted fraction of the tests that passed.
    pub passed: f64,
    pub check_is_lost: bool,
    pub proof_is_lost: bool,
    /// Whether `proof` is lost only through faults, and `check` charges for a fault too.
    pub is_one_fault: bool,
    pub structure: Option<f64>,
}

impl Earned {
    pub fn of(row: &Row, assignment: &Assignment) -> Self {
        let findings = row.check.findings.iter();
        let mut charged =
            findings.filter(|finding| is_allowed(&finding.witness, &finding.test, assignment));
        let of_inputs = [&row.proof, &row.shape]
            .into_iter()
            .filter_map(Proof::refutation);
        // A property has its own `requires`, which is never a draft.
        let of_properties = row.properties.values().filter_map(Proof::refutation);
        let mut reasons = (of_inputs.filter(|it| is_charged(it, assignment)))
            .chain(of_properties)
            .map(|it| it.reason)
            .peekable();
        Self {
            build_failed: row.build_failed(),
            passed: row.tests.share(),
            check_is_lost: charged.clone().next().is_some(),
            proof_is_lost: reasons.peek().is_some(),
            is_one_fault: charged.any(|finding| finding.kind != FindingKind::MemoryLeak)
                && reasons
                    .all(|reason| matches!(reason, Reason::Crash | Reason::UndefinedBehaviour)),
            structure: row.similarity.structure,
        }
    }

    /// The parts of the score that were asked for and have weight. Their points add up to the
    /// score.
    pub fn parts(&self, weights: &Weights, options: &Options) -> Vec<Part> {
        let weight = |kind, weight| if options.asks(kind) { weight } else { 0.0 };
        let check = weight(JobKind::Check, weights.check);
        let fault_is_paid = check > 0.0 && self.is_one_fault;
        // A structure that could not be measured counts neither for nor against the student.
        let has_structure = self.structure.is_some() || self.build_failed;
        let parts = [
            ("tests", weight(JobKind::Test, weights.tests), 1.0),
            ("check", check, f64::from(!self.check_is_lost)),
            (
                "proof",
                weight(JobKind::Proof, weights.proof),
                f64::from(!self.proof_is_lost || fault_is_paid),
            ),
            (
                "structure",
                weight(JobKind::Similarity, weights.structure) * f64::from(has_structure),
                self.structure.unwrap_or(0.0),
            ),
        ];
        let passed = if options.asks(JobKind::Test) {
            self.passed
        } else {
            1.0
        } * f64::from(!self.build_failed);
        let total: f64 = parts.iter().map(|(_, weight, _)| weight).sum();
        let part = |(name, weight, share): (_, f64, f64)| {
            let most = 100.0 * weight / total;
            (weight > 0.0).then_some(Part {
                name,
                points: most * share * passed,
                most,
            })
        };
        parts.into_iter().filter_map(part).collect()
    }

    /// The weighted mean of the parts that were asked for, or `None` if none has weight.
    pub fn score(&self, weights: &Weights, options: &Options) -> Option<f64> {
        let points = self
            .parts(weights, options)
            .into_iter()
            .map(|part| part.points);
        points.reduce(|sum, points| sum + points).map(rounded)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Part {
    pub name: &'static str,
    pub points: f64,
    pub most: f64,
}

/// Rounds to two decimal places.
pub fn rounded(score: f64) -> f64 {
    (score * 100.0).round() / 100.0
}
