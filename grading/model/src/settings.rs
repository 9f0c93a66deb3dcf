//! The settings of one assignment, after `course.toml` and the defaults are merged in.

mod description;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Args, Rules, TestPattern};
pub use description::{ByteClass, Description};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub build: Build,
    #[serde(skip_serializing_if = "Rules::is_default")]
    pub rules: Rules,
    pub limits: Limits,
    pub budget: Budget,
    #[serde(skip_serializing_if = "Check::is_default")]
    pub check: Check,
    pub output: Output,
    pub score: Weights,
    pub similarity: Similarity,
    pub tests: Tests,
    pub late: LatePolicy,
    pub gradebook: Gradebook,
    pub function: Option<Function>,
    pub properties: Vec<Property>,
    pub shape: Option<Shape>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    pub flags: Vec<String>,
    /// Globs that pick a submission's `.c` files. Empty means all of them.
    pub sources: Vec<String>,
    #[serde(skip_serializing_if = "Compiler::is_default")]
    pub compiler: Compiler,
    /// The target that a Makefile builds. `flags` and `sources` are then not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub make: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compiler {
    #[default]
    Gcc,
    Clang,
}

impl Compiler {
    /// The name of its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
        }
    }

    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Default for Build {
    fn default() -> Self {
        Self {
            flags: vec!["-std=gnu17".into(), "-O1".into()],
            sources: Vec::new(),
            compiler: Compiler::default(),
            make: None,
        }
    }
}

/// The resource limits for one run of a submission.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub cpu_seconds: f64,
    pub memory_mib: u64,
    pub output_kib: u64,
    /// How many processes and threads there may be at once.
    #[serde(skip_serializing_if = "is_one")]
    pub processes: u32,
}

fn is_one(number: &u32) -> bool {
    *number == 1
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu_seconds: 2.0,
            memory_mib: 256,
            output_kib: 1024,
            processes: 1,
        }
    }
}

/// Effort for each verdict, in nominal CPU seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub check: f64,
    pub proof: f64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            check: 2.0,
            proof: 10.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    /// Whether harmless undefined behaviour is a finding instead of a warning.
    pub strict: bool,
    /// Whether a block that is still reachable when a program ends is a leak.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub free_all: bool,
}

impl Check {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub compare: Compare,
    pub exit_code: ExitCode,
    pub ignore_case: bool,
    pub float_tolerance: Option<f64>,
    pub pattern: Option<String>,
    pub checker: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    #[default]
    Lines,
    Exact,
    Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExitCode {
    #[default]
    Ignore,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Weights {
    pub tests: f64,
    pub check: f64,
    pub proof: f64,
    pub structure: f64,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            tests: 80.0,
            check: 10.0,
            proof: 10.0,
            structure: 0.0,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Similarity {
    /// A regex that finds the student in a submission's id.
    pub student: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    /// A C expression over the parameters.
    pub requires: Option<String>,
    pub args: BTreeMap<String, Description>,
    pub cases: Vec<Args>,
    pub returns: Option<Description>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Property {
    pub name: String,
    pub forall: String,
    pub requires: Option<String>,
    pub ensures: String,
    pub args: BTreeMap<String, Description>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    pub ensures: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tests {
    /// Globs that name the hidden tests.
    pub hidden: Vec<String>,
    /// Each glob with the weight of the tests that it matches. The last matching glob wins.
    pub weights: Vec<(String, f64)>,
}

/// These tests and folders of tests are hidden, whatever `hidden` says.
const ALWAYS_HIDDEN: [&str; 2] = ["secret", "hidden"];

/// The weight and the visibility of one test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub weight: f64,
    pub is_hidden: bool,
}

impl Tests {
    pub fn standings(&self, names: Vec<String>) -> BTreeMap<String, Standing> {
        let mut all: BTreeMap<_, _> = names
            .into_iter()
            .map(|name| {
                (
                    name,
                    Standing {
                        weight: 1.0,
                        is_hidden: false,
                    },
                )
            })
            .collect();
        let hidden = self
            .hidden
            .iter()
            .map(String::as_str)
            .chain(ALWAYS_HIDDEN)
            .map(|glob| (glob, None));
        for (glob, weight) in hidden.chain(
            self.weights
                .iter()
                .map(|(glob, weight)| (glob.as_str(), Some(*weight))),
        ) {
            let pattern = TestPattern::new(glob).expect("the globs were tried when read");
            for (_, standing) in all.iter_mut().filter(|(name, _)| pattern.matches(name)) {
                standing.is_hidden |= weight.is_none();
                standing.weight = weight.unwrap_or(standing.weight);
            }
        }
        all
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LatePolicy {
    /// The deadline, in ISO 8601.
    pub due: Option<String>,
    /// The IANA name of the time zone for times that have no offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    pub grace_minutes: u32,
    pub percent_per_day: f64,
    /// A submission that is more than this many days late loses all its points.
    pub most_days: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gradebook {
    /// The points that a score of 100 adds to the course's total.
    pub points: f64,
    /// The assignment's title in the LMS, if that differs from its folder's name.
    pub column: Option<String>,
}

impl Default for Gradebook {
    fn default() -> Self {
        Self {
            points: 100.0,
            column: None,
        }
    }
}
