//! Proofs as data.

use proofmark_plan::Method;
use proofmark_symbolic::Spacing;
use serde::{Deserialize, Serialize};

use crate::{Alignment, Chain};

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
    /// Two proofs that meet in a stepping stone.
    Chain(Box<Chain>),
}

impl Certificate {
    /// How the submission itself was proved.
    pub(crate) fn method(&self) -> Method {
        match self {
            Self::Unrolling { .. } => Method::Unrolling,
            Self::Exhaustive => Method::Exhaustive,
            Self::Alignment(_) => Method::Alignment,
            Self::Chain(chain) => chain.second.method(),
        }
    }
}
