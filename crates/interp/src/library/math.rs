//! `math.h`. Where a result is not exact, Rust calls the same system library as the student's program does.
//! `cbrt` is the exception, since Rust has its own, and is therefore not modelled.

use proofmark_ir::{Float, Math1, Math2};

pub(super) fn unary(function: Math1, ty: Float, value: f64) -> f64 {
    macro_rules! at_precision {
        ($($variant:ident $method:ident),*) => {
            match (function, ty) {
                $((Math1::$variant, Float::F64) => value.$method(),
                (Math1::$variant, Float::F32) => (value as f32).$method().into(),)*
            }
        };
    }
    at_precision!(
        Sqrt sqrt,  Fabs abs, Floor floor, Ceil ceil, Round round, Trunc trunc, Exp exp, Log ln, Log2 log2,
        Log10 log10, Sin sin, Cos cos, Tan tan, Asin asin, Acos acos, Atan atan, Sinh sinh, Cosh cosh, Tanh tanh
    )
}

pub(super) fn binary(function: Math2, ty: Float, left: f64, right: f64) -> f64 {
    use std::ops::Rem;
    macro_rules! at_precision {
        ($($variant:ident $method:ident),*) => {
            match (function, ty) {
                $((Math2::$variant, Float::F64) => left.$method(right),
                (Math2::$variant, Float::F32) => (left as f32).$method(right as f32).into(),)*
            }
        };
    }
    at_precision!(Pow powf, Fmod rem, Atan2 atan2, Hypot hypot, Fmin min, Fmax max)
}
