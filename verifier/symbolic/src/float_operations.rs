//! The operations on floats that another machine may use on a [`Path`]. Each number is a key.

use proofmark_ir::{Binary, Comparison, Float, Scalar};
use proofmark_smt::{Formula, Term};

use crate::{Path, Step, float};

/// `None` for a subtraction from zero, which gcc may turn into a negation.
pub fn binary(path: &mut Path, op: Binary, ty: Float, a: Term, b: Term) -> Step<Option<Term>> {
    let may_negate = op == Binary::Subtract && a.constant() == Some(0);
    let result = (!may_negate).then(|| float::binary(path, op, ty, a, b));
    result.transpose()
}

pub fn compare(path: &mut Path, op: Comparison, a: Term, b: Term) -> Step<Formula> {
    float::compare(path, op, a, b)
}

/// Converts an integer, a `float` or a `double`.
pub fn convert(path: &mut Path, from: Scalar, to: Float, number: Term) -> Step<Term> {
    match (from, to) {
        (Scalar::Int(_), _) => float::from_integer(path, number, to),
        (_, Float::F32) => float::narrow(path, number),
        (Scalar::Float(Float::F32), _) => float::widen(path, number),
        _ => Ok(number),
    }
}
