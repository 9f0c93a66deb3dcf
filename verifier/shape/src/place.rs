//! What identifies an object: its place in a state, and where it came from.

use serde::{Deserialize, Serialize};

/// An index into the places of a state.
pub(crate) type PlaceId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Origin {
    /// A node of the argument at this position.
    Given(usize),
    Allocated,
    Variable,
}
