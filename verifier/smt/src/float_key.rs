//! The integers that stand for floating numbers in terms.

use num_rational::BigRational;
use num_traits::ToPrimitive;
use proofmark_ir::Float;

use crate::Interval;

/// The range of all keys.
pub const KEYS: Interval = Some((i64::MIN as i128, i64::MAX as i128));

/// A number's *key*: an integer that encodes its value as a `double`, and grows with that value. Zero has key 0 and
/// negative zero -1, and NaNs lie beyond the infinities. Equal keys mean equal bits.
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

/// A constant with up to this many digits is taken as written.
const WRITTEN_DIGITS: [usize; 2] = [6, 15];
/// The greatest denominator of a fraction that gcc is taken to have folded, as in `5.0 / 9`.
const MAX_DENOMINATOR: u32 = 360;

/// The real number that a constant of type `ty` stands for in exact arithmetic, if it is finite. That is the simplest
/// one which rounds to it: a whole number, a short decimal, or a small fraction.
pub fn real_of_float(value: f64, ty: Float) -> Option<BigRational> {
    let exactly = BigRational::from_float(value)?;
    if exactly.is_integer() {
        return Some(exactly);
    }
    let shortest = match ty {
        Float::F32 => format!("{:e}", value as f32),
        Float::F64 => format!("{value:e}"),
    };
    let (mantissa, exponent) = shortest.split_once('e')?;
    let digits = mantissa.replace('.', "");
    let count = digits.trim_start_matches('-').len();
    if count > WRITTEN_DIGITS[usize::from(ty == Float::F64)] {
        for denominator in (3..=MAX_DENOMINATOR).map(f64::from) {
            let numerator = (value * denominator).round();
            if numerator.abs() < 1e4 && ty.value(ty.bits(numerator / denominator)) == value {
                let [a, b] = [numerator, denominator].map(BigRational::from_float);
                return Some(a? / b?);
            }
        }
    }
    let ten = BigRational::from_integer(10.into());
    let power = exponent.parse::<i32>().ok()? + 1 - count as i32;
    Some(BigRational::from_integer(digits.parse().ok()?) * ten.pow(power))
}

/// The real number of a constant key. Zero has only the key 0.
pub fn real_of_key(key: i128) -> Option<BigRational> {
    let is_key = key != -1 && i64::try_from(key).is_ok();
    is_key.then(|| real_of_float(float_of_key(key), Float::F64))?
}

/// The constant key of a real number, if it has one.
pub fn key_of_real(real: &BigRational) -> Option<i128> {
    Some(key_of_float(real.to_f64()?)).filter(|&key| real_of_key(key).as_ref() == Some(real))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_stands_for_the_simplest_number_that_rounds_to_it() {
        let real = |value, ty| real_of_float(value, ty).unwrap().to_string();
        assert_eq!(real(0.1, Float::F64), "1/10");
        assert_eq!(real(0.1f32.into(), Float::F32), "1/10");
        assert_eq!(real(-5.0 / 9.0, Float::F64), "-5/9");
        assert_eq!(real((1.0f32 / 3.0).into(), Float::F32), "1/3");
        assert_eq!(real(0.3333, Float::F64), "3333/10000");
        assert_eq!(real(2f64.powi(60), Float::F64), (1u64 << 60).to_string());
        assert_eq!(real_of_float(f64::INFINITY, Float::F64), None);
    }
}
