//! The summary that a first-round job leaves at the barrier. It is enough to choose the pool, and
//! is small whatever the job found.

use proofmark_model::verdict::{Finding, FindingKind, Proof, Reason, Screening};
use proofmark_model::{Digest, Files, Input, Method};

use serde::{Deserialize, Serialize};

use crate::{Job, JobId, Outcome};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// The job whose result holds the witness or the certificate.
    pub job: JobId,
    pub(super) files: Files,
    pub(super) standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    /// The submission is proved with no assumption.
    Proved(Method),
    Open(Screening),
    Refuted(WitnessSummary),
}

/// A summary of a witness, without its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct WitnessSummary {
    pub bytes: usize,
    pub digest: Digest,
    pub symptom: Symptom,
    pub is_test: bool,
}

impl WitnessSummary {
    /// The same test as [`is_contested`], on the summary.
    pub fn is_contested(&self) -> bool {
        self.symptom == Symptom::Refutation(Reason::WrongOutput) && !self.is_test
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Symptom {
    Refutation(Reason),
    Finding(FindingKind),
}

/// Whether a second round could improve on this verdict.
pub fn is_open(proof: &Proof) -> bool {
    match proof {
        Proof::Bounded { .. } | Proof::Unknown { .. } => true,
        Proof::Proved { assumes, .. } => !assumes.is_empty(),
        Proof::Refuted(_) | Proof::Skipped | Proof::InternalError { .. } => false,
    }
}

/// Whether a dispute could stop this verdict from costing points.
pub(crate) fn is_contested(proof: &Proof) -> bool {
    matches!(proof, Proof::Refuted(it) if it.reason == Reason::WrongOutput && it.test.is_none())
}

/// The first of a check's findings that overrides a proof in any assignment. One with arguments does so only in some.
pub(crate) fn refuting(findings: &[Finding]) -> Option<&Finding> {
    findings
        .iter()
        .find(|it| it.kind != FindingKind::MemoryLeak && it.witness.argv().is_empty())
}

/// The input on which this outcome shows that a submission fails, its symptom, and whether it comes
/// from a test.
pub(super) fn failure(outcome: &Outcome) -> Option<(&Input, Symptom, bool)> {
    match outcome {
        Outcome::Check(checked) => refuting(&checked.check.findings)
            .map(|finding| (&finding.witness, Symptom::Finding(finding.kind), false)),
        Outcome::Proof(proofs) => match &proofs.proof {
            Proof::Refuted(refutation) => Some((
                &refutation.witness,
                Symptom::Refutation(refutation.reason),
                refutation.test.is_some(),
            )),
            _ => None,
        },
        _ => None,
    }
}

impl Note {
    pub(super) fn of(job: &Job, files: &Files, outcome: &Outcome) -> Option<Self> {
        let standing = match (failure(outcome), outcome) {
            (Some((witness, symptom, is_test)), _) => {
                let json = serde_json::to_vec(witness).expect("an input has only string keys");
                Standing::Refuted(WitnessSummary {
                    bytes: json.len(),
                    digest: Digest::of(&json),
                    symptom,
                    is_test,
                })
            }
            (None, Outcome::Proof(proofs)) => match proofs.proof {
                ref proof if is_open(proof) => Standing::Open(proofs.screening),
                Proof::Proved { method, .. } => Standing::Proved(method),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self {
            job: job.id(),
            files: files.clone(),
            standing,
        })
    }
}
