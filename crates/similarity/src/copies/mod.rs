//! Finds the submissions that share the most unusual code.
//!
//! Each submission becomes a set of hashes (`runs`, `fingerprints`). The class gives each hash a weight (`index`),
//! and those that are shared name and score the closest others (`rank`). `regions` shows where a pair matches.

mod fingerprints;
mod index;
mod rank;
mod regions;
mod runs;

pub use fingerprints::Fingerprints;
pub use index::{Collection, Index};
pub use rank::Neighbour;
pub use regions::regions;
