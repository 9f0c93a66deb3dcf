//! Small questions, each beside the solver's answer.

use insta::assert_snapshot;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::guess::{self, Guess};
use crate::{
    Answer, Arithmetic, Budget, Formula, Function, Name, OutOfBudget, Sample, Solver, Term,
};

/// Two unknowns from -100 to 100.
fn unknowns() -> [Term; 2] {
    [0, 1].map(|position| Function::new(Name::Argument(position), Some((-100, 100))).variable())
}

fn solver(arithmetic: Arithmetic) -> Solver {
    Solver::new(arithmetic, Budget::of_seconds(20.0))
}

/// The answer to a question about the two unknowns, with their values if it is satisfiable.
fn check(solver: &mut Solver, question: impl Fn(Term, Term) -> Formula) -> String {
    let [x, y] = unknowns();
    match solver.check(&[], question(x, y)) {
        Ok(Answer::Sat) => {
            let mut model = solver.model().unwrap();
            format!("Sat: x = {}, y = {}", model.value(x), model.value(y))
        }
        Ok(answer) => format!("{answer:?}"),
        Err(OutOfBudget) => "out of budget".into(),
    }
}

#[test]
fn a_satisfiable_question_has_a_model() {
    let question = |x: Term, y| (x + y).equals(10) & (x - y).equals(4);
    assert_snapshot!(check(&mut solver(Arithmetic::Linear), question), @"Sat: x = 7, y = 3");
}

#[test]
fn an_unknown_is_an_integer_in_its_range() {
    let solver = &mut solver(Arithmetic::Linear);
    assert_snapshot!(check(solver, |x, y| x.below(y) & y.below(x + 1.into())), @"Unsat");
    assert_snapshot!(check(solver, |x, y| (x + y).at_least(200)), @"Sat: x = 100, y = 100");
}

#[test]
fn facts_hold_only_for_the_question_that_names_them() {
    let ([x, y], mut solver) = (unknowns(), solver(Arithmetic::Linear));
    assert_eq!(solver.check(&[x.below(y)], y.below(x)), Ok(Answer::Unsat));
    assert_eq!(solver.check(&[], y.below(x)), Ok(Answer::Sat));
}

#[test]
fn division_is_euclidean() {
    let question = |x: Term, y: Term| x.equals(-7) & y.equals(x.remainder(2.into()));
    assert_snapshot!(check(&mut solver(Arithmetic::Exact), question), @"Sat: x = -7, y = 1");
}

#[test]
fn linear_arithmetic_knows_only_some_laws_of_a_product() {
    let question = |x: Term, y: Term| x.equals(3) & y.equals(5) & (x * y).equals(16);
    assert_snapshot!(check(&mut solver(Arithmetic::Exact), question), @"Unsat");
    assert_snapshot!(check(&mut solver(Arithmetic::Linear), question), @"Sat: x = 3, y = 5");
}

#[test]
fn a_question_that_intervals_decide_costs_nothing() {
    let solver = &mut Solver::new(Arithmetic::Exact, Budget::of_seconds(0.0));
    assert_snapshot!(check(solver, |x, y| (x * y).at_least(10_001)), @"Unsat");
    assert_snapshot!(check(solver, |x, y| (x * y).at_least(10_000)), @"out of budget");
}

#[test]
fn a_share_of_a_budget_spends_from_the_whole() {
    let whole = Budget::of_seconds(1.0);
    let (share, separate) = (whole.share(0.25), whole.separate(0.25));
    assert_eq!(share.spend(250_000), Ok(()));
    assert_eq!(share.spend(1), Err(OutOfBudget));
    assert_eq!(separate.spend(250_000), Ok(()));
    assert_eq!(whole.left(), 749_999);
}

#[test]
fn a_sample_the_local_search_and_z3_give_a_term_one_value() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..40 {
        let values = [(); 2].map(|()| random.random_range(-100..=100));
        let guess = Guess::from_iter(unknowns().into_iter().zip(values));
        let mut sample =
            Sample::new(move |function, _| values[usize::from(function.name != Name::Argument(0))]);
        let mut terms = Vec::from(unknowns());
        for _ in 0..6 {
            let [a, b] = [(); 2].map(|()| *terms.choose(&mut random).unwrap());
            let divisor = b.equals(0).choose((-3).into(), b);
            terms.push(match random.random_range(0..7) {
                0 => a - b * 3.into(),
                1 => a * unknowns()[1],
                2 => a.quotient(divisor),
                3 => a.remainder(divisor),
                4 => a.bitwise_and(b, 4),
                5 => (a.below(b) | a.equals(-b)).choose(a, b + 1.into()),
                _ => (a.at_most(b) & !b.equals(0)).term(),
            });
        }
        let given = Vec::from_iter(
            unknowns()
                .into_iter()
                .zip(values)
                .map(|(it, value)| it.equals(value)),
        );
        let mut solver = solver(Arithmetic::Exact);
        for term in terms {
            let value = sample.value(term);
            assert_eq!(guess::value(term.node(), &guess), value, "{term:?}");
            assert_eq!(
                solver.check(&given, !term.equals(value)),
                Ok(Answer::Unsat),
                "{term:?}"
            );
            assert_eq!(solver.check(&given, true.into()), Ok(Answer::Sat));
            assert_eq!(solver.model().unwrap().value(term), value, "{term:?}");
        }
    }
}
