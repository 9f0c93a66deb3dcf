//! The parts of a result, as `results.jsonl` writes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Drawing, Input, Method, Obstacle};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Build {
    Ok,
    Error { message: String },
    Rejected { message: String },
    Skipped,
    InternalError { message: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tests {
    pub status: TestsStatus,
    pub passed: usize,
    pub total: usize,
    pub cases: Vec<Case>,
}

impl Tests {
    pub fn failed(&self) -> impl Iterator<Item = &Case> {
        self.cases
            .iter()
            .filter(|case| case.status != CaseStatus::Pass)
    }

    /// The weight of the passed tests divided by that of all tests, or 1 if no test has weight.
    pub fn share(&self) -> f64 {
        let more = |case: &Case| case.weight.map_or(0.0, |weight| weight - 1.0);
        let passed = self
            .cases
            .iter()
            .filter(|case| case.status == CaseStatus::Pass);
        let total = self.total as f64 + self.cases.iter().map(more).sum::<f64>();
        if total > 0.0 {
            (self.passed as f64 + passed.map(more).sum::<f64>()) / total
        } else {
            1.0
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestsStatus {
    Ran,
    #[default]
    Skipped,
    InternalError,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub status: CaseStatus,
    /// What went wrong, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Short readable excerpts around the first difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The test's weight, unless it is 1. Like `hidden`, it is set when the row is assembled, not
    /// by a job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    Pass,
    WrongOutput,
    Crash,
    Timeout,
    Memory,
    OutputLimit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub status: CheckStatus,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum CheckStatus {
    Bugs,
    Clean {
        bound: String,
    },
    Unknown {
        cause: String,
    },
    #[default]
    Skipped,
    InternalError {
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub file: String,
    pub line: u32,
    pub message: String,
    pub witness: Input,
    /// The teacher's test that the witness equals or was shrunk from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    OutOfBounds,
    NullDereference,
    DivisionByZero,
    SignedOverflow,
    InvalidShift,
    Uninitialized,
    UseAfterFree,
    InvalidFree,
    MemoryLeak,
    MissingReturn,
    FormatMismatch,
    Assertion,
    DataRace,
}

/// Unscored advice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub kind: String,
    pub file: String,
    pub line: u32,
    pub message: String,
}

/// All that the `proof` job decides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proofs {
    pub proof: Proof,
    pub properties: BTreeMap<String, Proof>,
    pub shape: Proof,
    pub screening: Screening,
}

/// How a submission did on the tests and the generated inputs. This limits what a proof may claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Screening {
    /// Not every native run was seen to pass, so no proof may be reported.
    #[default]
    Inconclusive,
    /// The native runs passed, but the largest valid inputs were not seen to pass. A proof is then
    /// reported as `bounded`.
    Passed,
    Complete,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Proof {
    Proved {
        method: Method,
        assumes: Vec<Assumption>,
        certificate: serde_json::Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        through: Option<Through>,
        /// An example of the difference that [`Assumption::ExactArithmetic`] allows, if one was seen.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rounding: Option<Box<Rounding>>,
    },
    Refuted(Refutation),
    Bounded {
        bound: String,
        /// Every valid input whose counts and lengths are at most this was covered, with all its values.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<u64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rounding: Option<Box<Rounding>>,
        /// It is absent only from what an earlier version stored.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        obstacle: Option<Obstacle>,
    },
    Unknown {
        cause: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        obstacle: Option<Obstacle>,
    },
    #[default]
    Skipped,
    InternalError {
        message: String,
    },
}

impl Proof {
    pub fn bounded(obstacle: Obstacle, bound: impl Into<String>) -> Self {
        Self::bounded_up_to(obstacle, bound, None)
    }

    pub fn bounded_up_to(obstacle: Obstacle, bound: impl Into<String>, size: Option<u64>) -> Self {
        Self::Bounded {
            bound: bound.into(),
            size,
            rounding: None,
            obstacle: Some(obstacle),
        }
    }

    pub fn unknown(obstacle: Obstacle, cause: impl Into<String>) -> Self {
        let (cause, obstacle) = (cause.into(), Some(obstacle));
        Self::Unknown { cause, obstacle }
    }

    pub fn refutation(&self) -> Option<&Refutation> {
        match self {
            Self::Refuted(refutation) => Some(refutation),
            _ => None,
        }
    }
}

/// An input on which a submission differs from the reference only by rounding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rounding {
    pub witness: Input,
    pub expected: String,
    pub actual: String,
}

/// The stepping stone that a proof goes through. A row names it, but never shows its source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Through {
    /// A hash of its files.
    pub stone: Digest,
    /// Its name in `alternatives/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alternative: Option<String>,
    /// The id of the submission that is the stone, as long as that submission is in the course.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assumption {
    Termination,
    /// The two programs differ at most by rounding.
    ExactArithmetic,
    /// This occurs only in rows that were stored by an earlier version. The checker makes no proof
    /// that assumes this.
    NoSignedOverflow,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refutation {
    pub reason: Reason,
    pub witness: Input,
    /// What went wrong, in a sentence.
    pub message: String,
    /// The line that the message speaks of, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The teacher's test that the witness comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drawing: Option<Box<Drawing>>,
    /// Whether most of the class gives the same wrong answer, which then costs no points.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputed: bool,
    /// Whether it is a timeout of a program that exits soon after the limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub near_limit: bool,
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    WrongOutput,
    Crash,
    UndefinedBehaviour,
    Timeout,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Similarity {
    pub status: SimilarityStatus,
    /// The structural similarity to the closest model solution, from 0 to 1. It is absent without a
    /// reference, or if the source does not parse.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structure: Option<f64>,
    /// How its structure differs from the model solutions'.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<Hint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<Family>,
    pub matches: Vec<Match>,
}

/// Like the tests, similarity has no verdict of its own: it ran, or it did not.
pub type SimilarityStatus = TestsStatus;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub submission: String,
    pub score: f64,
    /// Whether the two have the same text, however it was saved.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub identical: bool,
    /// For an identical match, the number of students who handed in that text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_by: Option<u32>,
    /// For an identical match, whether the text holds only what was handed out, and so is not a
    /// copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untouched: bool,
    /// Whether a person should read the pair.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lead: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<MatchEvidence>,
    /// The first few rare bugs that both have, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bugs: Vec<String>,
    /// The matching regions. Only a limited number of leads have them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
}

/// A kind of evidence: something that two submissions share and that is rare in the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchEvidence {
    Code,
    Names,
    Comments,
    Layout,
    /// A third submission is closer to both than they are to each other.
    Group,
    Bugs,
}

/// Lines of a submission, and those of the other that they match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub own: Span,
    pub other: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub file: String,
    pub first: u32,
    pub last: u32,
}

/// Unscored advice, like a warning of `check`.
pub type Hint = Warning;

/// A cluster of submissions that solve the task in much the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Family {
    /// Families are numbered from 1, the largest first.
    pub number: usize,
    /// A description of the approach of the family's most typical member.
    pub approach: String,
    /// This submission's distance from that member, which is 0 if both have the same approach.
    pub distance: u32,
}

impl From<&Finding> for Refutation {
    fn from(finding: &Finding) -> Self {
        Self {
            reason: match finding.kind {
                FindingKind::Assertion => Reason::Crash,
                _ => Reason::UndefinedBehaviour,
            },
            witness: finding.witness.clone(),
            message: format!("{}: {}", finding.file, finding.message),
            place: Some(Place {
                file: finding.file.clone(),
                line: finding.line,
            }),
            test: finding.test.clone(),
            expected: None,
            actual: None,
            drawing: None,
            disputed: false,
            near_limit: false,
        }
    }
}

impl Similarity {
    /// Adds what another job found out about the same submission.
    pub fn absorb(&mut self, other: Self) {
        if self.status != SimilarityStatus::InternalError {
            self.status = other.status;
        }
        self.structure = self.structure.or(other.structure);
        self.family = self.family.take().or(other.family);
        self.hints.extend(other.hints);
        self.matches.extend(other.matches);
    }
}
