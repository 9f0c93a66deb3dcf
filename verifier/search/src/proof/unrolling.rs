//! `unrolling`: bounded symbolic execution of both programs along every path. It refutes with the
//! solver's inputs, proves if there are finitely many paths, and otherwise gives a bound.

use proofmark_checker::Certificate;
use proofmark_product::{Product, Rejection, Side};
use proofmark_smt::Budget;

use super::Prover;
use crate::paths;

impl Prover<'_> {
    /// With `converts_branches` there are fewer paths, but each has harder questions.
    pub(super) fn unroll(&mut self, converts_branches: bool, budget: &Budget) {
        // A search that saw every path has nothing more to find.
        if self.coverage.complete {
            return;
        }
        let (task, runs) = (self.task, self.budget.separate(0.05));
        let (spacing, guessing) = (task.spacing(), budget.separate(0.5));
        let mut product = match Product::new(task, spacing) {
            Ok(product) => product,
            Err(rejection) => return self.note(rejection),
        };
        product.converts_branches = converts_branches;
        let coverage = paths::search(
            &product,
            &[Side::Reference, Side::Submission],
            budget,
            &guessing,
            |input| self.attempt(input, &runs),
        );
        self.budget.charge(runs.spent() + guessing.spent());
        match coverage.alarm.clone() {
            Some(_) if converts_branches => {}
            Some(cause) => self.note(Rejection::Alarm(cause)),
            None if coverage.complete && !self.excuses.rule_out_proof() => self.submit(
                Certificate::Unrolling {
                    spacing,
                    converts_branches,
                },
                &self.budget.clone(),
            ),
            None => {}
        }
        // A converted branch is not counted, and an alarm may be due to the harder questions.
        if converts_branches && (!coverage.complete || coverage.alarm.is_some()) {
            return;
        }
        self.coverage = paths::Coverage {
            depth: coverage.depth.max(self.coverage.depth),
            ..coverage
        };
    }
}
