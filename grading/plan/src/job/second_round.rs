//! What the jobs of the second round read and return.

use proofmark_model::verdict::{Finding, Proof, Screening};
use proofmark_model::{Digest, Files, Input, Method};
use serde::{Deserialize, Serialize};

use super::Remark;

/// All submissions that are graded on one assignment with the same options. A class has one frozen
/// pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    pub assignment: Digest,
    pub prepared: Digest,
    pub methods: Vec<Method>,
    /// Whether `check` runs, whose findings are witnesses too.
    pub checked: bool,
    /// Whether the class votes on wrong answers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputes: bool,
}

/// The material for a pool, and the submissions that wait for that pool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidates {
    /// The first round's witnesses, the smallest first.
    pub witnesses: Vec<Input>,
    /// Submissions that were proved with no assumption, each with its certificate.
    pub stones: Vec<(Files, serde_json::Value)>,
    /// Submissions that are undecided, or proved with an assumption.
    pub open: Vec<(Files, Screening)>,
    /// Submissions that are refuted by a wrong answer to a generated input, which the class may dispute.
    #[serde(default)]
    pub contested: Vec<Files>,
    /// The most common of those inputs, and the distinct programs that vote on them. Both are empty
    /// if most programs are proved.
    #[serde(default)]
    pub questions: Vec<Input>,
    #[serde(default)]
    pub voters: Vec<Files>,
    /// How many different submissions were handed in.
    pub programs: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    /// The stored pool, or `None` if there is nothing to try. Only the runner knows its format.
    pub pool: Option<Digest>,
    /// The number of distinct submissions that the pool was drawn from.
    pub programs: usize,
    /// The teacher's notices about the inputs on which most submissions agree against the
    /// reference.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Remark>,
}

/// What the second round adds to the verdicts of the first. The default adds nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub proof: Option<Proof>,
    /// The fault behind a refutation.
    pub finding: Option<Finding>,
}
