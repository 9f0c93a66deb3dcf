//! The jobs of the kind `class`, one file for each, and the pool that they share.

pub(crate) mod appeal;
pub(crate) mod audit;
pub(crate) mod freeze;
pub(crate) mod poll;
pub(crate) mod second;
mod stone;

use proofmark_model::Digest;
use proofmark_model::verdict::Through;
use proofmark_similarity::Graph;
use serde::{Deserialize, Serialize};

use crate::{JobContext, JobError, Trial, panel, trial};

const FORMAT: u32 = 1;

/// The witnesses, stepping stones and disputes that a class's second round uses.
#[derive(Serialize, Deserialize)]
struct ClassPool {
    format: u32,
    /// Valid inputs with the reference's outputs, the smallest first.
    witnesses: Option<Digest>,
    stones: Vec<PooledStone>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    disputes: Option<panel::Disputes>,
}

impl ClassPool {
    /// The disputed inputs, whose answers the job excuses from now on, and then the witnesses.
    fn trials(&self, context: &JobContext) -> Result<Vec<Trial>, JobError> {
        let disputed = self
            .disputes
            .as_ref()
            .map(|it| it.convene(context))
            .transpose()?
            .unwrap_or_default();
        let mut witnesses = trial::load_trials(context.blobs, self.witnesses)?;
        witnesses.retain(|witness| !disputed.contains(witness));
        Ok([disputed, witnesses].concat())
    }
}

#[derive(Serialize, Deserialize)]
struct PooledStone {
    name: Through,
    graph: Graph,
    /// A `StoredStone`, as JSON. It is a blob of its own, since a job reads only the nearest few.
    stone: Digest,
}
