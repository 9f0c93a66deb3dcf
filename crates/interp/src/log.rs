//! What a run has executed and read, for a teacher's reference: its coverage, and the form of its input.

use std::collections::BTreeMap;
use std::ops::Range;

use proofmark_ir::{At, Function};

use crate::Machine;

/// Of a site. Deeper recursion reads at one site, as a loop does.
const MAX_CALLS: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// How often each block was entered, by its function's position and its own.
    pub blocks: BTreeMap<(usize, usize), u64>,
    pub reads: Vec<Read>,
    /// The block that each call under way is in.
    current: Vec<usize>,
}

/// One conversion of `scanf`, or one call of another function that reads. At the input's end it has no bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub site: Site,
    pub form: Form,
    pub bytes: Range<usize>,
}

/// The line and the block of each call that is under way, and the position in a format.
pub type Site = (Vec<(At, usize)>, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Integer,
    Float,
    Word,
    Character,
    /// Up to the end of a line, or of a set of characters.
    Line,
}

impl Machine<'_> {
    /// Has [`Run::log`](crate::Run::log) kept.
    pub fn logged(mut self, is_logged: bool) -> Self {
        self.log = is_logged.then(Box::default);
        self
    }

    pub(crate) fn log_block(&mut self, function: &Function, block: usize) {
        if let Some(log) = &mut self.log {
            let position = self
                .program
                .functions
                .element_offset(function)
                .unwrap_or(usize::MAX);
            *log.blocks.entry((position, block)).or_default() += 1;
            log.current.resize(self.frames.len() - 1, 0);
            log.current.push(block);
        }
    }

    pub(crate) fn log_read(&mut self, (at, piece): (At, usize), form: Form, bytes: Range<usize>) {
        if let Some(log) = &mut self.log {
            let calls = self
                .calls
                .iter()
                .copied()
                .chain([at])
                .zip(log.current.iter().copied());
            let is_kept = |&(depth, _): &(usize, _)| depth < MAX_CALLS || depth == self.calls.len();
            let lines = calls
                .enumerate()
                .filter(is_kept)
                .map(|(_, call)| call)
                .collect();
            log.reads.push(Read {
                site: (lines, piece),
                form,
                bytes,
            });
        }
    }
}
