//! `unrolling`: bounded symbolic execution of both programs along every path. It refutes with the
//! solver's inputs, and proves if there are finitely many paths.

use proofmark_checker::Certificate;
use proofmark_product::{Product, Rejection, Side};
use proofmark_smt::Budget;

use super::Prover;
use crate::paths;

impl Prover<'_> {
    pub(super) fn unroll(&mut self, budget: &Budget) {
        // A search that saw every path has nothing more to find.
        if self.has_unrolled || self.sizes.outdoes_single_paths() {
            return;
        }
        let (task, runs) = (self.task, self.budget.separate(0.05));
        let (spacing, guessing) = (task.spacing(), budget.separate(0.5));
        let product = match Product::new(task, spacing) {
            Ok(product) => product,
            Err(rejection) => return self.note(rejection),
        };
        let coverage = paths::search(
            &product,
            &[Side::Reference, Side::Submission],
            budget,
            &guessing,
            |input| self.attempt(input, &runs),
        );
        self.budget.charge(runs.spent() + guessing.spent());
        match coverage.alarm {
            Some(cause) => self.note(Rejection::Alarm(cause)),
            None if coverage.complete && !self.excuses.rule_out_proof() => {
                self.submit(Certificate::unrolling(spacing), &self.budget.clone())
            }
            None => {}
        }
        self.has_unrolled = coverage.complete;
    }
}
