//! Proofs for programs that ask for a few numbers, and perhaps ask again until one is right. They need no search: the
//! certificate is always the same, and the checker follows the paths.
//!
//! A round that is rejected leaves a program as it found it. So an alignment that pauses only between the rounds, and
//! keeps every constant, has a few nodes and needs no invariant. Whatever follows the last round is unrolled.

use std::collections::BTreeMap;

use proofmark_checker::{Alignment, Certificate};
use proofmark_ir::{Callee, Expr, Library, Program};
use proofmark_model::Method;
use proofmark_product::{Product, Rejection, Schedule};
use proofmark_smt::Budget;
use proofmark_symbolic::Pauses;

use super::Prover;
use super::attempts::is_wanted;

/// The share of what is left that the search for an input gets, after the checker has raised an alarm.
const REFUTING_SHARE: f64 = 0.5;

impl Prover<'_> {
    pub(super) fn follow_rounds(&mut self, methods: &[Method], budget: &Budget) {
        let spacing = self.task.spacing();
        let product = Product::new(self.task, spacing).ok();
        let Some(automaton) = product.as_ref().and_then(Product::automaton) else {
            return;
        };
        let (method, certificate) = if automaton.has_rounds() {
            let alignment = Alignment {
                spacing,
                schedule: Schedule {
                    follows_input: true,
                    shares_values: true,
                    ..Schedule::lockstep(Pauses::Rounds)
                },
                invariants: BTreeMap::new(),
                is_ranked: true,
            };
            (Method::Alignment, Certificate::Alignment(alignment))
        } else if !automaton.repeats() && parses_numbers(self.task.reference) {
            // An invariant would lose the digits, and each length of a number takes paths of its own.
            (Method::Unrolling, Certificate::unrolling(spacing))
        } else {
            return;
        };
        if self.excuses.rule_out_proof() || !is_wanted(method, methods) {
            return;
        }
        let checked = proofmark_checker::check(self.task, certificate, budget);
        if matches!(checked, Err(Rejection::Alarm(_))) && parses_numbers(self.task.reference) {
            self.unroll(&budget.share(REFUTING_SHARE));
        }
        if checked.is_ok() {
            self.keep(checked);
        }
    }
}

/// Whether a program converts strings to integers.
fn parses_numbers(program: &Program) -> bool {
    let mut parses = false;
    for function in &program.functions {
        function.walk(&mut |expr| {
            parses |= matches!(
                expr,
                Expr::Function(Callee::Library(
                    Library::Atoi
                        | Library::Atol
                        | Library::Strtol
                        | Library::Strtoul
                        | Library::Sscanf
                ))
            );
        });
    }
    parses
}
