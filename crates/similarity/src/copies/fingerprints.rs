//! Hashes runs of tokens.
//!
//! Short runs stay inside one statement, so they survive when statements are moved or added. Long
//! runs cross statements, and tell a copy from another program made of the same parts.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use super::macros::expanded;
use super::normalize::{Symbol, items};

const SHORT_RUN: usize = 4;
const LONG_RUN: usize = 8;

/// All that comparing needs of one submission. It holds none of the submission's text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprints {
    /// Ascending and distinct.
    pub(super) hashes: Vec<u64>,
}

impl Fingerprints {
    pub fn of(files: &[&[u8]]) -> Self {
        let mut hashes = Vec::new();
        for item in items(&expanded(files)) {
            for statement in &item {
                hashes.extend(statement.windows(SHORT_RUN.min(statement.len())).map(hash));
            }
            hashes.extend(item.concat().windows(LONG_RUN).map(hash));
        }
        hashes.sort_unstable();
        hashes.dedup();
        Self { hashes }
    }
}

/// A name counts as the place of its first use in the run: `a = b + a` is `x = y + x`, not `x = y + y`.
fn hash(run: &[Symbol]) -> u64 {
    let mut hasher = FxHasher::default();
    for symbol in run {
        match symbol {
            Symbol::Name(_) => {
                hasher.write_usize(1 + run.iter().take_while(|&other| other != symbol).count())
            }
            Symbol::Fixed(token) => hasher.write(token),
        }
    }
    hasher.finish()
}
