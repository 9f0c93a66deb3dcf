//! A budget counted in steps, so that every run terminates, with the same result on every machine.

use crate::error::{Stop, fault};

#[derive(Clone)]
pub(crate) struct Work {
    left: usize,
}

impl Work {
    pub fn new(steps: usize) -> Self {
        Self { left: steps }
    }

    /// The budget for one run over an input of this length.
    pub fn for_input(length: usize) -> Self {
        Self::new(10_000_000 + 200 * length)
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.left = self.left.saturating_sub(steps);
        if self.left == 0 {
            return fault(
                "the grammar takes too many steps; look for a loop that reads nothing, or for huge numbers",
            );
        }
        Ok(())
    }
}
