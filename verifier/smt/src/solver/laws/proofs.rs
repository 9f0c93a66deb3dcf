//! Proofs of the laws of integer arithmetic, and of the simplifications that building a term makes.
//!
//! Each takes a law from the code that asserts it, gives every operation its true meaning, and has Z3 show that no
//! integers break it. No law is assumed meanwhile.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use z3::ast::{BV, Bool, Int};
use z3::{Params, SatResult};

use super::{Laws, Product, normal_form};
use crate::solver::{law_of_operation, number};
use crate::term::{Node, TermKind};
use crate::{Arithmetic, Budget, Formula, Function, Interval, Name, Solver, Term};

/// Z3's resource limit for one proof. It only serves to turn a hang into a failure.
const EFFORT: u32 = 50_000_000;

fn variable(number: usize, range: Interval) -> Term {
    Function::new(Name::Number(number), range).variable()
}

fn unbounded<const N: usize>() -> [Term; N] {
    std::array::from_fn(|number| variable(number, None))
}

/// A solver that is only used to translate terms for Z3. Its arithmetic is exact, so products keep their true meaning.
fn translator() -> Solver {
    Solver::new(Arithmetic::Exact, Budget::of_seconds(1.0))
}

fn counterexample(claim: &Bool) -> SatResult {
    let (solver, mut params) = (z3::Solver::new(), Params::new());
    params.set_u32("rlimit", EFFORT);
    solver.set_params(&params);
    solver.assert(claim.not());
    solver.check()
}

#[track_caller]
fn prove(claim: &Bool) {
    assert_eq!(counterexample(claim), SatResult::Unsat, "{claim}");
}

#[track_caller]
fn prove_law(law: Formula) {
    let mut translator = translator();
    for part in law.conjuncts() {
        prove(&translator.boolean(part));
    }
}

fn product(a: Term, b: Term) -> Product {
    Product(a * b, [a, b])
}

#[test]
fn a_false_law_is_not_proved() {
    let [a, b] = unbounded();
    let grows = a.at_least(0).implies((a * b).at_least(b));
    assert_eq!(counterexample(&translator().boolean(grows)), SatResult::Sat);
}

#[test]
fn the_laws_of_products_hold_for_all_integers() {
    let [a, b, c, d, limit] = unbounded();
    prove_law(product(a, b).signs());
    prove_law(product(a, b).bounded(limit));
    prove_law(product(a, b).beside(product(c, d)));
    prove_law(product(a, b).above(product(c, d)));
}

#[test]
fn a_product_of_numbers_with_an_odd_difference_is_even() {
    let [x, k] = ["x", "k"].map(Int::new_const);
    let two = number(2);
    // There is one case for an even factor and one for an odd factor. Each gives half of the product as the witness.
    let (even, odd) = (&two * &x, &two * &x + number(1));
    let difference = &two * &k + number(1);
    prove(&(&even * (&even + &difference)).eq(&two * &x * (&even + &difference)));
    prove(&(&odd * (&odd + &difference)).eq(&two * &odd * (&x + &k + number(1))));

    let [a] = unbounded();
    for difference in -4..=4 {
        let b = a + difference.into();
        let laws = Laws::default().of_product(product(a, b)).conjuncts();
        let is_claimed = laws.contains(&(a * b).remainder(2.into()).equals(0));
        assert_eq!(is_claimed, difference % 2 != 0);
    }
}

#[test]
fn the_laws_of_uninterpreted_operations_hold_for_all_integers() {
    let ([x, y], [a, b]) = (unbounded(), ["a", "b"].map(Int::new_const));
    for (kind, value, swapped) in [
        (TermKind::Product(x, y), &a * &b, &b * &a),
        (TermKind::Quotient(x, y), a.div(&b), b.div(&a)),
        (TermKind::Remainder(x, y), a.modulo(&b), b.modulo(&a)),
    ] {
        prove(&law_of_operation(
            &kind,
            [a.clone(), b.clone()],
            value,
            swapped,
        ));
    }
    for bits in [32, 64] {
        let [p, q] = ["p", "q"].map(|name| BV::new_const(name, bits));
        let [a, b, value, swapped] =
            [&p, &q, &p.bvand(&q), &q.bvand(&p)].map(|it| it.to_int(false));
        prove(&law_of_operation(
            &TermKind::And(bits, x, y),
            [a, b],
            value,
            swapped,
        ));
    }
}

/// A total is defined by `total(0) = 0` and `total(n + 1) = total(n) + element(n)`.
#[test]
fn the_laws_of_totals_follow_by_induction() {
    for (low, high) in [(0, 9), (-7, 3), (i32::MIN.into(), i32::MAX.into())] {
        let ([n], range) = (unbounded(), (low.into(), high.into()));
        let total = |end| Function::new(Name::Total(0, low, high), None).at(&[end]);
        let element = |index| Function::new(Name::Argument(0), Some(range)).at(&[index]);
        let law = |end| Laws::default().of(total(end).0).unwrap();
        let mut translator = translator();
        let mut definition = vec![translator.boolean(total(0.into()).equals(0))];
        for index in (-20..20).map(|offset| n + offset.into()).chain([0.into()]) {
            let step = total(index + 1.into()).equals(total(index) + element(index));
            definition.push(translator.boolean(step));
            definition.push(lies_in_its_interval(&mut translator, element(index)));
        }
        let base = n.at_most(0).implies(law(n));
        let step = (n.at_least(0) & law(n)).implies(law(n + 1.into()));
        let unfolded = (-18..=18).map(|offset| n + offset.into());
        let unfolded = unfolded.map(|end| Term::total(0, (low, high), end).equals(total(end)));
        for claim in [base, step].into_iter().chain(unfolded) {
            prove(&Bool::and(&definition).implies(translator.boolean(claim)));
        }
    }
}

fn lies_in_its_interval(translator: &mut Solver, term: Term) -> Bool {
    let value = translator.integer(term);
    (term.interval()).map_or(Bool::from_bool(true), |(low, high)| {
        value.ge(number(low)) & value.le(number(high))
    })
}

/// Builds random terms and formulas. Each comes with the meaning of its operation, written directly as a Z3 expression.
struct Builder {
    random: ChaCha8Rng,
    translator: Solver,
    terms: Vec<Term>,
    formulas: Vec<Formula>,
}

impl Builder {
    fn operand(&mut self) -> (Term, Int) {
        let term = match self.random.random_range(0..4) {
            0 => self.random.random_range(-4..=6).into(),
            _ => *self.terms.choose(&mut self.random).unwrap(),
        };
        (term, self.translator.integer(term))
    }

    fn condition(&mut self) -> (Formula, Bool) {
        let formula = *self.formulas.choose(&mut self.random).unwrap();
        (formula, self.translator.boolean(formula))
    }

    /// Makes a term, and claims that it has the right value and lies in its interval.
    fn claim_of_a_term(&mut self) -> Bool {
        let ((a, x), (b, y), (condition, holds)) =
            (self.operand(), self.operand(), self.condition());
        let (always, divides) = (Bool::from_bool(true), y.eq(number(0)).not());
        let (term, meaning, is_defined) = match self.random.random_range(0..8) {
            0 => (a + b, x + y, always),
            1 => (a - b, x - y, always),
            2 => (a * b, x * y, always),
            3 => (normal_form(a * b).unwrap_or(a * b), x * y, always),
            4 => (a.quotient(b), x.div(&y), divides),
            5 => (a.remainder(b), x.modulo(&y), divides),
            6 => (condition.choose(a, b), holds.ite(&x, &y), always),
            _ => (-a, x.unary_minus(), always),
        };
        if size(term.0) <= 12 {
            self.terms.push(term);
        }
        let is_right = self.translator.integer(term).eq(meaning);
        is_defined.implies(is_right) & lies_in_its_interval(&mut self.translator, term)
    }

    fn claim_of_a_formula(&mut self) -> Bool {
        let ((a, x), (b, y)) = (self.operand(), self.operand());
        let ((p, first), (q, second)) = (self.condition(), self.condition());
        let (formula, meaning) = match self.random.random_range(0..8) {
            0 => (a.at_most(b), x.le(y)),
            1 => (a.below(b), x.lt(y)),
            2 | 3 => (a.equals(b), x.eq(y)),
            4 => (p & q, first & second),
            5 => (p | q, first | second),
            6 => (p.implies(q), first.implies(second)),
            _ => (!p, first.not()),
        };
        if size(formula.0) <= 12 {
            self.formulas.push(formula);
        }
        self.translator.boolean(formula).eq(meaning)
    }
}

fn size(node: &Node) -> usize {
    1 + node.below().into_iter().map(size).sum::<usize>()
}

/// The simplifier is an algorithm and not a list of laws, so this test proves each result that it gives on random
/// terms, for every value of the variables.
#[test]
fn each_simplification_keeps_the_value_of_its_term() {
    let ranges = [(0, 1), (1, 9), (-6, 7), (-9, -2), (0, 12), (3, 4)];
    for seed in 0..40 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let variables = [0, 1, 2].map(|it| variable(it, ranges.choose(&mut random).copied()));
        let mut builder = Builder {
            random,
            translator: translator(),
            terms: variables.into(),
            formulas: vec![variables[0].below(variables[1])],
        };
        let in_range = variables.map(|it| lies_in_its_interval(&mut builder.translator, it));
        let solver = z3::Solver::new();
        solver.assert(Bool::and(&in_range));
        for _ in 0..12 {
            for claim in [builder.claim_of_a_term(), builder.claim_of_a_formula()] {
                solver.push();
                solver.assert(claim.not());
                assert_eq!(solver.check(), SatResult::Unsat, "seed {seed}: {claim}");
                solver.pop(1);
            }
        }
    }
}
