//! The kinds of induction by which a lemma about recursive functions is proved.

use serde::{Deserialize, Serialize};

use crate::{Side, Sum};

/// How a lemma deals with recursive calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Induction {
    /// They are summarized like other calls. The reference's are first unrolled to this depth, for a submission that
    /// recurses in larger steps.
    Calls { unrolls: usize },
    /// The reference's recursive calls run the submission's function, which by induction is equivalent. That function
    /// may be a loop, or a closed form.
    ReferenceCallsSubmission,
    /// The submission's recursive calls run the reference's function, under the submission's UB policy. The induction
    /// is on `rank`, a sum of the reference's arguments, which their types bound.
    SubmissionCallsReference { rank: Sum },
}

impl Induction {
    /// The side that calls the other's function.
    pub fn substitutes(&self) -> Option<Side> {
        match self {
            Self::Calls { .. } => None,
            Self::ReferenceCallsSubmission => Some(Side::Reference),
            Self::SubmissionCallsReference { .. } => Some(Side::Submission),
        }
    }
}
