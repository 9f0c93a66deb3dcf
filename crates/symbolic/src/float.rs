//! Floating numbers as terms: comparisons are exact, and arithmetic is uninterpreted.
//!
//! A number of either type is the *key* of its value as a `double`: an integer that grows with it. Zero has
//! key 0 and negative zero -1, and NaNs lie beyond the infinities. Equal keys are equal bits.

use proofmark_ir::arith::{self, Trap};
use proofmark_ir::{Binary, Comparison, Float, Int, Library, Math1, Scalar};

use crate::integer::Guard;
use crate::term::Shape;
use crate::{Formula, Function, Interval, Name, Path, Step, Term};

pub(crate) const KEYS: Interval = Some((i64::MIN as i128, i64::MAX as i128));
/// More than narrowing moves a number, relative to the greater of its magnitude and 1.
pub(crate) const NARROWING_ERROR: f64 = f32::EPSILON as f64;

pub fn key_of_float(value: f64) -> i128 {
    let magnitude = i128::from(value.abs().to_bits());
    if value.is_sign_negative() {
        -1 - magnitude
    } else {
        magnitude
    }
}

pub fn float_of_key(key: i128) -> f64 {
    if key < 0 {
        -f64::from_bits((-1 - key) as u64)
    } else {
        f64::from_bits(key as u64)
    }
}

fn up_to(limit: f64) -> (i128, i128) {
    (key_of_float(-limit), key_of_float(limit))
}

pub(crate) fn negate(key: Term) -> Term {
    Term::from(-1) - key
}

pub(crate) fn compare(op: Comparison, a: Term, b: Term) -> Formula {
    let ordered = a.within(up_to(f64::INFINITY)) & b.within(up_to(f64::INFINITY));
    let at_most = |a: Term, b: Term| a.at_most(b) | a.equals(0) & b.equals(-1);
    match op {
        Comparison::Equal => ordered & at_most(a, b) & at_most(b, a),
        Comparison::NotEqual => !compare(Comparison::Equal, a, b),
        Comparison::Less => ordered & !at_most(b, a),
        Comparison::LessOrEqual => ordered & at_most(a, b),
        Comparison::Greater => compare(Comparison::Less, b, a),
        Comparison::GreaterOrEqual => compare(Comparison::LessOrEqual, b, a),
    }
}

pub(crate) fn binary(path: &mut Path, op: Binary, ty: Float, a: Term, b: Term) -> Step<Term> {
    let [left, right] = [a, b].map(|key| key.constant().map(float_of_key));
    if let (Some(left), Some(right)) = (left, right)
        && let Ok(bits) = arith::binary(op, Scalar::Float(ty), ty.bits(left), ty.bits(right))
        // Which NaN comes out depends on whether gcc or the processor computes it.
        && !ty.value(bits).is_nan()
    {
        return Ok(key_of_float(ty.value(bits)).into());
    }
    // Dividing by a power of two is multiplying by its inverse, which is exact.
    if let (Binary::Divide, Some(divisor)) = (op, right)
        && divisor.to_bits().trailing_zeros() >= 52
        && (1e-30..1e30).contains(&divisor.abs())
    {
        return binary(
            path,
            Binary::Multiply,
            ty,
            a,
            key_of_float(divisor.recip()).into(),
        );
    }
    let operation = Function::new(Name::FloatOperation(op, ty), KEYS);
    if matches!(op, Binary::Add | Binary::Multiply) {
        // Of two NaNs the first is kept, with its sign. Finite numbers give none.
        let [is_number, is_finite] =
            [f64::INFINITY, f64::MAX].map(|limit| move |key: Term| key.within(up_to(limit)));
        path.assume(
            (is_number(a) | is_number(b))
                .implies(operation.at(&[a, b]).equals(operation.at(&[b, a]))),
        )?;
        path.assume((is_finite(a) & is_finite(b)).implies(is_number(operation.at(&[a, b]))))?;
    }
    Ok(operation.at(&[a, b]))
}

pub(crate) fn math(function: Library, arguments: &[Term]) -> Term {
    match (function, arguments) {
        (Library::Math1(Math1::Fabs, _), &[key]) => key.below(0).choose(negate(key), key),
        // gcc computes a call on constants itself, and may round the last digit otherwise than the library.
        _ if arguments.iter().all(|key| key.constant().is_some()) => {
            Function::new(Name::Math(function), KEYS).at(&[arguments, arguments].concat())
        }
        _ => Function::new(Name::Math(function), KEYS).at(arguments),
    }
}

pub(crate) fn from_integer(path: &mut Path, value: Term, to: Float) -> Step<Term> {
    if let Some(constant) = value.constant() {
        return Ok(key_of_float(if to == Float::F32 {
            (constant as f32).into()
        } else {
            constant as f64
        })
        .into());
    }
    // Both types hold a small integer exactly.
    let to = if to == Float::F32 && path.entails(value.within((-(1 << 24), 1 << 24)))? {
        Float::F64
    } else {
        to
    };
    let key = Function::new(Name::ToFloat(to), Some(up_to(1e32))).at(&[value]);
    let one = key_of_float(1.0);
    path.assume(
        value.equals(0).implies(key.equals(0))
            & value.at_least(1).implies(key.at_least(one))
            & value.below(0).implies(key.at_most(-1 - one)),
    )?;
    Ok(key)
}

pub(crate) fn narrow(key: Term) -> Term {
    match key.constant().map(float_of_key) {
        Some(value) if !value.is_nan() => key_of_float((value as f32).into()).into(),
        _ => Function::new(Name::Narrow, KEYS).at(&[key]),
    }
}

pub(crate) fn to_integer(path: &mut Path, guard: &mut Guard, key: Term, to: Int) -> Step<Term> {
    if to == Int::Bool {
        return Ok((!key.within((-1, 0))).term());
    }
    let (low, high) = to.range();
    // `long`'s least value less 1 rounds back to it, and is the one limit that is reached.
    let least = key_of_float((low - 1) as f64) + i128::from(to != Int::I64);
    guard(
        path,
        key.within((least, key_of_float((high + 1) as f64) - 1)),
        Trap::Overflow,
    )?;
    if let Some(constant) = key.constant() {
        return Ok((float_of_key(constant) as i128).into());
    }
    let value = Function::new(Name::Truncate, None).at(&[key]);
    path.assume(value.within((low, high))).map(|()| value)
}

/// The integer that `key` was converted from, if that is certain to be no further from 0 than `limit`.
pub(crate) fn integer_within(path: &mut Path, key: Term, limit: i128) -> Step<Option<Term>> {
    match &key.0.shape {
        Shape::Apply(function, arguments) if function.name == Name::ToFloat(Float::F64) => {
            let is_within = path.entails(arguments[0].within((-limit, limit)))?;
            Ok(is_within.then_some(arguments[0]))
        }
        _ => Ok(None),
    }
}

/// Whether `single` is `double` as a `float`, and finite.
pub(crate) fn is_narrowed(path: &mut Path, single: Term, double: Term) -> Step<bool> {
    match &single.0.shape {
        Shape::Apply(function, arguments) if function.name == Name::Narrow => {
            path.entails(arguments[0].equals(double) & double.within(up_to(f32::MAX.into())))
        }
        _ => Ok(false),
    }
}
