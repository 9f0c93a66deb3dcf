//! `exhaustive`: runs every valid input, if a few trial runs show that the budget is enough for all.

use proofmark_product::{Advance, AllInputs, Domain, Rejection, Verdict};
use proofmark_smt::Budget;

use super::Prover;
use super::attempts::EXCUSED_SHARE;

/// The estimate probes one place for this many inputs, up to a limit.
const INPUTS_PER_PROBE: u64 = 40;
const MAX_PROBES: u64 = 16;
/// How many consecutive inputs a probe runs, at most. One short run costs too little to count in units.
const MAX_PROBE_LENGTH: u64 = 16;
/// The share of the budget for filling the memo before each probe.
const WARMING_SHARE: f64 = 0.03;

/// The runs are stopped once they have needed this many times the estimate, and at least so many units.
const LEEWAY: u64 = 4;
const MIN_UNITS: u64 = 300_000;

impl Prover<'_> {
    /// About how many units `exhaustive` needs. `None` if that is more than was left at the first call, which makes the
    /// estimate.
    pub(super) fn exhaustive_cost(&mut self) -> Option<u64> {
        if self.exhaustive_cost.is_none() {
            self.exhaustive_cost = Some(self.estimate());
        }
        self.exhaustive_cost.flatten()
    }

    /// Knuth's estimator: the mean, over probes, of an input's cost times the number of inputs like it. It stops as soon
    /// as the sum passes the budget.
    fn estimate(&self) -> Option<u64> {
        let (budget, whole) = (&self.budget, self.budget.left() as f64);
        let mut inputs = AllInputs::new(self.task, budget).ok()?;
        let count = inputs.count_within(budget).ok()?;
        let probes = (count / INPUTS_PER_PROBE).clamp(1, MAX_PROBES);
        let warms = inputs.memoizes() && count >= INPUTS_PER_PROBE;
        let least_length = if warms { 2 } else { 1 };
        let length = (count / INPUTS_PER_PROBE / probes).clamp(least_length, MAX_PROBE_LENGTH);
        let mut total = 0.0;
        for probe in 0..probes {
            let like_it = inputs.seek((probe as f64 + 0.5) / probes as f64);
            // In the whole series, each run finds the results of the runs before it.
            if warms {
                inputs.advance(&budget.share(WARMING_SHARE)).ok()?;
            }
            let weight = (like_it as f64 / (probes * length) as f64).max(1.0);
            let (start, allowed) = (budget.spent(), (whole - total) / weight);
            let share = budget.share((allowed / budget.left().max(1) as f64).min(1.0));
            for _ in 0..length {
                if let Advance::Compared(compared) = inputs.advance(&share).ok()?
                    && matches!(compared.verdict, Verdict::Slow | Verdict::TooLong)
                {
                    return None;
                }
            }
            total += (budget.spent() - start) as f64 * weight;
        }
        (total < whole).then_some(total as u64)
    }

    pub(super) fn exhaust(&mut self, budget: &Budget) {
        let Some(cost) = self.exhaustive_cost().filter(|&cost| cost <= budget.left()) else {
            return;
        };
        let budget = &budget.at_most(MIN_UNITS.max(LEEWAY * cost));
        if !self.excuses.rule_out_proof() {
            match proofmark_checker::check_exhaustive(self.task, budget, &mut self.every_input) {
                Ok(proved) => self.proved = Some(proved),
                Err(Rejection::MayOverflow) => self.only_overflows = true,
                Err(Rejection::Input(input)) => drop(self.attempt(&input, &self.budget.clone())),
                Err(rejection) => self.note(rejection),
            }
        }
        // The checker stops at the first difference, and a bug may lie behind one that is excused.
        if self.excuses.rule_out_proof() && !self.is_refuted() {
            self.run_in_order(&budget.share(EXCUSED_SHARE));
        }
    }

    /// Runs the smallest inputs of a grammar that is one integer, for a verdict that says how far they go.
    pub(super) fn run_smallest(&mut self, budget: &Budget) {
        let is_one_integer =
            matches!(self.task.domain, Domain::Program(grammar) if grammar.is_one_integer());
        if is_one_integer && self.proved.is_none() && self.task.order_dependence().is_none() {
            self.run_in_order(budget);
        }
    }

    /// Runs the inputs from the first on, until the budget ends or one is neither right nor excused.
    fn run_in_order(&mut self, budget: &Budget) {
        let Ok(mut inputs) = AllInputs::new(self.task, budget) else {
            return;
        };
        let mut are_all_right = true;
        while let Ok(advance) = inputs.advance(budget) {
            if are_all_right {
                let passed = match advance {
                    Advance::End => inputs.number(),
                    _ => inputs.number().and_then(|number| number.checked_sub(1)),
                };
                self.run_up_to = self.run_up_to.max(passed.and_then(|it| it.try_into().ok()));
            }
            let compared = match advance {
                Advance::End => break,
                Advance::Skipped => continue,
                Advance::Compared(compared) => compared,
            };
            match compared.verdict {
                // The size may count this input only if the real binary passes it too.
                Verdict::Right if are_all_right && compared.needs_native_run => {
                    match inputs.admits(&compared.input) {
                        Ok(true) => self.every_input.push(compared.input),
                        Ok(false) => {}
                        Err(_) => break,
                    }
                }
                Verdict::Right => are_all_right &= !compared.overflows,
                Verdict::Invalid => {}
                Verdict::Slow | Verdict::TooLong => break,
                Verdict::Wrong | Verdict::Fault(_) | Verdict::Unsupported(_) => {
                    are_all_right = false;
                    let attempted = self.attempt(&compared.input, &self.budget.clone());
                    if attempted.is_break() || !self.excuses.rule_out_proof() {
                        break;
                    }
                }
            }
        }
    }
}
