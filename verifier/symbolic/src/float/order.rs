//! Laws that follow from the monotonicity of rounding. A result lies between the results at the ends of its operands'
//! ranges. A bound on the result of an operation with a constant gives a bound on the other operand.

use proofmark_ir::Binary;
use proofmark_smt::{Term, float_of_key, key_of_float};

use super::{Source, assume_alike, compute, is_number, rounded, source, up_to};
use crate::{Path, Step};

/// How many nested operations of a key are examined.
const MAX_DEPTH: usize = 6;
/// No integer is further from 0 than this, whether it comes from C or from a grammar.
const INTEGERS: i128 = 10i128.pow(31);

fn narrowed(key: i128) -> i128 {
    key_of_float((float_of_key(key) as f32).into())
}

fn computed(op: Binary, a: i128, b: i128) -> Option<i128> {
    compute(op, float_of_key(a), float_of_key(b)).map(key_of_float)
}

/// The least and the greatest key, if both are finite.
fn range(key: Term, depth: usize) -> Option<(i128, i128)> {
    let (least, greatest) = up_to(f64::MAX);
    let ends = match (source(key), depth.checked_sub(1)) {
        (Source::Operation(op, a, b), Some(depth)) => {
            let ((a, b), (c, d)) = (range(a, depth)?, range(b, depth)?);
            if op == Binary::Divide && c <= 0 && d >= -1 {
                return None;
            }
            let corners = [
                computed(op, a, c)?,
                computed(op, a, d)?,
                computed(op, b, c)?,
                computed(op, b, d)?,
            ];
            (corners.into_iter().min()?, corners.into_iter().max()?)
        }
        (Source::Integer(ty, integer), _) => {
            let (low, high) = integer.interval()?;
            (
                key_of_float(rounded(low, ty)),
                key_of_float(rounded(high, ty)),
            )
        }
        (Source::Narrowed(wide), Some(depth)) => {
            range(wide, depth).map(|(low, high)| (narrowed(low), narrowed(high)))?
        }
        (Source::Negated(of), Some(depth)) => {
            range(of, depth).map(|(low, high)| (-1 - high, -1 - low))?
        }
        (Source::Root(of), Some(depth)) => {
            let (low, high) = range(of, depth).filter(|(low, _)| *low >= -1)?;
            [low, high]
                .map(|key| key_of_float(float_of_key(key).sqrt()))
                .into()
        }
        (Source::Rounded(of), Some(depth)) => {
            let (low, high) = range(of, depth)?;
            (
                key_of_float(float_of_key(low).floor()),
                key_of_float(float_of_key(high).ceil()),
            )
        }
        (Source::Choice(_, a, b), Some(depth)) => {
            let ((a, b), (c, d)) = (range(a, depth)?, range(b, depth)?);
            (a.min(c), b.max(d))
        }
        _ => key.interval()?,
    };
    Some(ends).filter(|&(low, high)| least <= low && high <= greatest)
}

/// Returns `key`, with its range assumed.
pub(super) fn bounded(path: &mut Path, key: Term) -> Step<Term> {
    path.spend(4)?;
    if let Some(range) = range(key, MAX_DEPTH) {
        path.assume(key.within(range))?;
    }
    Ok(key)
}

/// The least value in `low..=high` that the monotonic function `rising` maps to `bound` or more, or `high + 1` if there
/// is none.
fn threshold(
    (mut low, high): (i128, i128),
    bound: i128,
    rising: impl Fn(i128) -> Option<i128>,
) -> Option<i128> {
    let mut end = high + 1;
    while low < end {
        let middle = (low + end).div_euclid(2);
        if rising(middle)? >= bound {
            end = middle
        } else {
            low = middle + 1
        }
    }
    Some(low)
}

/// Propagates the condition `key >= bound` back to the operands of `key`, by assuming the equivalent bounds on them.
fn trace(path: &mut Path, key: Term, bound: i128, depth: usize) -> Step<()> {
    let numbers = up_to(f64::INFINITY);
    let keeps_order = |op, constant: Term| {
        let is_harmless = |number: f64| number.is_finite() && (number > 0.0 || op == Binary::Add);
        constant
            .constant()
            .filter(|&key| is_harmless(float_of_key(key)))
    };
    let (operand, least) = match source(key) {
        _ if depth == 0 => return Ok(()),
        Source::Negated(of) => return trace(path, of, -bound, depth - 1),
        Source::Integer(ty, integer) => {
            let convert = |integer| Some(key_of_float(rounded(integer, ty)));
            let least = threshold((-INTEGERS, INTEGERS), bound, convert);
            let Some(least) = least.filter(|least| least.abs() < 1 << 64) else {
                return Ok(());
            };
            return assume_alike(path, key.at_least(bound), integer.at_least(least));
        }
        Source::Narrowed(wide) => (wide, threshold(numbers, bound, |key| Some(narrowed(key)))),
        Source::Operation(op, a, b) if let Some(b) = keeps_order(op, b) => {
            (a, threshold(numbers, bound, |a| computed(op, a, b)))
        }
        Source::Operation(op @ (Binary::Add | Binary::Multiply), a, b)
            if let Some(a) = keeps_order(op, a) =>
        {
            (b, threshold(numbers, bound, |b| computed(op, a, b)))
        }
        _ => return Ok(()),
    };
    let Some(least) = least else {
        return Ok(());
    };
    path.spend(4)?;
    assume_alike(path, is_number(operand), is_number(key))?;
    assume_alike(
        path,
        is_number(key) & key.at_least(bound),
        is_number(operand) & operand.at_least(least),
    )?;
    trace(path, operand, least, depth - 1)
}

/// Assumes what a comparison of `a` and `b` implies for the operands that they were computed from.
pub(super) fn relate(path: &mut Path, a: Term, b: Term) -> Step<()> {
    for (key, other) in [(a, b), (b, a)] {
        // The two zeros are equal.
        let (low, high) = match other.constant() {
            Some(-1 | 0) => (-1, 0),
            Some(constant) => (constant, constant),
            None => continue,
        };
        trace(path, key, low, MAX_DEPTH)?;
        trace(path, key, high + 1, MAX_DEPTH)?;
    }
    if let (Source::Narrowed(x), Source::Narrowed(y)) = (source(a), source(b)) {
        let keeps_order = x.at_most(y).implies(a.at_most(b)) & y.at_most(x).implies(b.at_most(a));
        path.assume((is_number(x) & is_number(y)).implies(keeps_order))?;
    }
    Ok(())
}
