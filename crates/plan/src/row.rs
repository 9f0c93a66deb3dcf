//! One line of `results.jsonl`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::verdict::{
    Build, Check, CheckStatus, Proof, Similarity, SimilarityStatus, Tests, TestsStatus,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub schema: u32,
    pub assignment: String,
    pub submission: String,
    pub score: Option<f64>,
    /// Why there is no score, where that is not the student's doing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ungraded: Option<String>,
    pub build: Build,
    pub tests: Tests,
    pub check: Check,
    pub proof: Proof,
    pub properties: BTreeMap<String, Proof>,
    pub shape: Proof,
    pub similarity: Similarity,
    pub cpu_seconds: CpuSeconds,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuSeconds {
    pub test: f64,
    pub check: f64,
    pub proof: f64,
    /// This submission's share of the assignment's jobs.
    pub similarity: f64,
}

impl Row {
    pub const SCHEMA: u32 = 1;

    /// The proof, each property and the shape.
    pub fn proofs(&self) -> impl Iterator<Item = &Proof> {
        let properties = self.properties.values();
        [&self.proof]
            .into_iter()
            .chain(properties)
            .chain([&self.shape])
    }

    pub(crate) fn proofs_mut(&mut self) -> impl Iterator<Item = &mut Proof> {
        let properties = self.properties.values_mut();
        [&mut self.proof, &mut self.shape]
            .into_iter()
            .chain(properties)
    }

    pub fn build_failed(&self) -> bool {
        matches!(self.build, Build::Error { .. } | Build::Rejected { .. })
    }

    pub fn has_internal_error(&self) -> bool {
        matches!(self.build, Build::InternalError { .. })
            || self.tests.status == TestsStatus::InternalError
            || matches!(self.check.status, CheckStatus::InternalError { .. })
            || self
                .proofs()
                .any(|proof| matches!(proof, Proof::InternalError { .. }))
            || self.similarity.status == SimilarityStatus::InternalError
    }
}
