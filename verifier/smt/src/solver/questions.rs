//! Records every question that Z3 answers with `unsat`, so that another solver can be asked the same.
//!
//! Those are the only answers that a proof rests on: each rules out a branch, a fault, a difference or a broken
//! invariant. The record is Z3's own list of assertions at that moment, so it includes the laws that were asserted.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use z3::ast::Bool;

/// The recorded questions. Those along one path share most of their assertions, so each is stored as its difference
/// from the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Questions {
    assertions: Vec<Assertion>,
    /// For each question, how many leading assertions it shares with the one before, and the indices in `assertions` of
    /// the rest.
    changes: Vec<(usize, Vec<usize>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Assertion {
    declarations: BTreeSet<String>,
    command: String,
}

#[derive(Default)]
struct Recording {
    questions: Questions,
    positions: FxHashMap<Bool, usize>,
    asked: FxHashSet<Vec<usize>>,
    last: Vec<usize>,
    printer: z3::Solver,
}

thread_local! {
    /// The recording belongs to the thread and not to a solver, so that it cannot miss any solver's questions.
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

impl Questions {
    /// Runs `work`, and returns its result with the distinct questions that Z3 found unsatisfiable meanwhile.
    pub fn during<T>(work: impl FnOnce() -> T) -> (T, Self) {
        RECORDING.set(Some(Recording::default()));
        let result = work();
        (
            result,
            RECORDING.take().map(|it| it.questions).unwrap_or_default(),
        )
    }

    /// Each question as a whole script in SMT-LIB.
    pub fn scripts(&self) -> impl Iterator<Item = String> {
        let mut held: Vec<&Assertion> = Vec::new();
        self.changes.iter().map(move |(shared, more)| {
            held.truncate(*shared);
            held.extend(more.iter().map(|&position| &self.assertions[position]));
            let declarations: BTreeSet<_> = held.iter().flat_map(|it| &it.declarations).collect();
            let mut script = String::from("(set-logic ALL)\n");
            script.extend(declarations.into_iter().map(String::as_str));
            script.extend(held.iter().map(|it| it.command.as_str()));
            script + "(check-sat)\n"
        })
    }
}

impl Assertion {
    /// Z3 prints a solver as the declarations that it needs, followed by its assertions.
    fn new(formula: &Bool, printer: &z3::Solver) -> Self {
        printer.push();
        printer.assert(formula);
        // Z3 prints its own name for this conversion. It also reads the name that other solvers use.
        let text = printer.to_string().replace("bv2int", "bv2nat");
        printer.pop(1);
        let (declarations, command) = text.split_at(text.find("(assert").unwrap_or(0));
        let declarations = declarations.split("(declare-fun").skip(1);
        Self {
            declarations: (declarations.map(|rest| format!("(declare-fun{rest}"))).collect(),
            command: command.into(),
        }
    }
}

/// Records the question that `solver` has just answered with `unsat`.
pub(super) fn record(solver: &z3::Solver) {
    RECORDING.with_borrow_mut(|recording| {
        let Some(recording) = recording else { return };
        let (assertions, mut question) = (&mut recording.questions.assertions, Vec::new());
        for formula in solver.get_assertions() {
            let position = (recording.positions.entry(formula)).or_insert_with_key(|formula| {
                assertions.push(Assertion::new(formula, &recording.printer));
                assertions.len() - 1
            });
            question.push(*position);
        }
        if recording.asked.insert(question.clone()) {
            let pairs = recording.last.iter().zip(&question);
            let shared = pairs.take_while(|(old, new)| old == new).count();
            (recording.questions.changes).push((shared, question[shared..].to_vec()));
            recording.last = question;
        }
    });
}

#[cfg(test)]
mod tests {
    use z3::SatResult;

    use super::*;
    use crate::{Arithmetic, Budget, Function, Name, Solver};

    #[test]
    fn each_unsat_question_is_recorded_once_and_stands_alone() {
        let [a, b] = [0, 1].map(|it| Function::new(Name::Number(it), Some((0, 99))).variable());
        for arithmetic in [Arithmetic::Exact, Arithmetic::Linear] {
            let ((), questions) = Questions::during(|| {
                let mut solver = Solver::new(arithmetic, Budget::of_seconds(20.0));
                let mut ask = |facts: &[_], question| solver.check(facts, question).unwrap();
                ask(&[a.below(b)], b.below(a));
                ask(&[a.below(b)], b.below(50));
                ask(&[a.below(b), a.equals(1)], (a * b).below(b));
                ask(&[a.below(b)], b.below(a));
                ask(&[a.equals(b)], a.bitwise_and(b, 8).equals(0) & a.below(b));
            });
            let answer = |script: String| {
                let solver = z3::Solver::new();
                solver.from_string(script.replace("(check-sat)", ""));
                solver.check()
            };
            let answers = Vec::from_iter(questions.scripts().map(answer));
            assert_eq!(answers, [SatResult::Unsat; 3]);
        }
    }
}
