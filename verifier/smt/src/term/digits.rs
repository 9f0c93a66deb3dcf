//! A normal form for arithmetic on digits. A *digit* is an unknown with ten possible values.
//!
//! A number that is read as text is a sum of digits times powers of ten, so dividing it by a power of ten only drops
//! some of them. Any function of one digit `d` is a linear combination of 1, `d`, and the steps `d >= 2` to `d >= 9`.
//! Two programs that add up functions of the same digits therefore build the same term, however they compute them.

use super::{Formula, Interval, Node, Parts, Term, TermKind};

/// The most nodes that are visited to find a term's digit.
const MAX_VISITS: usize = 200;
/// Values in a table stay below this magnitude, so that they were computed without wrapping around.
const MAX_VALUE: u128 = 1 << 80;

/// The values of a function of one digit, in the order of the digit's values.
pub type Table = [i128; 10];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digit {
    unknown: Term,
    least: i128,
}

impl Digit {
    /// The digit that is the only unknown in `node`.
    pub fn of(node: &'static Node) -> Option<Self> {
        let (mut pending, mut found) = (vec![node], None);
        for _ in 0..MAX_VISITS {
            let Some(node) = pending.pop() else {
                return found;
            };
            match (&node.kind, node.interval) {
                (TermKind::Apply(..), Some((least, greatest)))
                    if greatest.checked_sub(least) == Some(9) =>
                {
                    let unknown = Term(node);
                    if found.get_or_insert(Self { unknown, least }).unknown != unknown {
                        return None;
                    }
                }
                (TermKind::Apply(..) | TermKind::Sealed(_), _) => return None,
                _ => pending.extend(node.below()),
            }
        }
        None
    }

    /// The values of a term or a formula that has no unknown but this digit. A formula gives 1 or 0.
    pub fn table(self, node: &'static Node) -> Option<Table> {
        if Term(node).constant().is_none() && Self::of(node) != Some(self) {
            return None;
        }
        let mut table = Table::default();
        for (entry, value) in table.iter_mut().zip(self.least..) {
            *entry = self.evaluate(node, value)?;
        }
        Some(table)
    }

    fn evaluate(self, node: &'static Node, value: i128) -> Option<i128> {
        if node == self.unknown.0 {
            return Some(value);
        }
        let is_small =
            |(low, high): (i128, i128)| low.unsigned_abs().max(high.unsigned_abs()) < MAX_VALUE;
        let mut fits = node.is_formula() || node.interval.is_some_and(is_small);
        let result = node.evaluate(|_, operand| {
            let operand = self.evaluate(operand, value);
            fits &= operand.is_some();
            operand.unwrap_or(0)
        });
        fits.then_some(result)
    }

    /// The normal form of the function with these values.
    pub fn term(self, table: Table) -> Term {
        let slope = table[1] - table[0];
        let line = Term::from(table[0]) + (self.unknown - self.least.into()) * slope.into();
        (2..table.len()).fold(line, |sum, place| {
            let step = self.unknown.at_least(self.least + place as i128).term();
            sum + step * (table[place] - table[place - 1] - slope).into()
        })
    }
}

impl Formula {
    /// The digit that is its only unknown.
    pub fn digit(self) -> Option<Digit> {
        Digit::of(self.0)
    }
}

impl Term {
    /// The normal form, if it is a function of one digit.
    pub(super) fn tabulated(self) -> Self {
        let normal = |digit: Digit| Some(digit.term(digit.table(self.0)?));
        Digit::of(self.0).and_then(normal).unwrap_or(self)
    }

    /// Splits a sum of functions of digits into `whole * divisor + rest`, for a positive constant `divisor`.
    pub(super) fn split_digits(self, divisor: Self) -> Option<[Self; 2]> {
        let divisor = divisor.constant().filter(|&divisor| divisor > 0)?;
        let (constant, parts) = self.as_sum();
        if parts.is_empty() || parts.iter().any(|(part, _)| Digit::of(part.0).is_none()) {
            return None;
        }
        let (mut whole, rest): (Parts, Parts) = parts
            .into_iter()
            .partition(|(_, factor)| factor % divisor == 0);
        whole.iter_mut().for_each(|(_, factor)| *factor /= divisor);
        Some([
            Self::sum(constant.div_euclid(divisor), &whole),
            Self::sum(constant.rem_euclid(divisor), &rest),
        ])
    }
}

/// The interval of a sum of digits and their steps. The parts of one digit are taken together, since they do not vary
/// independently. `None` for any other sum.
pub(super) fn interval(constant: i128, parts: &[(Term, i128)]) -> Interval {
    let is_step = |(part, _): &(Term, i128)| matches!(part.kind(), TermKind::Choice(..));
    parts.iter().any(is_step).then_some(())?;
    let mut tables: Vec<(Digit, Table)> = Vec::new();
    for &(part, factor) in parts {
        let digit = Digit::of(part.0)?;
        if tables.iter().all(|(known, _)| *known != digit) {
            tables.push((digit, Table::default()));
        }
        let (_, sums) = tables.iter_mut().find(|(known, _)| *known == digit)?;
        for (sum, value) in sums.iter_mut().zip(digit.table(part.0)?) {
            *sum = sum.checked_add(value.checked_mul(factor)?)?;
        }
    }
    (tables.iter()).try_fold((constant, constant), |(low, high), (_, table)| {
        let (least, greatest) = (table.iter().min()?, table.iter().max()?);
        Some((low.checked_add(*least)?, high.checked_add(*greatest)?))
    })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use crate::{Function, Name, Sample, Term};

    fn digit(place: usize) -> Term {
        Function::new(Name::Draw(place), Some((48, 57))).variable() - 48.into()
    }

    #[test]
    fn dividing_by_ten_drops_a_digit() {
        let number = digit(2) * 100.into() + digit(1) * 10.into() + digit(0);
        assert_eq!(number.remainder(10.into()), digit(0));
        assert_eq!(number.quotient(10.into()).remainder(10.into()), digit(1));
        assert_eq!(number.quotient(100.into()), digit(2));
    }

    #[test]
    fn equal_functions_of_a_digit_are_one_term() {
        let double = digit(0) * 2.into();
        let sum = double.quotient(10.into()) + double.remainder(10.into());
        let reduced = double.at_most(9).choose(double, double - 9.into());
        assert_eq!(sum, reduced.tabulated());
        assert_eq!(sum.interval(), Some((0, 9)));
    }

    #[test]
    fn the_normal_form_keeps_the_value_and_the_interval_holds_it() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..500 {
            let values: [i128; 3] = random.random::<[u8; 3]>().map(|it| (it % 10).into());
            let mut sample = Sample::new(move |function, _| match function.name {
                Name::Draw(place) => values[place] + 48,
                _ => unreachable!(),
            });
            let mut known: Vec<_> = (0..3).map(|place| (digit(place), values[place])).collect();
            for _ in 0..12 {
                let [(a, x), (b, y)] = [(); 2].map(|()| known[random.random_range(0..known.len())]);
                let by = [2, 3, 7, 10, 100][random.random_range(0..5)];
                let (term, value) = match random.random_range(0..5) {
                    0 => (a * by.into() + b, x * by + y),
                    1 => (a - b - by.into(), x - y - by),
                    2 => (a.quotient(by.into()), x.div_euclid(by)),
                    3 => (a.remainder(by.into()), x.rem_euclid(by)),
                    _ => (a.below(by).term() + b, i128::from(x < by) + y),
                };
                assert_eq!(sample.value(term), value, "{term:?}");
                let (low, high) = term.interval().unwrap();
                assert!((low..=high).contains(&value), "{term:?}");
                known.push((term, value));
            }
        }
    }
}
