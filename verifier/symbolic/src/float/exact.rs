//! Floats in exact arithmetic: each is a real number, and no operation rounds.
//!
//! A real is still represented by an integer key, so that states, invariants and outputs need no second kind of number.
//! A run meets finitely many reals. Think of each constant as having its usual key, and of the others as having keys in
//! between, in their order. Equal keys then mean equal numbers, and zero has only the key 0. The solver learns which real
//! a key stands for from the names of the operations, and from [`Name::Below`].
//!
//! An operation that has no finite result, such as a division by zero, gives an arbitrary key. That covers whichever
//! infinity or NaN the program gets, and proves nothing about a run that uses it.

use num_traits::{Signed, ToPrimitive, Zero};
use proofmark_ctd::syntax::BigRational;
use proofmark_ir::arith::Trap;
use proofmark_ir::{Binary, Comparison, Float, Int, Library, Math1, Math2};
use proofmark_smt::{
    Formula, Function, KEYS, Name, Term, key_of_float, key_of_real, real_of_float, real_of_key,
};

use super::{assume_alike, constant, converted, converted_from, is_finite, is_number, up_to};
use crate::integer::Guard;
use crate::{Path, Step};

/// An integer is converted only if it is no further from 0 than this, so that its key is in range.
const MAX_WHOLE: i128 = 10i128.pow(30);
/// What an operation costs, in units of a budget.
const COST: u64 = 10;
/// The greatest exponent that is multiplied out.
const MAX_EXPONENT: i128 = 8;

/// The key of a constant in the program.
pub(crate) fn written(value: f64, ty: Float) -> Term {
    let nearest = real_of_float(value, ty).and_then(|real| real.to_f64());
    key_of_float(nearest.unwrap_or(value)).into()
}

fn real(key: Term) -> Option<BigRational> {
    real_of_key(key.constant()?)
}

fn finite(name: Name, arguments: &[Term]) -> Term {
    Function::new(name, Some(up_to(f64::MAX))).at(arguments)
}

fn anything(path: &mut Path) -> Term {
    path.arbitrary(KEYS).variable()
}

/// The integer that `key` stands for, if its term shows one.
fn whole(key: Term) -> Option<Term> {
    let integer = real(key).filter(BigRational::is_integer);
    let integer = integer.and_then(|it| it.to_i128().filter(|it| it.abs() <= MAX_WHOLE));
    integer.map(Term::from).or_else(|| converted_from(key))
}

pub(crate) fn from_integer(value: Term) -> Term {
    let real = value
        .constant()
        .map(|it| BigRational::from_integer(it.into()));
    (real.as_ref().and_then(key_of_real)).map_or_else(|| converted(value, Float::F64), Term::from)
}

pub(crate) fn compare(path: &mut Path, op: Comparison, a: Term, b: Term) -> Step<Formula> {
    let at_most = |path: &mut Path, a: Term, b: Term| -> Step<Formula> {
        let rounded = |key, round: fn(&BigRational) -> BigRational| {
            let rounded = round(&real(key)?).to_i128()?;
            (rounded.abs() <= MAX_WHOLE).then(|| Term::from(rounded))
        };
        match (whole(a), whole(b)) {
            (Some(a), Some(b)) => return Ok(a.at_most(b)),
            (Some(a), None) if let Some(b) = rounded(b, BigRational::floor) => {
                return Ok(a.at_most(b));
            }
            (None, Some(b)) if let Some(a) = rounded(a, BigRational::ceil) => {
                return Ok(a.at_most(b));
            }
            _ => {}
        }
        let by_keys = a.at_most(b);
        if by_keys.constant().is_none() {
            assume_alike(path, by_keys, is_at_most(a, b))?;
        }
        Ok(by_keys)
    };
    path.spend(COST)?;
    let (is_at_most, is_at_least) = (at_most(path, a, b)?, at_most(path, b, a)?);
    let are_ordered = is_number(a) & is_number(b);
    Ok(match op {
        Comparison::Equal => are_ordered & is_at_most & is_at_least,
        Comparison::NotEqual => !(are_ordered & is_at_most & is_at_least),
        Comparison::Less => are_ordered & !is_at_least,
        Comparison::LessOrEqual => are_ordered & is_at_most,
        Comparison::Greater => are_ordered & !is_at_most,
        Comparison::GreaterOrEqual => are_ordered & is_at_least,
    })
}

/// The order of two reals, in the form that the solver for reals reads.
fn is_at_most(a: Term, b: Term) -> Formula {
    Function::new(Name::Below, Some((0, 1)))
        .at(&[b, a])
        .equals(0)
}

/// Assumes that a number of the input lies between its bounds.
pub(crate) fn assume_within(path: &mut Path, key: Term, bounds: [f64; 2]) -> Step<()> {
    let [low, high] = bounds.map(|bound| written(bound, Float::F64));
    for (a, b, bound) in [(low, key, low), (key, high, high)] {
        if real(bound).is_some() {
            path.assume(a.at_most(b) & is_at_most(a, b))?;
        }
    }
    path.assume(is_finite(key))
}

fn holds(path: &mut Path, key: Term, op: Comparison, bound: f64) -> Step<bool> {
    let formula = compare(path, op, key, constant(bound))?;
    path.decide(formula)
}

pub(crate) fn binary(path: &mut Path, op: Binary, a: Term, b: Term) -> Step<Term> {
    if !(path.decide(is_finite(a))? && path.decide(is_finite(b))?)
        || op == Binary::Divide && holds(path, b, Comparison::Equal, 0.0)?
    {
        return Ok(anything(path));
    }
    path.spend(COST).map(|()| of_finite(op, a, b))
}

/// An operation that has a result, in a form that equal computations are likely to share.
fn of_finite(op: Binary, a: Term, b: Term) -> Term {
    let folded = real(a).zip(real(b)).and_then(|(a, b)| match op {
        Binary::Add => key_of_real(&(a + b)),
        Binary::Subtract => key_of_real(&(a - b)),
        Binary::Multiply => key_of_real(&(a * b)),
        _ => (!b.is_zero()).then(|| key_of_real(&(a / b)))?,
    });
    let integer = whole(a).zip(whole(b)).and_then(|(a, b)| match op {
        Binary::Add => Some(a + b),
        Binary::Subtract => Some(a - b),
        Binary::Multiply => Some(a * b),
        _ => None,
    });
    let fits = |integer: &Term| integer.within((-MAX_WHOLE, MAX_WHOLE)) == true.into();
    let (zero, one) = (constant(0.0), constant(1.0));
    match op {
        _ if let Some(key) = folded => key.into(),
        _ if let Some(integer) = integer.filter(fits) => from_integer(integer),
        Binary::Add | Binary::Subtract if b == zero => a,
        Binary::Multiply | Binary::Divide if b == one => a,
        Binary::Add if a == zero => b,
        Binary::Multiply if a == one => b,
        Binary::Divide
            if let Some(divisor) = real(b).filter(|it| !it.is_zero())
                && let Some(inverse) = key_of_real(&divisor.recip()) =>
        {
            of_finite(Binary::Multiply, a, inverse.into())
        }
        Binary::Add | Binary::Multiply => finite(Name::Exact(op), &[a.min(b), a.max(b)]),
        _ => finite(Name::Exact(op), &[a, b]),
    }
}

pub(crate) fn negate(path: &mut Path, key: Term) -> Step<Term> {
    match key.constant() {
        Some(0) => Ok(key),
        Some(_) => Ok(super::negate(key)),
        None => binary(path, Binary::Multiply, key, constant(-1.0)),
    }
}

/// The greatest integer that is at most the finite number `key`. `None` if it is too large to be converted back.
fn floor(path: &mut Path, key: Term) -> Step<Option<Term>> {
    if let Some(integer) = whole(key) {
        return Ok(Some(integer));
    }
    let limit = (MAX_WHOLE / 2) as f64;
    if !(holds(path, key, Comparison::Less, limit)?
        && holds(path, key, Comparison::Greater, -limit)?)
    {
        return Ok(None);
    }
    if let Some(integer) = real(key).and_then(|it| it.floor().to_i128()) {
        return Ok(Some(integer.into()));
    }
    let integer = Function::new(Name::Floor, Some((-MAX_WHOLE, MAX_WHOLE))).at(&[key]);
    let [below, above] = [integer, integer + 1.into()].map(from_integer);
    path.assume(is_at_most(below, key) & !is_at_most(above, key))?;
    Ok(Some(integer))
}

/// Rounds a finite number to an integer, as `function` does.
fn rounded(path: &mut Path, function: Math1, key: Term) -> Step<Option<Term>> {
    let is_mirrored = match function {
        _ if let Some(integer) = whole(key) => return Ok(Some(integer)),
        Math1::Floor | Math1::Ceil => function == Math1::Ceil,
        _ => holds(path, key, Comparison::Less, 0.0)?,
    };
    let mut key = if is_mirrored { negate(path, key)? } else { key };
    if function == Math1::Round {
        key = of_finite(Binary::Add, key, constant(0.5));
    }
    Ok(floor(path, key)?.map(|integer| if is_mirrored { -integer } else { integer }))
}

pub(crate) fn to_integer(path: &mut Path, guard: &mut Guard, key: Term, to: Int) -> Step<Term> {
    if to == Int::Bool {
        return Ok(compare(path, Comparison::NotEqual, key, constant(0.0))?.term());
    }
    let integer = match path.decide(is_finite(key))? {
        true => rounded(path, Math1::Trunc, key)?,
        false => None,
    };
    let fits = integer.map_or(false.into(), |integer| integer.within(to.range()));
    Ok(guard(path, fits, Trap::Overflow)?.choose(integer.unwrap_or(0.into()), 0.into()))
}

pub(crate) fn math(path: &mut Path, function: Library, arguments: &[Term]) -> Step<Term> {
    let mut result = None;
    if path.decide(Formula::all(arguments.iter().copied().map(is_finite)))? {
        result = match (function, arguments) {
            (Library::Math1(function, _), &[key]) => of_one(path, function, key)?,
            (Library::Math2(function, _), &[a, b]) => of_two(path, function, a, b)?,
            _ => None,
        };
    }
    Ok(result.unwrap_or_else(|| anything(path)))
}

/// `None` outside the function's domain.
fn of_one(path: &mut Path, function: Math1, key: Term) -> Step<Option<Term>> {
    use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let is_defined = match function {
        Math1::Fabs if holds(path, key, Less, 0.0)? => return negate(path, key).map(Some),
        Math1::Fabs => return Ok(Some(key)),
        Math1::Floor | Math1::Ceil | Math1::Round | Math1::Trunc => {
            return Ok(rounded(path, function, key)?.map(from_integer));
        }
        Math1::Sqrt if holds(path, key, Less, 0.0)? => false,
        Math1::Sqrt => return Ok(Some(finite(Name::ExactRoot, &[key]))),
        Math1::Log | Math1::Log2 | Math1::Log10 => holds(path, key, Greater, 0.0)?,
        Math1::Log1p => holds(path, key, Greater, -1.0)?,
        Math1::Asin | Math1::Acos => {
            holds(path, key, GreaterOrEqual, -1.0)? && holds(path, key, LessOrEqual, 1.0)?
        }
        Math1::Exp | Math1::Exp2 | Math1::Expm1 | Math1::Sinh | Math1::Cosh | Math1::Tanh => true,
        Math1::Sin | Math1::Cos | Math1::Tan | Math1::Atan => true,
    };
    Ok(is_defined.then(|| finite(Name::Math(Library::Math1(function, Float::F64)), &[key])))
}

fn of_two(path: &mut Path, function: Math2, a: Term, b: Term) -> Step<Option<Term>> {
    let times = |a, b| of_finite(Binary::Multiply, a, b);
    let is_defined = match function {
        Math2::Pow if b == constant(0.5) => return of_one(path, Math1::Sqrt, a),
        Math2::Pow
            if let Some(exponent) = real(b).filter(BigRational::is_integer)
                && let Some(count @ ..=MAX_EXPONENT) = exponent.abs().to_i128() =>
        {
            let power = (0..count).fold(constant(1.0), |power, _| times(power, a));
            return match exponent.is_negative() {
                true => binary(path, Binary::Divide, constant(1.0), power).map(Some),
                false => Ok(Some(power)),
            };
        }
        Math2::Pow => {
            let is_natural = whole(b).map_or(false.into(), |b| b.at_least(0));
            path.decide(is_natural)? || holds(path, a, Comparison::Greater, 0.0)?
        }
        Math2::Hypot => {
            let square = of_finite(Binary::Add, times(a, a), times(b, b));
            return Ok(Some(finite(Name::ExactRoot, &[square])));
        }
        Math2::Fmin | Math2::Fmax => {
            let is_less = compare(path, Comparison::Less, a, b)?;
            let takes_first = path.decide(is_less)? == (function == Math2::Fmin);
            return Ok(Some(if takes_first { a } else { b }));
        }
        Math2::Fmod => holds(path, b, Comparison::NotEqual, 0.0)?,
        // On the negative axis, the sign of a zero decides between two distant results.
        Math2::Atan2 => {
            holds(path, a, Comparison::NotEqual, 0.0)? || holds(path, b, Comparison::Greater, 0.0)?
        }
    };
    Ok(is_defined.then(|| finite(Name::Math(Library::Math2(function, Float::F64)), &[a, b])))
}
