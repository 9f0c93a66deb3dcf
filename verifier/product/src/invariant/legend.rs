//! The names that explain an invariant to a reader. The checker ignores them.

use serde::{Deserialize, Serialize};

/// What a node and its variables are called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    /// The nodes are explained in this order.
    pub order: usize,
    /// The line at which each run is paused, if it is in progress.
    pub lines: Vec<Option<u32>>,
    /// Whether the runs are a property's. If not, they are the reference and the submission.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_property: bool,
    pub numbers: Vec<String>,
    pub arrays: Vec<String>,
    /// The indices of the numbers that are floats.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub floats: Vec<usize>,
    /// The indices of the numbers that only say how far the input has been read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub internal: Vec<usize>,
}

impl Legend {
    /// The prefix for the names of a run's variables.
    pub fn run(&self, run: usize) -> String {
        match (self.is_of_property, run) {
            (true, _) => format!("run{}", run + 1),
            (_, 0) => "ref".into(),
            _ => "sub".into(),
        }
    }
}
