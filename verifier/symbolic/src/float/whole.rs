//! Laws of floats whose values are integers. While those are small enough, floating arithmetic on them is exact, and so
//! equals integer arithmetic.

use proofmark_ir::{Binary, Comparison, Float, Library, Math1, Math2};
use proofmark_smt::{Formula, Term, float_of_key};

use super::{Source, from_integer, is_power_of_two, source};
use crate::{Path, Step, integer};

/// A `double` holds every integer up to this exactly, and a `float` every integer up to `FLOAT`.
pub(super) const DOUBLE: i128 = 1 << 53;
const FLOAT: i128 = 1 << 24;
/// Up to this, the square root of an integer that is not a square does not round to an integer.
const ROOTS: i128 = 1 << 50;
/// How many nested choices and negations are searched for an integer.
const MAX_DEPTH: usize = 4;
const MAX_EXPONENT: i128 = 15;

#[derive(Clone, Copy)]
struct Whole {
    value: Term,
    is_negative_zero: Formula,
}

impl Whole {
    fn new(value: Term) -> Self {
        Self {
            value,
            is_negative_zero: false.into(),
        }
    }

    fn of(path: &mut Path, key: Term) -> Step<Option<Self>> {
        Self::inside(path, key, MAX_DEPTH)
    }

    fn inside(path: &mut Path, key: Term, depth: usize) -> Step<Option<Self>> {
        if let Some(key) = key.constant() {
            let number = float_of_key(key);
            return Ok(
                (number.fract() == 0.0 && number.abs() <= DOUBLE as f64).then(|| Self {
                    value: (number as i128).into(),
                    is_negative_zero: (key == -1).into(),
                }),
            );
        }
        Ok(match (source(key), depth.checked_sub(1)) {
            (Source::Integer(Float::F64, value), _) => Self::new(value).within(path, DOUBLE)?,
            (Source::Negated(of), Some(depth)) => Self::inside(path, of, depth)?.map(Self::negated),
            (Source::Choice(condition, a, b), Some(depth)) => {
                let both = Self::inside(path, a, depth)?.zip(Self::inside(path, b, depth)?);
                both.map(|(a, b)| Self {
                    value: condition.choose(a.value, b.value),
                    is_negative_zero: condition & a.is_negative_zero
                        | !condition & b.is_negative_zero,
                })
            }
            _ => None,
        })
    }

    fn both(path: &mut Path, a: Term, b: Term) -> Step<Option<(Self, Self)>> {
        Ok(Self::of(path, a)?.zip(Self::of(path, b)?))
    }

    fn within(self, path: &mut Path, limit: i128) -> Step<Option<Self>> {
        Ok(path
            .entails(self.value.within((-limit, limit)))?
            .then_some(self))
    }

    fn is_natural(self) -> Formula {
        self.value.at_least(0) & !self.is_negative_zero
    }

    fn negated(self) -> Self {
        Self {
            value: -self.value,
            is_negative_zero: self.value.equals(0) & !self.is_negative_zero,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            is_negative_zero: self.is_negative_zero & other.is_negative_zero,
        }
    }

    fn times(self, other: Self) -> Self {
        let (a, b) = (self.is_natural(), other.is_natural());
        let has_zero = self.value.equals(0) | other.value.equals(0);
        Self {
            value: self.value * other.value,
            is_negative_zero: has_zero & (a & !b | !a & b),
        }
    }

    /// The integer's key as a `double`. `None` if it may be too large to be exact.
    fn key(self, path: &mut Path) -> Step<Option<Term>> {
        if self.within(path, DOUBLE)?.is_none() {
            return Ok(None);
        }
        let key = from_integer(path, self.value, Float::F64)?;
        Ok(Some(if path.entails(!self.is_negative_zero)? {
            key
        } else {
            self.is_negative_zero.choose((-1).into(), key)
        }))
    }
}

/// The integer value of `key`, if that is certain to be no further from 0 than `limit`, and not negative zero.
pub(crate) fn integer_within(path: &mut Path, key: Term, limit: i128) -> Step<Option<Term>> {
    let (Some(whole), limit) = (Whole::of(path, key)?, limit.min(DOUBLE)) else {
        return Ok(None);
    };
    let is_plain = whole.value.within((-limit, limit)) & !whole.is_negative_zero;
    Ok(path.entails(is_plain)?.then_some(whole.value))
}

pub(super) fn fits_float(path: &mut Path, key: Term) -> Step<bool> {
    match Whole::of(path, key)? {
        Some(whole) => Ok(whole.within(path, FLOAT)?.is_some()),
        None => Ok(false),
    }
}

pub(super) fn binary(path: &mut Path, op: Binary, a: Term, b: Term) -> Step<Option<Term>> {
    match (op, Whole::both(path, a, b)?) {
        (Binary::Add, Some((a, b))) => a.plus(b).key(path),
        // Where gcc knows that it subtracts from zero, it may negate instead, which gives the other zero.
        (Binary::Subtract, Some((a, b))) if !path.entails(a.value.equals(0))? => {
            a.plus(b.negated()).key(path)
        }
        (Binary::Multiply, Some((a, b))) => a.times(b).key(path),
        _ => Ok(None),
    }
}

/// If `key` is the square root of a small non-negative integer, returns that integer.
fn radicand(path: &mut Path, key: Term) -> Step<Option<Term>> {
    let Source::Root(of) = source(key) else {
        return Ok(None);
    };
    match integer_within(path, of, ROOTS)? {
        Some(number) if path.entails(number.at_least(0))? => Ok(Some(number)),
        _ => Ok(None),
    }
}

/// An equivalent comparison of integers, if there is one.
pub(super) fn compare(path: &mut Path, op: Comparison, a: Term, b: Term) -> Step<Option<Formula>> {
    let square = |Whole { value, .. }| value.below(0).choose((-1).into(), value * value);
    let sides = match (Whole::of(path, a)?, Whole::of(path, b)?) {
        (Some(a), Some(b)) => Some((a.value, b.value)),
        (Some(a), None) => radicand(path, b)?.map(|b| (square(a), b)),
        (None, Some(b)) => radicand(path, a)?.map(|a| (a, square(b))),
        (None, None) => None,
    };
    Ok(sides.map(|(a, b)| integer::compare(op, a, b)))
}

/// If `key` is a quotient of small natural numbers, returns the dividend and the divisor. Such a quotient is either an
/// integer, or further from every integer than rounding can move it.
fn ratio(path: &mut Path, key: Term) -> Step<Option<(Term, Term)>> {
    let (dividend, divisor) = match source(key) {
        Source::Operation(Binary::Divide, a, b) => (a, b),
        Source::Operation(Binary::Multiply, a, b)
            if let Some(factor) = b.constant().map(float_of_key)
                && is_power_of_two(factor) =>
        {
            (a, super::constant(factor.recip()))
        }
        _ => return Ok(None),
    };
    let Some((a, b)) = Whole::both(path, dividend, divisor)? else {
        return Ok(None);
    };
    let is_natural = a.is_natural() & a.value.below(DOUBLE / 2) & b.value.at_least(1);
    Ok(path.entails(is_natural)?.then_some((a.value, b.value)))
}

/// The integer part of `key`, if a law gives it. For a square root the result is `unknown`, and the facts that define
/// it are assumed.
pub(super) fn truncated(path: &mut Path, key: Term, unknown: Term) -> Step<Option<Term>> {
    if let Some(number) = radicand(path, key)? {
        let next = unknown + 1.into();
        let is_root = (unknown * unknown).at_most(number) & number.below(next * next);
        path.assume(is_root & unknown.at_least(0) & unknown.at_most(number))?;
        return Ok(Some(unknown));
    }
    Ok(match Whole::of(path, key)? {
        Some(whole) => Some(whole.value),
        None => ratio(path, key)?.map(|(a, b)| a.quotient(b)),
    })
}

pub(super) fn math(path: &mut Path, function: Library, arguments: &[Term]) -> Step<Option<Term>> {
    use Math1::{Ceil, Floor, Round, Trunc};
    match (function, arguments) {
        (Library::Math1(Floor | Ceil | Round | Trunc, _), &[key])
            if Whole::of(path, key)?.is_some() =>
        {
            Ok(Some(key))
        }
        (Library::Math1(rounding @ (Floor | Trunc | Ceil), Float::F64), &[key])
            if let Some((a, b)) = ratio(path, key)? =>
        {
            let dividend = if rounding == Ceil {
                a + b - 1.into()
            } else {
                a
            };
            Whole::new(dividend.quotient(b)).key(path)
        }
        // The library's `pow` errs by far less than half a unit before it rounds, so an exact result stays exact.
        (Library::Math2(Math2::Pow, Float::F64), &[base, exponent])
            if let Some((base, exponent)) = Whole::both(path, base, exponent)?
                && let Some(exponent @ 1..=MAX_EXPONENT) = exponent.value.constant() =>
        {
            (1..exponent)
                .fold(base, |power, _| power.times(base))
                .key(path)
        }
        _ => Ok(None),
    }
}
