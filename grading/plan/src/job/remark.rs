//! A job's warnings for the teacher.

use proofmark_model::Input;
use proofmark_model::verdict::Reason;
use serde::{Deserialize, Serialize};

/// Why the reference, or the description of the valid inputs, may be wrong.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Evidence {
    ReferenceFails {
        reason: Reason,
        witness: Input,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
    },
    /// `agreeing` of the `asked` submissions give `actual` where the reference gives `expected`.
    ClassDisagrees {
        witness: Input,
        expected: String,
        actual: String,
        agreeing: usize,
        asked: usize,
        /// Whether that answer costs no points.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        disputed: bool,
    },
}

/// A job's warning for the teacher. Without evidence it is stored as its bare message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Remark {
    Plain(String),
    Backed {
        message: String,
        evidence: Evidence,
    },
    /// A warning that casts doubt on every score. Each row's `attention` repeats its first line.
    Doubt {
        doubt: String,
    },
    About {
        message: String,
        topic: Topic,
    },
}

/// What a warning is about, where that decides how serious it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// The assignment does not say which inputs are valid.
    MissingGrammar,
    /// The inputs that the grammar or the `[function]` table admits.
    ValidInputs,
}

impl Remark {
    pub fn about(topic: Topic, message: impl Into<String>) -> Self {
        let message = message.into();
        Self::About { message, topic }
    }

    pub fn topic(&self) -> Option<Topic> {
        match self {
            Self::About { topic, .. } => Some(*topic),
            Self::Backed {
                evidence: Evidence::ReferenceFails { .. },
                ..
            } => Some(Topic::ValidInputs),
            Self::Plain(_) | Self::Backed { .. } | Self::Doubt { .. } => None,
        }
    }

    pub fn message(&self) -> &str {
        let (Self::Plain(message)
        | Self::Backed { message, .. }
        | Self::About { message, .. }
        | Self::Doubt { doubt: message }) = self;
        message
    }

    pub(crate) fn attention(&self) -> Option<&str> {
        let is_doubt = matches!(self, Self::Doubt { .. });
        self.message().lines().next().filter(|_| is_doubt)
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Plain(_) | Self::Doubt { .. } | Self::About { .. } => None,
            Self::Backed { evidence, .. } => Some(evidence),
        }
    }
}
