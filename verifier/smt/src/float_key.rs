//! The integers that stand for floating numbers in terms.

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
