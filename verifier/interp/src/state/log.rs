//! What a run has executed and read.

use std::collections::BTreeMap;
use std::ops::Range;

use proofmark_ir::At;

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// How often each block was entered, keyed by the indices of its function and of the block.
    pub blocks: BTreeMap<(usize, usize), u64>,
    pub reads: Vec<Read>,
    /// The current block of each active call.
    pub(crate) current: Vec<usize>,
}

/// One conversion of `scanf`, or one call of another input function. At the end of the input,
/// `bytes` is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub site: Site,
    pub form: Form,
    pub bytes: Range<usize>,
}

/// Where a read happens: the line and block of each active call, and the position in the format.
pub type Site = (Vec<(At, usize)>, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Integer,
    Float,
    Word,
    Character,
    /// A line, or the run of characters that a `%[...]` matches.
    Line,
}
