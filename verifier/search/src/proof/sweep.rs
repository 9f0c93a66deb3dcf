//! Looks for an input on which the submission overflows, once nothing else prevents a proof.
//!
//! The reference need not run until the submission shows a fault, so the budget covers twice as
//! many inputs as in a comparison. Large values are the likeliest to overflow, so they go first.

use std::ops::ControlFlow;

use proofmark_interp::Ending;
use proofmark_model::Input;
use proofmark_product::Side;
use proofmark_smt::Budget;

use super::Prover;
use crate::inputs;

/// The cost of listing one input. It decides up to how many inputs a budget lists them all.
const UNITS_PER_LISTED: u64 = 5;
/// The share of the budget for listing the inputs.
const LISTING_SHARE: f64 = 0.25;
/// The inputs are listed only if there are at most this many, to bound the memory that takes.
const MAX_LISTED: u64 = 300_000;
/// Otherwise inputs are sampled in batches. These are a batch's size and the cost of generating it.
const BATCH: usize = 2000;
const UNITS_PER_BATCH: u64 = 300_000;
/// The share of the remaining budget for one run.
const RUN_SHARE: f64 = 0.1;

impl Prover<'_> {
    pub(super) fn sweep(&mut self, seed: u64, budget: &Budget) {
        let most = (budget.share(LISTING_SHARE).left() / UNITS_PER_LISTED).min(MAX_LISTED);
        if let Some(all) = self.task.domain.enumerate(most as usize) {
            budget.charge(all.len() as u64 * UNITS_PER_LISTED);
            _ = self.run_backwards(&all, budget);
            return;
        }
        for batch in 1.. {
            if budget.spend(UNITS_PER_BATCH).is_err() {
                break;
            }
            let samples = inputs::near_constants(self.task, seed.wrapping_add(batch), BATCH);
            if self.run_backwards(&samples, budget).is_break() {
                break;
            }
        }
    }

    /// Runs `inputs`, which are sorted with the smallest first, in reverse. Breaks when the
    /// submission is refuted or the budget is spent.
    fn run_backwards(&mut self, inputs: &[Input], budget: &Budget) -> ControlFlow<()> {
        for input in inputs.iter().rev() {
            let run = budget.share(RUN_SHARE);
            if run.left() == 0 {
                return ControlFlow::Break(());
            }
            if let Ending::Fault(_) = self.task.observe(Side::Submission, input, &run).run.ending {
                self.attempt(input, &self.budget.clone())?;
            }
        }
        ControlFlow::Continue(())
    }
}
