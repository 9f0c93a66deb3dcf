//! The jobs of the kind `class`, one file for each, and the pool that two of them share.

pub(crate) mod audit;
pub(crate) mod freeze;
pub(crate) mod poll;
pub(crate) mod second;
mod stone;

use proofmark_course::Digest;
use proofmark_plan::verdict::Through;
use proofmark_similarity::Graph;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// What a class has to offer its undecided submissions.
#[derive(Serialize, Deserialize)]
struct ClassPool {
    format: u32,
    /// Valid inputs with the reference's outputs, the smallest first.
    witnesses: Option<Digest>,
    stones: Vec<PooledStone>,
}

#[derive(Serialize, Deserialize)]
struct PooledStone {
    name: Through,
    graph: Graph,
    /// A `StoredStone`, as JSON. It is a blob of its own, since a job reads only the nearest few.
    stone: Digest,
}
