//! Spellings of a float that a grammar allows but that programmers tend to overlook.
//!
//! An exponent breaks a program that parses the number by hand. It also lets a number underflow to
//! a signed zero, which is equal to `0` but is printed as `-0.00`.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::choices::{Spelling, pick};
use crate::numeral::{fixed, scientific};
use crate::syntax::BigInt;

/// Negative powers of ten at which a number is absorbed when added to 1, loses precision, or
/// underflows to zero, in a `float` and in a `double`.
const TINY: [usize; 8] = [9, 20, 40, 60, 60, 320, 400, 400];

impl Spelling {
    /// An unusual replacement for the number `units` * 10^-`precision`, with `least` to `most`
    /// decimals. The caller must check that the format accepts it.
    pub fn unusual(
        self,
        (units, precision): (&BigInt, usize),
        (least, most): (usize, usize),
        random: &mut ChaCha8Rng,
    ) -> Option<String> {
        let tiny = |sign: i8, random: &mut ChaCha8Rng| {
            scientific(&sign.into(), *pick(random, &TINY), least, most)
        };
        if self == Self::Ordinary {
            return None;
        }
        match (self, random.random_range(0..10)) {
            (_, 0) => None,
            (Self::Underflowing, 1) => Some(tiny(1, random)),
            (Self::Underflowing, 2..6) => Some(tiny(-1, random)),
            (Self::Underflowing, _) => Some(fixed(&BigInt::ZERO, least)),
            (_, 1) if precision > 0 => Some(format!("{units}e-{precision}")),
            (_, form) => {
                let text = scientific(units, precision, least, most);
                Some(match form {
                    2 | 3 => text.replace('e', "E"),
                    4 | 5 if !text.contains("e-") => text.replace('e', "e+"),
                    _ => text,
                })
            }
        }
    }
}
