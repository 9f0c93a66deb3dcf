//! The spellings of a float that a grammar admits and that nobody thinks of.
//!
//! An exponent stops a program that reads the number by hand. It also lets a number be too small for its
//! type, which then holds a zero that keeps the sign: equal to `0`, and printed as `-0.00`.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::style::pick;
use crate::numeral::{fixed, scientific};
use crate::syntax::BigInt;

/// The powers of ten at which a number vanishes beside 1, loses precision, and becomes zero, first in a
/// `float` and then in a `double`.
const TINY: [usize; 8] = [9, 20, 40, 60, 60, 320, 400, 400];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Ordinary,
    /// Ordinary numbers, with an exponent.
    Exponent,
    /// Mostly zeros, and numbers that a program may read as zero.
    Vanishing,
}

impl Spelling {
    /// What to write in place of so many units, with `least` to `most` decimals. The format may refuse it.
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
            (Self::Vanishing, 1) => Some(tiny(1, random)),
            (Self::Vanishing, 2..6) => Some(tiny(-1, random)),
            (Self::Vanishing, _) => Some(fixed(&BigInt::ZERO, least)),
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
