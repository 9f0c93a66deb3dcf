//! One line of `results.jsonl`.

use std::collections::BTreeMap;

use proofmark_course::Receipt;
use proofmark_model::verdict::{
    Build, Check, CheckStatus, Proof, Similarity, SimilarityStatus, Tests, TestsStatus,
};
use proofmark_model::{BrokenRule, Digest, Files, Obstacle};
use serde::{Deserialize, Serialize};

use crate::JobKind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub schema: u32,
    pub assignment: String,
    pub submission: String,
    #[serde(flatten)]
    pub receipt: Receipt,
    pub score: Option<f64>,
    /// The changes to the score that the verdicts gave, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub adjustments: Vec<Adjustment>,
    /// Why there is no score, where that is not the student's doing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ungraded: Option<String>,
    /// The kinds of the jobs that the row waits for, not counting their successors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<JobKind>,
    /// For a row without a score, the earlier score that `--never-lower` will apply once it has
    /// one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor: Option<f64>,
    pub build: Build,
    pub tests: Tests,
    pub check: Check,
    pub proof: Proof,
    pub properties: BTreeMap<String, Proof>,
    pub shape: Proof,
    /// The rules that it breaks.
    #[serde(default)]
    pub rules: Vec<BrokenRule>,
    /// Sentences that say why a person should look at this row.
    #[serde(default)]
    pub attention: Vec<String>,
    /// How its build fails together with most of the class's. The last sentence of `attention` then says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_failure: Option<SharedFailure>,
    pub similarity: Similarity,
    /// Whether `check` and `proof` refer to inputs that were inferred for lack of an `input.ctd`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inputs_inferred: bool,
    pub provenance: Provenance,
    pub cpu_seconds: CpuSeconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SharedFailure {
    NobodyBuilds,
    SameError,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adjustment {
    pub cause: Cause,
    pub from: Option<f64>,
    pub to: f64,
    pub reason: String,
}

/// The cause of an adjustment. Adjustments apply in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Rules,
    Late,
    NeverLower,
    Override,
}

/// What was graded and with which tools, as needed to answer a student's appeal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The hash of each file that was graded.
    pub sources: Files,
    /// The sources among them that gcc was not given, since the program does not need them or includes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_compiled: Vec<String>,
    /// Those of `not_compiled` that the program does not include either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused: Vec<String>,
    /// The digest of the reference, the tests and the settings that jobs read.
    pub assignment: Option<Digest>,
    /// The versions of proofmark, gcc, glibc and Z3.
    pub tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuSeconds {
    pub test: f64,
    pub check: f64,
    pub proof: f64,
    /// This submission's share of the assignment's jobs.
    pub similarity: f64,
    /// The CPU time of the slowest test that passed or narrowly missed the limit. It is not stored:
    /// a stored row keeps only the `attention` derived from it.
    #[serde(skip)]
    pub slowest_test: f64,
}

impl Row {
    pub const SCHEMA: u32 = 1;

    /// What rows are sorted by.
    pub fn key(&self) -> (&str, &str) {
        (&self.assignment, &self.submission)
    }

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

    pub(crate) fn adjust(&mut self, cause: Cause, to: f64, reason: String) {
        let from = self.score.replace(to);
        self.adjustments.push(Adjustment {
            cause,
            from,
            to,
            reason,
        });
    }

    /// Puts the `new` name wherever proofmark or gcc names the student's file. What the program
    /// read and printed stays as it was.
    pub(crate) fn rename_file(&mut self, old: &str, new: &str) {
        let rename = |text: &mut String| *text = text.replace(old, new);
        if let Build::Error { message } | Build::Rejected { message } = &mut self.build {
            rename(message);
        }
        self.attention.iter_mut().for_each(rename);
        (self.rules.iter_mut().flat_map(|it| &mut it.file)).for_each(rename);
        self.provenance.not_compiled.iter_mut().for_each(rename);
        self.provenance.unused.iter_mut().for_each(rename);
        self.tests
            .cases
            .iter_mut()
            .flat_map(|case| &mut case.message)
            .for_each(rename);
        if let CheckStatus::Clean { bound: text } | CheckStatus::Unknown { cause: text } =
            &mut self.check.status
        {
            rename(text);
        }
        for finding in &mut self.check.findings {
            rename(&mut finding.file);
            rename(&mut finding.message);
        }
        for warning in &mut self.check.warnings {
            rename(&mut warning.file);
            rename(&mut warning.message);
        }
        for proof in self.proofs_mut() {
            match proof {
                Proof::Refuted(refutation) => {
                    rename(&mut refutation.message);
                    refutation
                        .place
                        .iter_mut()
                        .for_each(|place| rename(&mut place.file));
                }
                Proof::Bounded {
                    bound: text,
                    obstacle,
                    ..
                }
                | Proof::Unknown {
                    cause: text,
                    obstacle,
                } => {
                    rename(text);
                    if let Some(Obstacle::StudentCode { file, .. }) = obstacle {
                        rename(file);
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether the tests ran, and all passed.
    pub fn passes_tests(&self) -> bool {
        self.tests.status == TestsStatus::Ran && self.tests.passed == self.tests.total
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
