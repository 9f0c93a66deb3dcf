//! Bounded checks of a function on lists or trees. They follow every path on a few nodes, and run
//! all small heaps and some large regular ones.

use proofmark_function::{Interface, hints};
use proofmark_model::Input;
use proofmark_product::{HeapProduct, Rejection, Strategy};
use proofmark_smt::{Arithmetic, Budget, Solver};

use super::Prover;
use crate::shape::UNITS_PER_HEAP;

const SMALL_SHARE: f64 = 0.6;
/// The most nodes of each argument on which every path is followed.
const MAX_SIZE: usize = 8;

impl Prover<'_> {
    pub(super) fn follow_heap_paths(&mut self, budget: &Budget) {
        let Ok(product) = HeapProduct::new(self.task, Strategy::default()) else {
            return;
        };
        let mut solver = Solver::new(Arithmetic::Exact, budget.clone());
        for size in 1..=MAX_SIZE {
            match product.check_up_to(size, &mut solver) {
                Ok(()) => self.heap_size = Some(size),
                Err(Rejection::Input(input)) => {
                    _ = self.attempt(&input, &self.budget.share(0.1));
                    break;
                }
                Err(_) => break,
            }
        }
    }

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
