//! Floating numbers as terms: comparisons are exact, and arithmetic is uninterpreted, with some of its laws.
//!
//! A `float` or a `double` is represented by its [key](key_of_float), an integer that grows with its value.
//!
//! A law matches on the structure of a term, which a cut erases. So where a law gives a simpler result, the
//! uninterpreted operation is also assumed to equal it. The same operation in the other program then still matches,
//! even if the law does not apply there.
//!
//! On a path in exact arithmetic, each operation is that of [`exact`] instead.

pub(crate) mod exact;
mod order;
mod parts;
mod whole;

use proofmark_ir::arith::{self, Trap};
use proofmark_ir::{Argument, Binary, Call, Comparison, Float, Int, Library, Math1, Math2, Scalar};
use proofmark_smt::{Formula, Function, KEYS, Name, Term, TermKind, float_of_key, key_of_float};

use crate::integer::Guard;
use crate::{Path, Step};
pub(crate) use parts::{fraction_and_exponent, fraction_and_whole, scale};
pub(crate) use whole::integer_within;

/// An upper bound on the error of converting to `float`, relative to the greater of the number's magnitude and 1.
pub(crate) const NARROWING_ERROR: f64 = f32::EPSILON as f64;

fn up_to(limit: f64) -> (i128, i128) {
    (key_of_float(-limit), key_of_float(limit))
}

pub(crate) fn negate(key: Term) -> Term {
    Term::from(-1) - key
}

/// The program's own negation of a float.
pub(crate) fn opposite(path: &mut Path, key: Term) -> Step<Term> {
    match path.is_exact {
        true => exact::negate(path, key),
        false => Ok(negate(key)),
    }
}

fn is_number(key: Term) -> Formula {
    key.within(up_to(f64::INFINITY))
}

fn is_finite(key: Term) -> Formula {
    key.within(up_to(f64::MAX))
}

fn constant(value: f64) -> Term {
    key_of_float(value).into()
}

fn apply(name: Name, arguments: &[Term]) -> Term {
    Function::new(name, KEYS).at(arguments)
}

/// How a key was made, as far as its term shows.
#[derive(Clone, Copy)]
enum Source {
    Operation(Binary, Term, Term),
    Integer(Float, Term),
    Narrowed(Term),
    Negated(Term),
    Root(Term),
    /// A whole number next to this one.
    Rounded(Term),
    Choice(Formula, Term, Term),
    Other,
}

fn source(key: Term) -> Source {
    match key.kind() {
        TermKind::Apply(function, arguments) => match (function.name, &arguments[..]) {
            (Name::FloatOperation(op, Float::F64), &[a, b]) => Source::Operation(op, a, b),
            (Name::ToFloat(ty), &[integer]) => Source::Integer(ty, integer),
            (Name::Narrow, &[wide]) => Source::Narrowed(wide),
            (Name::Math(Library::Math1(Math1::Sqrt, Float::F64)), &[of]) => Source::Root(of),
            (
                Name::Math(Library::Math1(
                    Math1::Floor | Math1::Ceil | Math1::Round | Math1::Trunc,
                    _,
                )),
                &[of, ..],
            ) => Source::Rounded(of),
            _ => Source::Other,
        },
        TermKind::Sum(-1, parts) if let [(of, -1)] = parts[..] => Source::Negated(of),
        TermKind::Choice(condition, a, b) => Source::Choice(*condition, *a, *b),
        _ => Source::Other,
    }
}

/// An operation on two `double`s. `None` for a NaN, since gcc and the processor give different ones.
fn compute(op: Binary, a: f64, b: f64) -> Option<f64> {
    let ty = Float::F64;
    let bits = arith::binary(op, Scalar::Float(ty), ty.bits(a), ty.bits(b)).ok()?;
    Some(ty.value(bits)).filter(|value| !value.is_nan())
}

fn holds(op: Comparison, a: Term, b: Term) -> Formula {
    let ordered = is_number(a) & is_number(b);
    let at_most = |a: Term, b: Term| a.at_most(b) | a.equals(0) & b.equals(-1);
    match op {
        Comparison::Equal => ordered & at_most(a, b) & at_most(b, a),
        Comparison::NotEqual => !holds(Comparison::Equal, a, b),
        Comparison::Less => ordered & !at_most(b, a),
        Comparison::LessOrEqual => ordered & at_most(a, b),
        Comparison::Greater => holds(Comparison::Less, b, a),
        Comparison::GreaterOrEqual => holds(Comparison::LessOrEqual, b, a),
    }
}

/// Whether two results of a function under test count as equal: both zeros do, and so do all NaNs. This suits only
/// final results, since code that uses them can tell those values apart.
pub fn same_value(ty: Scalar, a: Term, b: Term) -> Formula {
    let Scalar::Float(_) = ty else {
        return a.equals(b);
    };
    a.equals(b) | a.within((-1, 0)) & b.within((-1, 0)) | !is_number(a) & !is_number(b)
}

fn assume_alike(path: &mut Path, one: Formula, other: Formula) -> Step<()> {
    path.assume(one.implies(other) & other.implies(one))
}

pub(crate) fn compare(path: &mut Path, op: Comparison, a: Term, b: Term) -> Step<Formula> {
    if path.is_exact {
        return exact::compare(path, op, a, b);
    }
    let by_keys = holds(op, a, b);
    if by_keys.constant().is_none() {
        match whole::compare(path, op, a, b)? {
            Some(by_integers) => assume_alike(path, by_keys, by_integers)?,
            None => order::relate(path, a, b)?,
        }
    }
    Ok(by_keys)
}

/// A binary operation. One on `float`s is computed on `double`s and then narrowed. A `double` has more than twice the
/// digits of a `float`, so rounding twice gives the same result.
pub(crate) fn binary(path: &mut Path, op: Binary, ty: Float, a: Term, b: Term) -> Step<Term> {
    if path.is_exact {
        return exact::binary(path, op, a, b);
    }
    let wide = on_doubles(path, op, a, b)?;
    if ty == Float::F64 {
        return Ok(wide);
    }
    if wide == a || wide == b {
        widen(path, wide)?;
    }
    narrow(path, wide)
}

fn on_doubles(path: &mut Path, op: Binary, a: Term, b: Term) -> Step<Term> {
    let [left, right] = [a, b].map(|key| key.constant().map(float_of_key));
    if let Some(value) = left.zip(right).and_then(|(a, b)| compute(op, a, b)) {
        return Ok(constant(value));
    }
    // gcc negates instead where it knows the factor, and the processor keeps the sign of a NaN.
    match (op, left, right) {
        (Binary::Multiply, Some(-1.0), _) => return Ok(negate_loosely(path, b, false.into())),
        (Binary::Multiply | Binary::Divide, _, Some(-1.0)) => {
            return Ok(negate_loosely(path, a, false.into()));
        }
        _ => {}
    }
    let name = Name::FloatOperation(op, Float::F64);
    let result = apply(name, &[a, b]);
    if matches!(op, Binary::Add | Binary::Multiply) {
        // The operation commutes unless both operands are NaNs, since it then keeps the first, with its sign. Finite
        // operands never give a NaN.
        let commutes = result.equals(apply(name, &[b, a]));
        path.assume((is_number(a) | is_number(b)).implies(commutes))?;
        path.assume((is_finite(a) & is_finite(b)).implies(is_number(result)))?;
    }
    let plus_zero = |key: Term| key.equals(-1).choose(0.into(), key);
    let simpler = match (op, left, right) {
        _ if let Some(exact) = whole::binary(path, op, a, b)? => exact,
        (Binary::Multiply, Some(1.0), _) => b,
        (Binary::Multiply, _, Some(1.0)) => a,
        (Binary::Add, ..) if a.constant() == Some(0) => plus_zero(b),
        (Binary::Add, ..) if b.constant() == Some(0) => plus_zero(a),
        (Binary::Add, None, _) if a == b => on_doubles(path, Binary::Multiply, a, constant(2.0))?,
        (Binary::Subtract, None, Some(number)) if !number.is_nan() => {
            on_doubles(path, Binary::Add, a, negate(b))?
        }
        (Binary::Divide, _, Some(divisor)) if is_power_of_two(divisor) => {
            on_doubles(path, Binary::Multiply, a, constant(divisor.recip()))?
        }
        _ => return order::bounded(path, result),
    };
    path.assume(result.equals(simpler)).map(|()| simpler)
}

/// The negation of `key`. A NaN may keep its sign instead, and so may any number where `also` holds.
pub(crate) fn negate_loosely(path: &mut Path, key: Term, also: Formula) -> Term {
    (either(path) & (also | !is_number(key))).choose(key, negate(key))
}

/// `0.0 + key`, where a negative zero may keep its sign.
pub(crate) fn add_zero_loosely(path: &mut Path, key: Term) -> Term {
    (key.equals(-1) & either(path)).choose(0.into(), key)
}

/// A fresh nondeterministic choice.
fn either(path: &mut Path) -> Formula {
    path.arbitrary(Some((0, 1))).variable().equals(1)
}

/// Whether `number` is a power of two, or the negation of one, whose inverse is exact.
fn is_power_of_two(number: f64) -> bool {
    number.to_bits().trailing_zeros() >= 52 && (1e-30..1e30).contains(&number.abs())
}

/// The uninterpreted result of a call of `math.h`. gcc folds a call on constants itself, and turns some powers into a
/// product or a quotient. That may round the last digit differently from the library, so a folded call gets a different
/// term.
fn call(path: &mut Path, function: Library, arguments: &[Term], site: &Call) -> Term {
    let [called, folded] =
        [1, 2].map(|times| apply(Name::Math(function), &arguments.repeat(times)));
    if site.rounds_like_gcc() {
        return called;
    }
    // The condition under which gcc folds the call, given that it knows the arguments that `is_known` accepts.
    let folds = |is_known: fn(&Argument) -> bool| -> Formula {
        match (function, arguments) {
            _ if site.arguments.iter().all(is_known) => true.into(),
            (Library::Math2(Math2::Pow, _), [_, exponent]) if is_known(&site.arguments[1]) => {
                Formula::any([2.0, -1.0].map(|power| exponent.equals(constant(power))))
            }
            _ => false.into(),
        }
    };
    let certainly = folds(|argument| argument.value.is_literal());
    let possibly = folds(|argument| argument.may_be_constant);
    if possibly == certainly {
        return certainly.choose(folded, called);
    }
    let may_differ = possibly & !is_exact_power(function, arguments);
    (certainly | may_differ & either(path)).choose(folded, called)
}

/// Whether it raises a constant whole number to a whole power that a `double` holds exactly, as in `pow(10, i)`.
fn is_exact_power(function: Library, arguments: &[Term]) -> Formula {
    if let (Library::Math2(Math2::Pow, Float::F64), &[base, exponent]) = (function, arguments)
        && let Some(base) = base.constant().map(|key| float_of_key(key).abs())
        && (base >= 2.0 && base.fract() == 0.0)
        && let Source::Integer(_, exponent) = source(exponent)
    {
        return exponent.within((0, whole::DOUBLE.ilog(base as i128).into()));
    }
    false.into()
}

pub(crate) fn math(
    path: &mut Path,
    function: Library,
    arguments: &[Term],
    site: &Call,
) -> Step<Term> {
    if path.is_exact {
        return exact::math(path, function, arguments);
    }
    let result = call(path, function, arguments, site);
    with_laws(path, function, arguments, result)
}

/// Assumes the laws of a call whose result is `result`. Returns a simpler term for the result, if a law gives one.
fn with_laws(path: &mut Path, function: Library, arguments: &[Term], result: Term) -> Step<Term> {
    let simpler = match (function, arguments) {
        (Library::Math1(Math1::Fabs, _), &[key]) => {
            return Ok(key.below(0).choose(negate(key), key));
        }
        // A square root is correctly rounded, whether gcc or the library computes it.
        (Library::Math1(Math1::Sqrt, Float::F64), &[key])
            if let Some(key @ 0..) = key.constant()
                && !float_of_key(key).is_nan() =>
        {
            constant(float_of_key(key).sqrt())
        }
        (Library::Math2(Math2::Pow, Float::F64), &[base, exponent])
            if let Some(exact) = parts::power_of_two(base, exponent) =>
        {
            exact
        }
        _ if let Some(exact) = whole::math(path, function, arguments)? => exact,
        // The square of a `float` is exact as a `double`. That of a `double` depends on whether gcc calls `pow`.
        (Library::Math2(Math2::Pow, Float::F64), &[base, exponent])
            if exponent == constant(2.0) =>
        {
            let square = on_doubles(path, Binary::Multiply, base, base)?;
            let is_single = is_number(base) & apply(Name::Narrow, &[base]).equals(base);
            return path
                .assume(is_single.implies(result.equals(square)))
                .map(|()| result);
        }
        _ => return order::bounded(path, result),
    };
    path.assume(result.equals(simpler)).map(|()| simpler)
}

pub(crate) fn from_integer(path: &mut Path, value: Term, to: Float) -> Step<Term> {
    if path.is_exact {
        return Ok(exact::from_integer(value));
    }
    if let Some(integer) = value.constant() {
        return Ok(constant(rounded(integer, to)));
    }
    // An integer that a `double` holds exactly is rounded only once if it is converted to `float` by way of `double`.
    if to == Float::F32 && path.entails(value.within((-whole::DOUBLE, whole::DOUBLE)))? {
        let wide = from_integer(path, value, Float::F64)?;
        return narrow(path, wide);
    }
    let key = converted(value, to);
    let one = key_of_float(1.0);
    path.assume(
        value.equals(0).implies(key.equals(0))
            & value.at_least(1).implies(key.at_least(one))
            & value.below(0).implies(key.at_most(-1 - one)),
    )?;
    Ok(key)
}

pub(crate) fn converted(value: Term, to: Float) -> Term {
    Function::new(Name::ToFloat(to), Some(up_to(1e32))).at(&[value])
}

fn rounded(integer: i128, to: Float) -> f64 {
    to.value(arith::to_float(integer, to))
}

/// Converts a `float` to `double`, which keeps its key.
pub(crate) fn widen(path: &mut Path, key: Term) -> Step<Term> {
    if key.constant().is_none() && !path.is_exact {
        path.assume(is_number(key).implies(apply(Name::Narrow, &[key]).equals(key)))?;
    }
    Ok(key)
}

pub(crate) fn narrow(path: &mut Path, key: Term) -> Step<Term> {
    if path.is_exact {
        return Ok(key);
    }
    if let Some(value) = key
        .constant()
        .map(float_of_key)
        .filter(|value| !value.is_nan())
    {
        return Ok(constant((value as f32).into()));
    }
    let result = apply(Name::Narrow, &[key]);
    let simpler = match source(key) {
        Source::Narrowed(_) => key,
        _ if whole::fits_float(path, key)? => key,
        Source::Negated(of) => negate(narrow(path, of)?),
        Source::Choice(condition, a, b) if a == negate(b) => {
            let single = narrow(path, b)?;
            condition.choose(negate(single), single)
        }
        _ => {
            path.assume(is_number(key).implies(is_number(result)))?;
            return order::bounded(path, result);
        }
    };
    path.assume(result.equals(simpler)).map(|()| simpler)
}

/// Whether `single` is `double` as a `float`, and finite.
pub(crate) fn is_narrowed(path: &mut Path, single: Term, double: Term) -> Step<bool> {
    match source(single) {
        Source::Narrowed(wide) => {
            path.entails(wide.equals(double) & double.within(up_to(f32::MAX.into())))
        }
        _ => Ok(false),
    }
}

pub(crate) fn to_integer(path: &mut Path, guard: &mut Guard, key: Term, to: Int) -> Step<Term> {
    if path.is_exact {
        return exact::to_integer(path, guard, key, to);
    }
    if to == Int::Bool {
        return Ok((!key.within((-1, 0))).term());
    }
    if let Some(constant) = key.constant() {
        return match arith::convert(
            Scalar::DOUBLE,
            Scalar::Int(to),
            float_of_key(constant).to_bits(),
        ) {
            Ok(bits) => Ok(to.value(bits).into()),
            Err(trap) => guard(path, false.into(), trap).map(|_| 0.into()),
        };
    }
    let (low, high) = to.range();
    // The limits are exclusive, except the lower one for `long`: its least value minus 1 rounds back to that value.
    let least = key_of_float((low - 1) as f64) + i128::from(to != Int::I64);
    let fits = key.within((least, key_of_float((high + 1) as f64) - 1));
    let value = Function::new(Name::Truncate, None).at(&[key]);
    let exact = whole::truncated(path, key, value)?;
    if let Some(exact) = exact {
        path.assume(value.equals(exact))?;
        assume_alike(path, fits, exact.within((low, high)))?;
    }
    let has_value = guard(path, fits, Trap::Overflow)?;
    path.assume(has_value.implies(value.within((low, high))))?;
    Ok(has_value.choose(exact.unwrap_or(value), 0.into()))
}

/// The integer that `key` was converted from, if its term shows a conversion to `double`.
pub(crate) fn converted_from(key: Term) -> Option<Term> {
    match source(key) {
        Source::Integer(Float::F64, integer) => Some(integer),
        _ => None,
    }
}
