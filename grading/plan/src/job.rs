//! A job is a pure function of content: its id hashes all that can change its outcome. `Freeze` and a settled `Proof` are
//! the exceptions.

mod remark;
mod second_round;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use proofmark_model::verdict::{
    Build, Check, CheckStatus, Proof, Proofs, Screening, Similarity, SimilarityStatus, Tests,
    TestsStatus,
};
use proofmark_model::{BrokenRule, Digest, Files, Input, Method};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::UnitTest;
pub use remark::{Evidence, Remark, Topic};
pub use second_round::{Candidates, Class, Frozen, Revision};

pub type JobId = Digest;

/// The jobs that have finished so far.
pub type Results = HashMap<JobId, Finished>;

/// The kinds of job, in the order in which queues serve them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Prepare,
    Test,
    Similarity,
    Check,
    Proof,
    /// The jobs that look at a whole class. They come with `Proof`, and cannot be requested
    /// separately.
    Class,
}

impl JobKind {
    pub const ALL: [Self; 6] = [
        Self::Prepare,
        Self::Test,
        Self::Similarity,
        Self::Check,
        Self::Proof,
        Self::Class,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Test => "test",
            Self::Similarity => "similarity",
            Self::Check => "check",
            Self::Proof => "proof",
            Self::Class => "class",
        }
    }
}

impl fmt::Display for JobKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for JobKind {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

/// One submission under one prepared assignment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// An `Assignment`, as JSON.
    pub assignment: Digest,
    /// What the `Prepare` job stored. Only the runner knows its format.
    pub prepared: Digest,
    pub files: Files,
}

/// What a submission's earlier jobs pass on to the later ones. It only saves work: a job redoes whatever is missing, with
/// the same result. So a job's id leaves it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifacts {
    /// The program that `test` built. With a Makefile, it is the calls that make it.
    pub binary: Option<Digest>,
    /// How many tests it passed before the first that it failed.
    pub passed_tests: usize,
    /// What `check` saw on the tests and the pool. Only the runner knows its format.
    pub screened: Option<Digest>,
}

impl Artifacts {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    /// Builds the reference and tries it on the tests. With `inputs`, it also makes the pool of
    /// generated inputs that `Check` and `Proof` need.
    Prepare { assignment: Digest, inputs: bool },
    /// Builds the submission, and runs the tests if `run`.
    Test { subject: Subject, run: bool },
    Check {
        subject: Subject,
        #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
        artifacts: Artifacts,
    },
    /// Empty `methods` means all of them.
    Proof {
        subject: Subject,
        methods: Vec<Method>,
        /// A `Settled`, as JSON, which may make the search unnecessary. The id leaves it out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        settled: Option<Digest>,
        #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
        artifacts: Artifacts,
    },
    /// Does the work of the next three jobs at once, for a small class. In all four, `submissions`
    /// is a `Vec<Submission>` as JSON, with any of earlier years at its end.
    Similarity {
        assignment: Digest,
        submissions: Digest,
    },
    /// Computes `structure` for a part of a class.
    Structure {
        assignment: Digest,
        submissions: Digest,
    },
    /// Computes a class's hints and families, and stores its fingerprints for `Rank`.
    Index {
        assignment: Digest,
        submissions: Digest,
        /// The number of submissions that are not from earlier years.
        graded: usize,
    },
    /// Computes the matches of a part of a class. Only the runner knows the format of `index`.
    Rank {
        assignment: Digest,
        submissions: Digest,
        index: Digest,
        part: Range<usize>,
    },
    /// Looks for an admitted input on which the reference has a fault.
    Audit {
        assignment: Digest,
        prepared: Digest,
    },
    /// Makes the pool of the second round. Its id leaves out the candidates, so a cached pool for
    /// this class is reused even after further submissions arrive.
    Freeze {
        class: Class,
        candidates: Box<Candidates>,
    },
    /// Tries a pool's witnesses and stones on a submission that the first round left open.
    Second {
        subject: Subject,
        methods: Vec<Method>,
        screening: Screening,
        pool: Digest,
    },
    /// Re-examines a submission that a wrong answer refuted, given the disputes in a pool.
    Appeal {
        subject: Subject,
        methods: Vec<Method>,
        pool: Digest,
    },
    /// A majority vote, which looks for a witness on which most of the voters agree, against the
    /// reference. Each voter comes with the number of students who handed it in.
    Poll {
        assignment: Digest,
        prepared: Digest,
        witnesses: Vec<Input>,
        voters: Vec<(Files, usize)>,
    },
}

impl Job {
    pub fn id(&self) -> JobId {
        let json = match self {
            Self::Freeze { class, .. } => serde_json::to_vec(class),
            Self::Check { subject, .. } => serde_json::to_vec(&Self::Check {
                subject: subject.clone(),
                artifacts: Artifacts::default(),
            }),
            Self::Proof {
                subject, methods, ..
            } => serde_json::to_vec(&Self::Proof {
                subject: subject.clone(),
                methods: methods.clone(),
                settled: None,
                artifacts: Artifacts::default(),
            }),
            _ => serde_json::to_vec(self),
        };
        Digest::of(&json.expect("a job has only string keys"))
    }

    /// The assignment that it belongs to, and the preparation that it reads.
    pub fn setting(&self) -> (Digest, Option<Digest>) {
        match self {
            Self::Prepare { assignment, .. }
            | Self::Similarity { assignment, .. }
            | Self::Structure { assignment, .. }
            | Self::Index { assignment, .. }
            | Self::Rank { assignment, .. } => (*assignment, None),
            Self::Test { subject, .. }
            | Self::Check { subject, .. }
            | Self::Proof { subject, .. }
            | Self::Second { subject, .. }
            | Self::Appeal { subject, .. } => (subject.assignment, Some(subject.prepared)),
            Self::Freeze { class, .. } => (class.assignment, Some(class.prepared)),
            Self::Audit {
                assignment,
                prepared,
            }
            | Self::Poll {
                assignment,
                prepared,
                ..
            } => (*assignment, Some(*prepared)),
        }
    }

    /// Whether a job of this sort can end like this.
    pub fn fits(&self, outcome: &Outcome) -> bool {
        matches!(
            (self, outcome),
            (Self::Prepare { .. }, Outcome::Prepare(_))
                | (Self::Test { .. }, Outcome::Test { .. })
                | (Self::Check { .. }, Outcome::Check(_))
                | (Self::Proof { .. }, Outcome::Proof(_))
                | (
                    Self::Similarity { .. } | Self::Structure { .. } | Self::Rank { .. },
                    Outcome::Similarity(_)
                )
                | (Self::Index { .. }, Outcome::Index { .. })
                | (Self::Audit { .. } | Self::Poll { .. }, Outcome::Remarks(_))
                | (Self::Freeze { .. }, Outcome::Freeze(_))
                | (
                    Self::Second { .. } | Self::Appeal { .. },
                    Outcome::Second(_)
                )
                | (_, Outcome::InternalError(_))
        )
    }

    pub fn kind(&self) -> JobKind {
        match self {
            Self::Prepare { .. } => JobKind::Prepare,
            Self::Test { .. } => JobKind::Test,
            Self::Check { .. } => JobKind::Check,
            Self::Proof { .. } => JobKind::Proof,
            Self::Similarity { .. }
            | Self::Structure { .. }
            | Self::Index { .. }
            | Self::Rank { .. } => JobKind::Similarity,
            Self::Audit { .. }
            | Self::Freeze { .. }
            | Self::Second { .. }
            | Self::Appeal { .. }
            | Self::Poll { .. } => JobKind::Class,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub outcome: Outcome,
    pub cpu_seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Prepare(Preparation),
    Test {
        build: Build,
        tests: Tests,
        /// The CPU seconds of the slowest test that passed or narrowly missed the limit.
        slowest: f64,
        #[serde(default, skip_serializing_if = "TestNotes::is_empty")]
        notes: TestNotes,
        /// See [`Artifacts::binary`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        binary: Option<Digest>,
    },
    Check(CheckOutcome),
    Proof(Box<Proofs>),
    /// One for each submission that the job grades, in their order.
    Similarity(Vec<Similarity>),
    Index {
        index: Digest,
        all: Vec<Similarity>,
    },
    /// The outcome of an `Audit` or a `Poll`.
    Remarks(Vec<Remark>),
    Freeze(Frozen),
    Second(Box<Revision>),
    /// The grader's own fault, after the last attempt. It is never cached.
    InternalError(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckOutcome {
    #[serde(flatten)]
    pub check: Check,
    /// See [`Artifacts::screened`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screened: Option<Digest>,
}

/// What a `test` job found besides the verdicts on the build and the tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestNotes {
    /// The rules that it breaks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<BrokenRule>,
    /// The student's sources that gcc was not given, since the program does not need them or includes them.
    pub not_compiled: Vec<String>,
    /// Those of them that the program does not include either.
    pub unused: Vec<String>,
    /// Whether its own prompts explain every failed test. Only this job sees the whole outputs.
    pub fails_by_prompts: bool,
    /// Sentences for the row's `attention`.
    pub attention: Vec<String>,
}

impl TestNotes {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Outcome {
    /// Whether any part of it is our fault. No cache keeps such an outcome.
    pub fn has_internal_error(&self) -> bool {
        match self {
            Self::InternalError(_) => true,
            Self::Prepare(_) | Self::Remarks(_) | Self::Freeze(_) | Self::Second(_) => false,
            Self::Test { build, tests, .. } => {
                matches!(build, Build::InternalError { .. })
                    || tests.status == TestsStatus::InternalError
            }
            Self::Check(CheckOutcome { check, .. }) => {
                matches!(check.status, CheckStatus::InternalError { .. })
            }
            Self::Proof(proofs) => [&proofs.proof, &proofs.shape]
                .into_iter()
                .chain(proofs.properties.values())
                .any(|proof| matches!(proof, Proof::InternalError { .. })),
            Self::Similarity(all) | Self::Index { all, .. } => all
                .iter()
                .any(|one| one.status == SimilarityStatus::InternalError),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preparation {
    /// `warnings` are for the teacher, such as a valid input on which the reference overflows.
    Ready {
        prepared: Digest,
        warnings: Vec<Remark>,
        /// The text of a grammar that stands in for a missing `input.ctd`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        inferred: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unit_tests: Vec<UnitTest>,
    },
    /// The teacher's mistake, with its place and its fix. Nobody is graded on this assignment.
    Broken { message: String },
}
