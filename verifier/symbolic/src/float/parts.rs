//! Models of `frexp`, `modf` and `ldexp`. They are exact, so gcc and the library agree, and each needs only one
//! uninterpreted function.

use proofmark_ir::{Float, Library, Math1, arith};
use proofmark_smt::{Function, Interval, Name, Term, float_of_key};

use super::{apply, constant, is_power_of_two, with_laws};
use crate::{Path, Step};

/// The exponents that `frexp` gives, from that of the least positive number to that of the greatest.
const EXPONENTS: Interval = Some((-1073, 1024));

fn number(key: Term) -> Option<f64> {
    key.constant()
        .map(float_of_key)
        .filter(|value| !value.is_nan())
}

/// What `frexp` returns, and what it stores.
pub(crate) fn fraction_and_exponent(key: Term) -> [Term; 2] {
    let name = Name::Math(Library::Frexp);
    match number(key).map(arith::frexp) {
        Some((fraction, exponent)) => [constant(fraction), i128::from(exponent).into()],
        None => [
            apply(name, &[key]),
            Function::new(name, EXPONENTS).at(&[key]),
        ],
    }
}

/// What `modf` returns, and what it stores.
pub(crate) fn fraction_and_whole(path: &mut Path, key: Term) -> Step<[Term; 2]> {
    let truncate = Library::Math1(Math1::Trunc, Float::F64);
    let called = apply(Name::Math(truncate), &[key]);
    let whole = with_laws(path, truncate, &[key], called)?;
    Ok([apply(Name::Math(Library::Modf), &[key]), whole])
}

pub(crate) fn scale(key: Term, exponent: Term) -> Term {
    match number(key).zip(exponent.constant()) {
        Some((value, exponent)) => constant(arith::ldexp(value, exponent as i32)),
        None => apply(Name::Math(Library::Ldexp), &[key, exponent]),
    }
}

/// Evaluates `pow` of a constant power of two and a constant integer. gcc and the library agree on every such result
/// but half of the least positive number, which is a rounding tie and so is left out.
pub(super) fn power_of_two(base: Term, exponent: Term) -> Option<Term> {
    let base = number(base).filter(|&base| base > 0.0 && is_power_of_two(base))?;
    let exponent = number(exponent).filter(|exponent| exponent.fract() == 0.0)?;
    let places = (f64::from(arith::frexp(base).1 - 1) * exponent) as i32;
    (places != -1075).then(|| constant(arith::ldexp(1.0, places)))
}
