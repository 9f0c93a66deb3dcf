//! `exhaustive`: runs every valid input, if a few trial runs show that the budget is enough for
//! all.

use proofmark_checker::Certificate;
use proofmark_smt::Budget;

use super::Prover;

const PROBES: usize = 8;

impl Prover<'_> {
    pub(super) fn exhaust(&mut self, budget: &Budget) {
        let Some(inputs) = self.task.all_inputs(budget) else {
            return;
        };
        let stride = inputs.len().div_ceil(PROBES).max(1);
        let probing = budget.share(1.0 / (stride + 1) as f64);
        for input in inputs.iter().skip(stride / 2).step_by(stride) {
            self.task.compare(input, &probing);
        }
        if probing.left() == 0 {
            return;
        }
        if !self.excuses.rule_out_proof() {
            self.submit(Certificate::Exhaustive, budget);
            if self.only_overflows
                || self
                    .proved
                    .as_ref()
                    .is_some_and(|proved| *proved.certificate() == Certificate::Exhaustive)
            {
                self.every_input = inputs;
                return;
            }
        }
        // The checker stops at the first difference, and a bug may lie behind one that is excused.
        if self.excuses.rule_out_proof() {
            let mut inputs = inputs.iter().take_while(|_| budget.left() > 0);
            _ = inputs.try_for_each(|input| self.attempt(input, budget));
        }
    }
}
