//! A row's score, from 0 to 100.

use proofmark_course::Assignment;
use proofmark_course::settings::Weights;

use crate::verdict::{FindingKind, Proof, Reason};
use crate::witness::is_allowed;
use crate::{JobKind, Options, Row};

/// The weighted mean of the parts that were asked for, or `None` if none has weight.
pub(crate) fn score(
    row: &Row,
    weights: &Weights,
    options: &Options,
    assignment: &Assignment,
) -> Option<f64> {
    let weight = |kind, weight| if options.asks(kind) { weight } else { 0.0 };
    let tests = weight(JobKind::Test, weights.tests);
    let check = weight(JobKind::Check, weights.check);
    let proof = weight(JobKind::Proof, weights.proof);
    let structure = weight(JobKind::Similarity, weights.structure);
    if row.build_failed() {
        return (tests + check + proof + structure > 0.0).then_some(0.0);
    }

    let findings = row.check.findings.iter();
    let charged: Vec<_> = findings
        .filter(|finding| is_allowed(&finding.witness, assignment))
        .collect();
    let fault_is_paid = check > 0.0
        && charged
            .iter()
            .any(|finding| finding.kind != FindingKind::MemoryLeak);
    let proof_is_lost = row.proofs().any(|proof| {
        let Proof::Refuted(refutation) = proof else {
            return false;
        };
        let is_fault = matches!(
            refutation.reason,
            Reason::Crash | Reason::UndefinedBehaviour
        );
        is_allowed(&refutation.witness, assignment) && !(is_fault && fault_is_paid)
    });
    let passed = if options.asks(JobKind::Test) && row.tests.total > 0 {
        row.tests.passed as f64 / row.tests.total as f64
    } else {
        1.0
    };

    let parts = [
        (tests, 1.0),
        (check, f64::from(charged.is_empty())),
        (proof, f64::from(!proof_is_lost)),
        // A structure that could not be measured counts neither for nor against the student.
        row.similarity
            .structure
            .map_or((0.0, 0.0), |share| (structure, share)),
    ];
    let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
    let earned: f64 = parts.iter().map(|(weight, share)| weight * share).sum();
    (total > 0.0).then(|| (passed * earned / total * 10_000.0).round() / 100.0)
}
