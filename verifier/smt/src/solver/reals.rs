//! Decides questions about floats in exact arithmetic, with Z3's solver for nonlinear real arithmetic.
//!
//! To the integer solver, such a float is a key and its operations are uninterpreted. Here each key has the real number
//! that it stands for, and the rest of the question is abstracted: an atom that is not about reals is a free Boolean.
//! Each law holds for the true values, so a question that is unsatisfiable here has no model.

use proofmark_ir::Binary;
use rustc_hash::{FxHashMap, FxHashSet};
use z3::ast::{Bool, Real};
use z3::{Params, Tactic};

use crate::term::TermKind;
use crate::{Formula, Name, Node, Term, real_of_key};

/// An integer atom is translated only if its parts stay below this magnitude. Keys are larger.
const SMALL: u128 = 1 << 53;

/// A real number as a quotient of polynomials, which keeps divisions out of the question.
#[derive(Clone)]
struct Fraction {
    numerator: Real,
    denominator: Real,
    /// No divisor is zero. Elsewhere the fraction says nothing.
    is_defined: Bool,
}

fn constant(number: impl ToString) -> Real {
    Real::from_rational_str(&number.to_string(), "1").expect("Z3 reads decimal numbers")
}

impl From<Real> for Fraction {
    fn from(numerator: Real) -> Self {
        Self {
            numerator,
            denominator: constant(1),
            is_defined: Bool::from_bool(true),
        }
    }
}

impl Fraction {
    fn apply(&self, op: Binary, other: &Self) -> Self {
        let [a, b, c, d] = [
            &self.numerator,
            &self.denominator,
            &other.numerator,
            &other.denominator,
        ];
        let mut is_defined = &self.is_defined & &other.is_defined;
        let (numerator, denominator) = match op {
            Binary::Add if b == d => (a + c, b.clone()),
            Binary::Subtract if b == d => (a - c, b.clone()),
            Binary::Add => (a * d + c * b, b * d),
            Binary::Subtract => (a * d - c * b, b * d),
            Binary::Multiply => (a * c, b * d),
            Binary::Divide => {
                is_defined &= c.ne(constant(0));
                (a * d, b * c)
            }
            _ => unreachable!("gcc rejects `{}` on floats", op.symbol()),
        };
        Self {
            numerator,
            denominator,
            is_defined,
        }
    }

    fn is_negative(&self) -> Bool {
        let [a, b, zero] = [&self.numerator, &self.denominator, &constant(0)];
        a.lt(zero) & b.gt(zero) | a.gt(zero) & b.lt(zero)
    }

    fn is_zero(&self) -> Bool {
        self.numerator.eq(constant(0))
    }
}

/// Whether the node is an operation that only this solver knows.
pub(super) fn is_operation(node: &Node) -> bool {
    matches!(&node.kind, TermKind::Apply(function, _)
        if matches!(function.name, Name::Exact(_) | Name::ExactRoot | Name::Floor))
}

/// Whether a formula has such an operation.
pub(super) fn occurs_in(formula: Formula) -> bool {
    let (mut pending, mut seen) = (vec![formula.0], FxHashSet::default());
    while let Some(node) = pending.pop() {
        if is_operation(node) {
            return true;
        }
        pending.extend(node.below().into_iter().filter(|it| seen.insert(it.id)));
    }
    false
}

/// A solver that holds the translation of `facts`, and the size of that translation.
pub(super) fn solver(facts: impl Iterator<Item = Formula>, limit: u32) -> (z3::Solver, u64) {
    let mut translation = Translation::default();
    for fact in facts {
        let translated = translation.boolean(fact);
        translation.assertions.push(translated);
    }
    // An atom's law depends on which terms have turned out to be keys, and may lead to further atoms.
    while let Some((atom, boolean)) = translation.atoms.pop() {
        translation.define(atom, &boolean);
    }
    // Expanding the products cancels what two equal polynomials share.
    let mut expanded = Params::new();
    expanded.set_bool("som", true);
    expanded.set_bool("arith_lhs", true);
    let tactic = (Tactic::new("simplify").with(&expanded)).and_then(&Tactic::new("qfnra-nlsat"));
    let (solver, mut params) = (tactic.solver(), Params::new());
    params.set_u32("rlimit", limit);
    solver.set_params(&params);
    (translation.assertions.iter()).for_each(|assertion| solver.assert(assertion));
    let size = translation.booleans.len() + translation.values.len();
    (solver, size as u64)
}

#[derive(Default)]
struct Translation {
    assertions: Vec<Bool>,
    booleans: FxHashMap<Formula, Bool>,
    /// The real number of each key, and that of each integer.
    values: FxHashMap<Term, Fraction>,
    numbers: FxHashMap<Term, Real>,
    /// The atoms that have no law yet.
    atoms: Vec<(Formula, Bool)>,
    /// Each application of an uninterpreted function to reals, with its arguments and its result.
    calls: Vec<(Name, Vec<Fraction>, Real)>,
}

impl Translation {
    fn boolean(&mut self, formula: Formula) -> Bool {
        if let Some(known) = self.booleans.get(&formula) {
            return known.clone();
        }
        let translated = match formula.kind() {
            TermKind::Truth(truth) => Bool::from_bool(*truth),
            TermKind::Not(inner) => self.boolean(*inner).not(),
            TermKind::All(parts) => {
                Bool::and(&Vec::from_iter(parts.iter().map(|it| self.boolean(*it))))
            }
            TermKind::IsZero(term)
                if let TermKind::Apply(function, arguments) = term.kind()
                    && let (Name::Below, &[a, b]) = (function.name, &arguments[..]) =>
            {
                let (boolean, difference) = (Bool::fresh_const("b"), self.difference(a, b));
                let law = boolean.eq(difference.is_negative().not());
                self.assertions.push(difference.is_defined.implies(law));
                boolean
            }
            _ => {
                let boolean = Bool::fresh_const("b");
                self.atoms.push((formula, boolean.clone()));
                boolean
            }
        };
        self.booleans.insert(formula, translated.clone());
        translated
    }

    /// Says what an atom means, if it is an equation of keys or is about small integers.
    fn define(&mut self, atom: Formula, boolean: &Bool) {
        let (TermKind::IsZero(term) | TermKind::AtMostZero(term)) = *atom.kind() else {
            unreachable!("any other formula is not an atom")
        };
        let (is_equation, (offset, parts)) =
            (matches!(atom.kind(), TermKind::IsZero(_)), term.parts());
        let sides = match (offset, &parts[..]) {
            (0, &[(a, 1), (b, -1)]) => Some([a, b]),
            (_, &[(a, 1)]) => Some([a, (-offset).into()]),
            _ => None,
        };
        let is_small = |&(part, _): &(Term, i128)| {
            let is_small =
                |(low, high): (i128, i128)| low.unsigned_abs().max(high.unsigned_abs()) < SMALL;
            self.numbers.contains_key(&part) || part.interval().is_some_and(is_small)
        };
        let law = match sides {
            Some([a, b]) if is_equation && (self.is_key(a) || self.is_key(b)) => {
                let difference = self.difference(a, b);
                (difference.is_defined).implies(boolean.eq(difference.is_zero()))
            }
            _ if self.numbers.is_empty() || !parts.iter().all(is_small) => return,
            _ => {
                // No integer lies strictly between -1 and 0, or between 0 and 1.
                let number = self.number(term);
                let (is_above, is_below) = (number.ge(constant(1)), number.le(constant(-1)));
                match is_equation {
                    true => boolean.ite(&number.eq(constant(0)), &(is_above | is_below)),
                    false => boolean.ite(&number.le(constant(0)), &is_above),
                }
            }
        };
        self.assertions.push(law);
    }

    fn is_key(&self, term: Term) -> bool {
        match term.kind() {
            _ if term.constant().is_some() => false,
            _ if self.values.contains_key(&term) => true,
            TermKind::Apply(function, _) => matches!(
                function.name,
                Name::Exact(_) | Name::ExactRoot | Name::Math(_) | Name::ToFloat(_)
            ),
            TermKind::Choice(_, a, b) => self.is_key(*a) || self.is_key(*b),
            _ => false,
        }
    }

    fn difference(&mut self, a: Term, b: Term) -> Fraction {
        self.value(a).apply(Binary::Subtract, &self.value(b))
    }

    fn value(&mut self, key: Term) -> Fraction {
        if let Some(known) = self.values.get(&key) {
            return known.clone();
        }
        let unknown = Fraction::from(Real::fresh_const("r"));
        let value = match key.kind() {
            _ if let Some(real) = key.constant().and_then(real_of_key) => {
                let [numerator, denominator] =
                    [real.numer(), real.denom()].map(|it| it.to_string());
                let real = Real::from_rational_str(&numerator, &denominator);
                real.expect("Z3 reads decimal numbers").into()
            }
            TermKind::Apply(function, arguments) => match (function.name, &arguments[..]) {
                (Name::Exact(op), &[a, b]) => self.value(a).apply(op, &self.value(b)),
                (Name::ToFloat(_), &[integer]) => self.number(integer).into(),
                (Name::ExactRoot, &[of]) => {
                    let (of, square) = (self.value(of), unknown.apply(Binary::Multiply, &unknown));
                    let is_root =
                        !unknown.is_negative() & square.apply(Binary::Subtract, &of).is_zero();
                    (self.assertions).push((&of.is_defined & !of.is_negative()).implies(is_root));
                    unknown
                }
                (name @ Name::Math(_), arguments) => self.call(name, arguments).into(),
                _ => unknown,
            },
            TermKind::Choice(condition, then, otherwise) => {
                let condition = self.boolean(*condition);
                for (is_taken, arm) in [(condition.clone(), then), (!condition, otherwise)] {
                    let difference = unknown.apply(Binary::Subtract, &self.value(*arm));
                    let law = (is_taken & &difference.is_defined).implies(difference.is_zero());
                    self.assertions.push(law);
                }
                unknown
            }
            _ => unknown,
        };
        self.values.insert(key, value.clone());
        value
    }

    /// The result of a function of which only this is known: equal arguments give equal results.
    fn call(&mut self, name: Name, arguments: &[Term]) -> Real {
        let arguments = Vec::from_iter(arguments.iter().map(|it| self.value(*it)));
        let result = Real::fresh_const("r");
        for (_, earlier, own) in self.calls.iter().filter(|call| call.0 == name) {
            let are_equal = earlier.iter().zip(&arguments).map(|(a, b)| {
                let difference = a.apply(Binary::Subtract, b);
                difference.is_zero() & difference.is_defined
            });
            (self.assertions).push(Bool::and(&Vec::from_iter(are_equal)).implies(result.eq(own)));
        }
        self.calls.push((name, arguments, result.clone()));
        result
    }

    /// An integer term as a real. That it is whole is forgotten.
    fn number(&mut self, term: Term) -> Real {
        if let Some(known) = self.numbers.get(&term) {
            return known.clone();
        }
        let number = match term.kind() {
            TermKind::Sum(offset, parts) => (parts.iter())
                .fold(constant(offset), |sum, &(part, factor)| {
                    sum + self.number(part) * constant(factor)
                }),
            TermKind::Product(a, b) => self.number(*a) * self.number(*b),
            TermKind::Choice(condition, a, b) => {
                (self.boolean(*condition)).ite(&self.number(*a), &self.number(*b))
            }
            TermKind::Apply(function, arguments) if function.name == Name::Floor => {
                self.call(function.name, arguments)
            }
            _ => {
                let unknown = Real::fresh_const("n");
                if let Some((low, high)) = term.interval() {
                    (self.assertions).push(unknown.ge(constant(low)) & unknown.le(constant(high)));
                }
                unknown
            }
        };
        self.numbers.insert(term, number.clone());
        number
    }
}
