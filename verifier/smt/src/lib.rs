//! Terms and formulas over the integers, and the solver that decides them. No other crate calls Z3.
//!
//! Build a [`Formula`] from [`Term`]s, and ask [`Solver::check`] whether it is satisfiable. Only [`Answer::Unsat`]
//! proves anything, and a [`Model`] is only a candidate. A [`Budget`] limits the work.
//!
//! This crate does not know how a program runs. It uses the IR only for the operations that a [`Name`] stands for.

mod budget;
mod comparisons;
mod float_key;
mod guess;
mod sample;
mod solver;
mod term;
#[cfg(test)]
mod tests;

pub use budget::{Budget, OutOfBudget};
pub use comparisons::Comparison;
pub use float_key::{KEYS, float_of_key, key_of_float, key_of_real, real_of_float, real_of_key};
pub use sample::{Cells, Point, Sample};
pub use solver::{Answer, Arithmetic, Model, Questions, Solver, solver_version};
pub use term::{
    Digit, Formula, Function, Interval, Name, Node, Table, Term, TermKind, take_cost_of_long_sums,
};
