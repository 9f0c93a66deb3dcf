//! Proofs in exact arithmetic, for floats that the two programs compute in different ways.

use proofmark_checker::{Certificate, Proved};
use proofmark_model::Method;
use proofmark_model::verdict::Assumption;
use proofmark_smt::Budget;

use super::{Prover, alignment};
use crate::{AnalysisInput, inputs};

/// The share of what is left that goes to the search for cancellation once there is a proof, and the one for ties.
const CANCELLATION_SHARE: f64 = 0.03;
const TIES_SHARE: f64 = 0.025;

pub(super) fn is_exact(proved: &Proved) -> bool {
    proved.assumes().contains(&Assumption::ExactArithmetic)
}

impl Prover<'_> {
    pub(super) fn prove_exactly(
        &mut self,
        method: Method,
        analysis_input: &AnalysisInput,
        budget: &Budget,
    ) {
        let is_open = self.proved.is_none()
            || self.excuses.rule_out_proof() && !self.proved.as_ref().is_some_and(is_exact);
        let Some(exact) = self
            .task
            .in_exact_arithmetic()
            .filter(|_| is_open && !self.excuses.rule_out_exact_proof())
        else {
            return;
        };
        let checked = match method {
            Method::Alignment if self.task.may_turn_by_rounding() => return,
            Method::Alignment => alignment::prove(&exact, budget),
            // Without counts to fix, merging only makes the questions harder.
            _ => {
                let (spacing, merges) = (exact.spacing(), self.sizes.has_counts());
                if merges && self.sizes.cost().is_none_or(|cost| cost > budget.left()) {
                    return;
                }
                proofmark_checker::check(&exact, Certificate::Unrolling { spacing, merges }, budget)
            }
        };
        let Ok(proved) = checked else {
            return;
        };
        self.seek_cancellation(analysis_input, &self.budget.share(CANCELLATION_SHARE));
        // Fuzzing brings the two sides of each comparison together, and that is where rounding turns it.
        if self.task.may_turn_by_rounding() && !self.is_refuted() {
            self.fuzz(analysis_input, &self.budget.share(TIES_SHARE));
        }
        self.proved = Some(proved).filter(|_| !self.excuses.rule_out_exact_proof());
    }

    /// Looks for an input on which the difference between the programs is more than rounding.
    pub(super) fn seek_cancellation(&mut self, analysis_input: &AnalysisInput, budget: &Budget) {
        let (task, runs) = (self.task, self.budget.clone());
        _ = inputs::by_cancellation(
            task,
            analysis_input.tests.iter().chain(&analysis_input.pool),
            analysis_input.seed,
            budget,
            |input| self.attempt(input, &runs.share(0.02)),
        );
    }
}
