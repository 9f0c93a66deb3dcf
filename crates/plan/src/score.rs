//! A row's score, from 0 to 100.

use proofmark_course::Assignment;
use proofmark_course::settings::Weights;

use crate::verdict::{FindingKind, Proof, Reason};
use crate::witness::is_allowed;
use crate::{JobKind, Options, Row};

/// All of a row that its score depends on, whatever the weights are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Earned {
    pub build_failed: bool,
    /// The share of the tests.
    pub passed: f64,
    pub check_is_lost: bool,
    pub proof_is_lost: bool,
    /// Whether all that costs `proof` is a fault that `check` found too.
    pub is_one_fault: bool,
    pub structure: Option<f64>,
}

impl Earned {
    pub fn of(row: &Row, assignment: &Assignment) -> Self {
        let findings = row.check.findings.iter();
        let mut charged = findings.filter(|finding| is_allowed(&finding.witness, assignment));
        let mut reasons = row
            .proofs()
            .filter_map(|proof| match proof {
                Proof::Refuted(it) if is_allowed(&it.witness, assignment) => Some(it.reason),
                _ => None,
            })
            .peekable();
        Self {
            build_failed: row.build_failed(),
            passed: match row.tests.total {
                0 => 1.0,
                total => row.tests.passed as f64 / total as f64,
            },
            check_is_lost: charged.clone().next().is_some(),
            proof_is_lost: reasons.peek().is_some(),
            is_one_fault: charged.any(|finding| finding.kind != FindingKind::MemoryLeak)
                && reasons
                    .all(|reason| matches!(reason, Reason::Crash | Reason::UndefinedBehaviour)),
            structure: row.similarity.structure,
        }
    }

    /// The weighted mean of the parts that were asked for, or `None` if none has weight.
    pub fn score(&self, weights: &Weights, options: &Options) -> Option<f64> {
        let weight = |kind, weight| if options.asks(kind) { weight } else { 0.0 };
        let tests = weight(JobKind::Test, weights.tests);
        let check = weight(JobKind::Check, weights.check);
        let proof = weight(JobKind::Proof, weights.proof);
        let structure = weight(JobKind::Similarity, weights.structure);
        if self.build_failed {
            return (tests + check + proof + structure > 0.0).then_some(0.0);
        }

        let fault_is_paid = check > 0.0 && self.is_one_fault;
        let passed = if options.asks(JobKind::Test) {
            self.passed
        } else {
            1.0
        };
        let parts = [
            (tests, 1.0),
            (check, f64::from(!self.check_is_lost)),
            (proof, f64::from(!self.proof_is_lost || fault_is_paid)),
            // A structure that could not be measured counts neither for nor against the student.
            self.structure
                .map_or((0.0, 0.0), |share| (structure, share)),
        ];
        let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
        let earned: f64 = parts.iter().map(|(weight, share)| weight * share).sum();
        (total > 0.0).then(|| (passed * earned / total * 10_000.0).round() / 100.0)
    }
}
