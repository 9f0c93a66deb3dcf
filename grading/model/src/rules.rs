//! The `[rules]` table, and what breaks it.

use serde::{Deserialize, Serialize};

/// What a student's own files may and must use. Each name is a function or a [`Construct`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub forbid: Vec<String>,
    /// The only library functions that may be used, besides the required ones. `None` allows all.
    pub allow: Option<Vec<String>>,
    pub require: Vec<String>,
    /// The percent of the score that is lost if any rule is broken. `None` means 100.
    pub cost: Option<f64>,
}

impl Rules {
    /// Whether there is anything to judge.
    pub fn apply(&self) -> bool {
        !self.forbid.is_empty() || self.allow.is_some() || !self.require.is_empty()
    }

    /// Each name, with the key that lists it.
    pub fn names(&self) -> impl Iterator<Item = (Rule, &str)> {
        let lists = [
            (Rule::Forbid, &self.forbid[..]),
            (Rule::Allow, self.allow.as_deref().unwrap_or_default()),
            (Rule::Require, &self.require[..]),
        ];
        (lists.into_iter()).flat_map(|(rule, names)| names.iter().map(move |it| (rule, &**it)))
    }

    pub fn lists(&self, rule: Rule, name: &str) -> bool {
        self.names().any(|listed| listed == (rule, name))
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// A key of `[rules]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Forbid,
    Allow,
    Require,
}

impl Rule {
    pub fn key(self) -> &'static str {
        match self {
            Self::Forbid => "forbid",
            Self::Allow => "allow",
            Self::Require => "require",
        }
    }
}

/// What a rule can name besides a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Goto,
    Loop,
    Global,
    Recursion,
}

impl Construct {
    pub const ALL: [Self; 4] = [Self::Goto, Self::Loop, Self::Global, Self::Recursion];

    pub fn name(self) -> &'static str {
        match self {
            Self::Goto => "goto",
            Self::Loop => "loop",
            Self::Global => "global",
            Self::Recursion => "recursion",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name() == name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BrokenRule {
    /// What is required and missing has no file and no line.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub rule: Rule,
    /// The function or the construct.
    pub name: String,
    pub message: String,
}

impl BrokenRule {
    /// The message after its place, as a compiler writes it.
    pub fn with_place(&self) -> String {
        match self.file.as_ref().zip(self.line) {
            Some((file, line)) => format!("{file}:{line}: {}", self.message),
            None => self.message.clone(),
        }
    }
}
