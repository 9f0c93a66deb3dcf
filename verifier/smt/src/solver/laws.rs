//! Linear laws of products and of totals (prefix sums), which the solver uses in place of their nonlinear meaning.
//!
//! Each law holds for all integers, so asserting it is sound. A product keeps the form that the program gave it, so
//! that its interval is tight and equal factors give equal products. A law equates it with its normal form.

#[cfg(test)]
mod proofs;

use std::collections::BTreeMap;

use crate::term::{Node, TermKind};
use crate::{Formula, Function, Name, Term};

/// The most monomials in a normal form, and its highest degree.
const MAX_MONOMIALS: usize = 12;
const MAX_DEGREE: usize = 4;
/// A product is related to at most this many earlier products, and bounded by at most `MAX_LIMITS` constants.
const MAX_PARTNERS: usize = 8;
const MAX_LIMITS: usize = 6;
/// The constants that are used as limits. Smaller ones say little about overflow, and larger ones are the bounds of the
/// types.
const LIMITS: std::ops::Range<i128> = 8..(1 << 31) - 2;

/// The coefficient of each monomial, which is a sorted list of terms.
type Polynomial = BTreeMap<Vec<Term>, i128>;

fn polynomial(term: Term) -> Option<Polynomial> {
    let mut found = Polynomial::new();
    let mut add = |monomial, factor: i128| {
        let known = found.entry(monomial).or_insert(0);
        known.checked_add(factor).map(|sum| *known = sum)
    };
    match &term.0.kind {
        TermKind::Sum(constant, parts) => {
            add(Vec::new(), *constant)?;
            for &(part, factor) in parts {
                for (monomial, own) in polynomial(part)? {
                    add(monomial, own.checked_mul(factor)?)?;
                }
            }
        }
        TermKind::Product(a, b) if degree(term, MAX_DEGREE) <= MAX_DEGREE => {
            let right = polynomial(*b)?;
            for (one, factor) in polynomial(*a)? {
                for (other, own) in &right {
                    let mut monomial = [&one[..], other].concat();
                    monomial.sort();
                    add(monomial, own.checked_mul(factor)?)?;
                }
            }
        }
        _ => add(vec![term], 1)?,
    }
    found.retain(|_, factor| *factor != 0);
    (found.len() <= MAX_MONOMIALS).then_some(found)
}

/// The degree of `term`, or some number above `most` if the degree is greater than that.
fn degree(term: Term, most: usize) -> usize {
    match (&term.0.kind, most) {
        (TermKind::Sum(_, parts), _) => {
            let degrees = parts.iter().map(|&(part, _)| degree(part, most));
            degrees.max().unwrap_or(0)
        }
        (TermKind::Product(a, b), 1..) => degree(*a, most - 1) + degree(*b, most - 1),
        _ => 1,
    }
}

fn normal_form(product: Term) -> Option<Term> {
    let monomials = polynomial(product)?.into_iter().map(|(terms, factor)| {
        let monomial = terms.into_iter().fold(Term::from(1), |all, one| all * one);
        monomial * factor.into()
    });
    Some(monomials.fold(0.into(), |sum, monomial| sum + monomial))
}

/// A product and its two factors, in either order.
#[derive(Clone, Copy)]
struct Product(Term, [Term; 2]);

impl Product {
    fn orders(self) -> Vec<Self> {
        let Self(value, [a, b]) = self;
        let swapped = (a != b).then_some(Self(value, [b, a]));
        [self].into_iter().chain(swapped).collect()
    }

    fn signs(self) -> Formula {
        let Self(value, [a, b]) = self;
        (a.below(0) & b.below(0)).implies(value.at_least(-a))
            & (a.at_least(1) & b.below(0)).implies(value.at_most(b))
    }

    fn bounded(self, limit: Term) -> Formula {
        let Self(value, [a, b]) = self;
        let most = a * limit;
        let between = |low: Term, high: Term| value.at_least(low) & value.at_most(high);
        (b.at_least(-limit) & b.at_most(limit)).implies(
            a.at_least(0).implies(between(-most, most))
                & a.at_most(0).implies(between(most, -most)),
        )
    }

    /// A law of two products whose second factors are equal: the difference of the first factors bounds that of the
    /// products.
    fn beside(self, Self(other, [c, d]): Self) -> Formula {
        let Self(value, [a, b]) = self;
        let (step, gain) = (a - c, value - other);
        let grows =
            step.at_least(1).implies(gain.at_least(b)) & step.below(0).implies(gain.at_most(-b));
        b.equals(d).implies(
            step.equals(1).implies(gain.equals(b))
                & step.equals(-1).implies(gain.equals(-b))
                & b.at_least(0).implies(grows),
        )
    }

    /// Monotonicity: if each factor is at least the other product's, and none is negative, the product is at least the
    /// other. The law gives the exact difference if both factors are greater by 1.
    fn above(self, Self(other, [c, d]): Self) -> Formula {
        let Self(value, [a, b]) = self;
        let is_next = (a - c).equals(1) & (b - d).equals(1);
        Formula::all([c.at_least(0), d.at_least(0), a.at_least(c), b.at_least(d)])
            .implies(value.at_least(other))
            & is_next.implies(value.equals(other + c + b))
    }
}

/// The products and the constant bounds in the solver's current assertions, each with its node.
#[derive(Default)]
pub(super) struct Laws {
    products: Vec<Product>,
    limits: Vec<(usize, i128)>,
}

impl Laws {
    pub fn retain(&mut self, is_held: impl Fn(usize) -> bool) {
        self.products.retain(|product| is_held(product.0.0.id));
        self.limits.retain(|&(node, _)| is_held(node));
    }

    /// Remembers the constant if `node` bounds a variable, since it is likely to bound a factor too.
    pub fn notice(&mut self, node: &Node) {
        if let TermKind::AtMostZero(term) = node.kind
            && let TermKind::Sum(constant, parts) = &term.0.kind
            && let [(_, 1)] = parts[..]
            && LIMITS.contains(&constant.abs())
            && self.limits.len() < MAX_LIMITS
            && self
                .limits
                .iter()
                .all(|&(_, limit)| limit != constant.abs())
        {
            self.limits.push((node.id, constant.abs()));
        }
    }

    /// The laws of a node that has just been added to the solver.
    pub fn of(&mut self, node: &'static Node) -> Option<Formula> {
        match node.kind {
            TermKind::Product(a, b) => Some(self.of_product(Product(Term(node), [a, b]))),
            TermKind::Apply(
                total @ Function {
                    name: Name::Total(argument, low, high),
                    ..
                },
                ref ends,
            ) => {
                let (value, end, [low, high]) = (Term(node), ends[0], [low, high].map(i128::from));
                let is_bounded =
                    value.at_least(end * low.into()) & value.at_most(end * high.into());
                let mut laws = vec![end.at_least(0).implies(is_bounded)];
                // Only a total whose end has no constant offset is related to the next one. Otherwise each law would
                // bring in another total, without end.
                if end.parts().0 == 0 {
                    let element = Function::new(Name::Argument(argument), Some((low, high)));
                    laws.push((total.at(&[end + 1.into()])).equals(value + element.at(&[end])));
                }
                Some(Formula::all(laws))
            }
            _ => None,
        }
    }

    fn of_product(&mut self, product: Product) -> Formula {
        let Product(value, [a, b]) = product;
        // One of two numbers with an odd difference is even.
        let is_even = (a - b)
            .constant()
            .is_some_and(|difference| difference % 2 != 0);
        let mut laws = Vec::from_iter(is_even.then(|| value.remainder(2.into()).equals(0)));
        for order in product.orders() {
            laws.push(order.signs());
            laws.extend(
                self.limits
                    .iter()
                    .map(|&(_, limit)| order.bounded(limit.into())),
            );
        }
        match normal_form(value).filter(|&normal| normal != value) {
            // The monomials of the normal form are related to other products instead.
            Some(normal) => laws.push(value.equals(normal)),
            None if self.products.len() < MAX_PARTNERS => {
                for other in self.products.iter().flat_map(|other| other.orders()) {
                    laws.extend(product.orders().into_iter().map(|own| own.beside(other)));
                    laws.extend([product.above(other), other.above(product)]);
                }
                self.products.push(product);
            }
            None => {}
        }
        Formula::all(laws)
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use crate::{Answer, Arithmetic, Budget, Formula, Function, Name, Solver, Term};

    fn variable(number: usize) -> Term {
        Function::new(Name::Number(number), Some((-1 << 31, 1 << 31))).variable()
    }

    fn answer(facts: &[Formula], question: Formula) -> Answer {
        let mut solver = Solver::new(Arithmetic::Linear, Budget::of_seconds(20.0));
        solver.check(facts, question).unwrap()
    }

    #[test]
    fn slow_the_laws_allow_what_arithmetic_gives() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..250 {
            let most = *[1, 2, 3, 10].choose(&mut random).unwrap();
            let mut terms: Vec<(Term, i128)> = (0..3)
                .map(|number| (variable(number), random.random_range(-most..=most)))
                .collect();
            for _ in 0..7 {
                let [(a, x), (b, y)] = [(); 2].map(|()| *terms.choose(&mut random).unwrap());
                let constant = random.random_range(-2..=2);
                terms.extend(match random.random_range(0..8) {
                    0 => Some((a + b * constant.into(), x + y * constant)),
                    1 => Some((a + constant.into(), x + constant)),
                    4 => {
                        (x.abs() < 1 << 10).then(|| (a * (a + constant.into()), x * (x + constant)))
                    }
                    2 => (y != 0).then(|| (a.quotient(b), x.div_euclid(y))),
                    3 => (y != 0).then(|| (a.remainder(b), x.rem_euclid(y))),
                    _ => ((x * y).abs() < 1 << 20).then(|| (a * b, x * y)),
                });
            }
            let limits = [8, 9, 10].map(|limit| variable(3).at_most(limit));
            let values = terms.iter().map(|&(term, value)| term.equals(value));
            let allowed = answer(&limits, Formula::all(values));
            assert_eq!(allowed, Answer::Sat, "{terms:?}");
        }
    }

    #[test]
    fn the_laws_allow_the_true_totals() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let element = Function::new(Name::Argument(0), Some((-2, 3)));
        for _ in 0..60 {
            // The first of these elements has the index -8.
            let elements = [(); 40].map(|()| random.random_range(-2..=3));
            let before = |end: i128| elements[..(end + 8) as usize].iter().sum::<i128>();
            let known = (-8..).zip(elements);
            let mut facts: Vec<_> = known
                .map(|(at, value)| element.at(&[at.into()]).equals(value))
                .collect();
            for number in 0..3 {
                let (start, offset) = (random.random_range(-3..5), random.random_range(-4..20));
                let total = Term::total(0, (-2, 3), variable(number) + offset.into());
                facts.push(
                    variable(number).equals(start)
                        & total.equals(before(start + offset) - before(0)),
                );
            }
            assert_eq!(answer(&[], Formula::all(facts)), Answer::Sat);
        }
    }

    #[test]
    fn the_laws_prove_what_loops_need() {
        let ([a, b, c], one) = ([0, 1, 2].map(variable), Term::from(1));
        let total = |end| Term::total(0, (0, 9), end);
        for (given, claim) in [
            (true.into(), ((a + b) * c).equals(a * c + c * b)),
            (true.into(), (a * (a + one)).remainder(2.into()).equals(0)),
            (true.into(), (a * b * c).equals(a * (b * c))),
            (a.equals(b + one), (a * c).equals(b * c + c)),
            (a.equals(b + one), (a * a).equals(b * (b + one) + a)),
            (a.below(b) & c.at_least(0), (a * c + c).at_most(b * c)),
            (
                a.within((-300, 300)) & b.within((0, 70)),
                (a * b).within((-21_000, 21_000)),
            ),
            (
                a.equals(b + one) & b.at_least(0),
                (total(a) - total(b)).within((0, 9)),
            ),
        ] {
            assert_eq!(answer(&[given], !claim), Answer::Unsat, "{claim:?}");
        }
    }
}
