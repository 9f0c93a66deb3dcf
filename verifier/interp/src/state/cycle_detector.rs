//! The earlier state with which a loop's state is compared.

use proofmark_ir::{At, BlockId};

use super::memory::Object;
use crate::value::Value;

#[derive(Default)]
pub(crate) struct CycleDetector<'p> {
    pub iterations: u64,
    pub snapshot: Option<Snapshot<'p>>,
    /// A line of the loop, once it is found.
    pub found: Option<At>,
}

pub(crate) struct Snapshot<'p> {
    /// The call's identity (the step at which it began) and its depth.
    pub call: (u64, usize),
    pub block: BlockId,
    pub registers: Vec<Value>,
    pub slots: Vec<u64>,
    pub next_token: u64,
    pub objects: Vec<(usize, Object<'p>)>,
}
