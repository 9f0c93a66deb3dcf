//! Bounded testing of a function on lists or trees, which symbolic execution does not follow. It
//! runs all small heaps, and large regular ones.

use proofmark_function::{Interface, hints};
use proofmark_model::Input;
use proofmark_smt::Budget;

use super::Prover;
use crate::shape::UNITS_PER_HEAP;

const SMALL_SHARE: f64 = 0.6;

impl Prover<'_> {
    pub(super) fn try_heaps(&mut self, interface: &Interface, budget: &Budget) {
        let small = interface.small_heaps(
            None,
            (budget.share(SMALL_SHARE).left() / UNITS_PER_HEAP) as usize,
        );
        let large = interface.large_heaps(None, &hints(self.task.submission));
        let mut passes =
            |args| budget.left() > 0 && self.attempt(&Input::Call(args), budget).is_continue();
        let is_covered = small.inputs.iter().cloned().all(&mut passes);
        _ = large.into_iter().all(passes);
        if is_covered && self.slow.is_empty() {
            self.heaps = Some(small);
        }
    }
}
