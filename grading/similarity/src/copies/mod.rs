//! Finds the submissions that share the most unusual code.
//!
//! Each submission becomes a set of hashes (`runs`, `habits`, `fingerprints`). The class gives each hash a weight
//! (`index`), and those that are shared name and score the closest others (`rank`), after any with the same text
//! (`identical`). `regions` shows where a pair matches.

mod fingerprints;
mod habits;
mod identical;
mod index;
mod rank;
mod regions;
mod runs;

pub use fingerprints::{Aspect, Fingerprints};
pub use index::{Collection, Details, Index};
pub use rank::{Neighbour, SameText};
pub use regions::regions;
