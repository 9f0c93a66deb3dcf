//! A log of what a run executed and read. For a teacher's reference, it gives the coverage and the
//! format of the input.

use std::ops::Range;

use proofmark_ir::{At, Function};

use crate::{Form, Machine, Read};

/// How many of the outermost calls a [`Site`](crate::Site) includes. Deeper recursive calls share one site, like
/// the iterations of a loop.
const MAX_CALLS: usize = 3;

impl Machine<'_> {
    /// Sets whether the run keeps a [`Run::log`](crate::Run::log).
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
