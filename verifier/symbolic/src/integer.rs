//! C's integer arithmetic on terms. A term is the mathematical value, so an operation that can leave its type's range
//! either wraps around or has a condition under which it is defined. Those conditions come from [`arith`].

use proofmark_ir::arith::{self, Precondition, Trap};
use proofmark_ir::{Binary, Comparison, Int, Scalar};
use proofmark_smt::{Formula, Function, Name, Term, TermKind};

use crate::{Path, Step};

/// A callback that takes the condition under which an operation is defined, and returns the condition under which it
/// has a value. That is `true` if the guard has assumed or required the condition. Where it is false nothing uses the
/// value, so 0 stands for it.
pub type Guard<'g> = dyn FnMut(&mut Path, Formula, Trap) -> Step<Formula> + 'g;

pub fn wrap(path: &mut Path, value: Term, ty: Int) -> Step<Term> {
    let (low, high) = ty.range();
    Ok(match ty {
        Int::Bool => (!value.equals(0)).term(),
        _ if path.entails(value.within((low, high)))? => value,
        _ => (value - low.into()).remainder((high - low + 1).into()) + low.into(),
    })
}

/// The result of an addition, a subtraction or a multiplication whose exact result is `value`.
pub(crate) fn fitted(
    path: &mut Path,
    guard: &mut Guard,
    op: Binary,
    ty: Int,
    value: Term,
) -> Step<Term> {
    match arith::overflow(op, ty) {
        Some(trap) => Ok(guard(path, value.within(ty.range()), trap)?.choose(value, 0.into())),
        None => wrap(path, value, ty),
    }
}

fn holds(condition: Precondition, ty: Int, left: Term, right: Term) -> Formula {
    match condition {
        Precondition::RightIsNot(number) => !right.equals(i128::from(number)),
        Precondition::NotLeastAnd(number) => {
            !(left.equals(ty.range().0) & right.equals(i128::from(number)))
        }
        Precondition::RightBelow(limit) => right.within((0, i128::from(limit) - 1)),
        Precondition::LeftIsNotNegative => left.at_least(0),
    }
}

/// C's quotient and remainder, which round towards zero.
pub(crate) fn truncated(op: Binary, negative: Formula, dividend: Term, divisor: Term) -> Term {
    let of = |dividend: Term| {
        if op == Binary::Divide {
            dividend.quotient(divisor)
        } else {
            dividend.remainder(divisor)
        }
    };
    if negative.constant() == Some(false) {
        of(dividend)
    } else {
        negative.choose(-of(-dividend), of(dividend))
    }
}

pub fn binary(
    path: &mut Path,
    guard: &mut Guard,
    op: Binary,
    ty: Int,
    a: Term,
    b: Term,
) -> Step<Term> {
    if let (Some(a), Some(b)) = (a.constant(), b.constant()) {
        return match arith::binary(op, Scalar::Int(ty), a as u64, b as u64) {
            Ok(bits) => Ok(ty.value(bits).into()),
            Err(trap @ Trap::SignedShift) => guard(path, false.into(), trap)
                .map(|_| ty.value(arith::shift_left(ty, a as u64, b as u64)).into()),
            Err(trap) => guard(path, false.into(), trap).map(|_| 0.into()),
        };
    }
    arith::check_operands(op, ty, |condition, trap| {
        guard(path, holds(condition, ty, a, b), trap).map(drop)
    })?;
    match op {
        Binary::Add => fitted(path, guard, op, ty, a + b),
        Binary::Subtract => fitted(path, guard, op, ty, a - b),
        Binary::Multiply => fitted(path, guard, op, ty, a * b),
        Binary::Divide | Binary::Remainder => {
            let negative = if path.entails(a.at_least(0))? {
                false.into()
            } else {
                a.below(0)
            };
            Ok(truncated(op, negative, a, b))
        }
        Binary::ShiftLeft | Binary::ShiftRight => {
            let power = Term::from(
                1 << path
                    .enumerate(b, 0..ty.bits().into())?
                    .ok_or(crate::Halt::Ended)?,
            );
            if op == Binary::ShiftRight {
                return Ok(a.quotient(power));
            }
            if let Some(trap) = arith::overflow(op, ty) {
                guard(path, (a * power).at_most(ty.range().1), trap)?;
            }
            wrap(path, a * power, ty)
        }
        Binary::And => Ok(and(ty, a, b)),
        Binary::Or => Ok(a + b - and(ty, a, b)),
        Binary::Xor => Ok(a + b - and(ty, a, b) * 2.into()),
    }
}

fn and(ty: Int, a: Term, b: Term) -> Term {
    let is_bit = |term: Term| term.within((0, 1)).constant() == Some(true);
    match (a.constant(), b.constant()) {
        (_, Some(mask)) => masked(a, mask),
        (Some(mask), _) => masked(b, mask),
        _ if is_bit(a) && is_bit(b) => a.equals(0).choose(0.into(), b),
        _ if ty.is_signed() => {
            a.bitwise_and(b, ty.bits()) - (a.below(0) & b.below(0)).term() * (1 << ty.bits()).into()
        }
        _ => a.bitwise_and(b, ty.bits()),
    }
}

/// Computes `value & mask` arithmetically: a quotient and a remainder extract each run of ones in the mask.
fn masked(value: Term, mask: i128) -> Term {
    match *value.kind() {
        TermKind::Choice(condition, then, otherwise) if then.constant().is_some() => {
            condition.choose(masked(then, mask), masked(otherwise, mask))
        }
        _ if mask == 0 => 0.into(),
        _ if mask < 0 => value - masked(value, !mask),
        _ => {
            let low = mask.trailing_zeros();
            let length = (mask >> low).trailing_ones();
            let run = value
                .quotient((1 << low).into())
                .remainder((1 << length).into())
                * (1 << low).into();
            run + masked(value, mask >> (low + length) << (low + length))
        }
    }
}

pub fn compare(op: Comparison, a: Term, b: Term) -> Formula {
    match op {
        Comparison::Equal => a.equals(b),
        Comparison::NotEqual => !a.equals(b),
        Comparison::Less => a.below(b),
        Comparison::LessOrEqual => a.at_most(b),
        Comparison::Greater => b.below(a),
        Comparison::GreaterOrEqual => b.at_most(a),
    }
}

/// The decimal digits of a number that is not negative, as bytes. Each length is a path of its own.
pub(crate) fn digits(path: &mut Path, number: Term) -> Step<Vec<Term>> {
    if let Some(constant) = number.constant() {
        return Ok(constant
            .to_string()
            .bytes()
            .map(|byte| i128::from(byte).into())
            .collect());
    }
    let mut length = 1;
    // No number reaches 10^31, whether it comes from C or from a grammar.
    while length < 31 && !path.decide(number.below(10i128.pow(length)))? {
        length += 1;
    }
    path.assume(has_digits(number, length))?;
    Ok((0..length)
        .rev()
        .map(|power| digit(number, power) + i128::from(b'0').into())
        .collect())
}

/// The bytes of a number in decimal, with its sign. Each length is a path of its own.
pub(crate) fn spelling(path: &mut Path, number: Term) -> Step<Vec<Term>> {
    if !path.decide(number.below(0))? {
        return digits(path, number);
    }
    Ok([vec![i128::from(b'-').into()], digits(path, -number)?].concat())
}

/// A decimal digit of a number that is not negative. Only [`has_digits`] ties it to the number.
pub(crate) fn digit(number: Term, power: u32) -> Term {
    Function::new(Name::Digit(power), Some((0, 9))).at(&[number])
}

/// The fact that a number below `10^count` is the sum of its digits' values.
pub(crate) fn has_digits(number: Term, count: u32) -> Formula {
    number.equals((0..count).fold(Term::from(0), |sum, power| {
        sum + digit(number, power) * 10i128.pow(power).into()
    }))
}
