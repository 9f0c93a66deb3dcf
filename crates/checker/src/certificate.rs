//! Proofs as data.

use proofmark_symbolic::Spacing;
use serde::{Deserialize, Serialize};

use crate::Alignment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Certificate {
    /// Every path of both programs ends.
    Unrolling {
        spacing: Spacing,
    },
    /// The valid inputs are few enough to run.
    Exhaustive,
    Alignment(Alignment),
}
