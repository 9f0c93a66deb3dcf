//! Reads a model of a satisfiable question from the solver.

use rustc_hash::FxHashMap;

use super::Solver;
use crate::term::TermKind;
use crate::{Formula, Term, guess};

/// Values for the unknowns of a satisfiable question.
pub struct Model<'s> {
    solver: &'s mut Solver,
    /// `None` if the values come from the local search in [`crate::guess`], and not from Z3.
    values: Option<z3::Model>,
    known: FxHashMap<usize, i128>,
}

impl Solver {
    /// A model of the last question, if that was satisfiable.
    pub fn model(&mut self) -> Option<Model<'_>> {
        Some(Model {
            values: if self.guessed {
                None
            } else {
                Some(self.z3.get()?.get_model()?)
            },
            solver: self,
            known: FxHashMap::default(),
        })
    }
}

impl Model<'_> {
    /// The value of `term`. An unknown that the question left unconstrained gets the value in its range that is nearest
    /// to 0, and has that value in every term.
    pub fn value(&mut self, term: Term) -> i128 {
        if let Some(known) = term
            .constant()
            .or_else(|| self.known.get(&term.0.id).copied())
        {
            return known;
        }
        let value = match (&self.values, &term.0.kind) {
            (None, _) if !term.0.is_formula() => guess::value(term.0, &self.solver.guess),
            // Z3 may have treated an operation as an uninterpreted function, so its value is the one that counts.
            (
                Some(values),
                TermKind::Apply(..)
                | TermKind::Sealed(_)
                | TermKind::Product(..)
                | TermKind::Quotient(..)
                | TermKind::Remainder(..)
                | TermKind::And(..),
            ) => {
                let value = values.eval(&self.solver.integer(term), true);
                let value = value
                    .and_then(|value| {
                        value
                            .as_i64()
                            .map(i128::from)
                            .or_else(|| value.as_u64().map(i128::from))
                    })
                    .unwrap_or(0);
                term.interval()
                    .map_or(value, |(low, high)| value.clamp(low, high))
            }
            _ => term.0.evaluate(|_, operand| self.value(Term(operand))),
        };
        self.known.insert(term.0.id, value);
        value
    }

    pub fn holds(&mut self, formula: Formula) -> bool {
        self.value(Term(formula.0)) != 0
    }
}
