//! `strtod` and `strtof` on a decimal number without an exponent.
//!
//! If the digits, read as an integer, and the power of ten that they are divided by are both exact as floats, then one
//! division gives the correctly rounded result (Clinger, 1990).

use proofmark_ir::{Binary, Float};
use proofmark_libc::Memory;
use proofmark_libc::numeral::{Cursor, Numeral, is_letter};
use proofmark_smt::{Formula, Term};

use super::LibraryCall;
use crate::{Step, Value, float};

const UNUSUAL: &str = "an unusual floating number in a string";
/// Even a `float` cannot overflow with this many digits.
const MAX_DIGITS: u32 = 30;

impl LibraryCall<'_, '_, '_> {
    pub(super) fn plain_decimal(&mut self, text: Value, ty: Float) -> Step<Numeral<Value, Term>> {
        let (mut cursor, is_negative) = Cursor::after_sign(self, text)?;
        let (mut digits, mut count, mut point) = (Term::from(0), 0, None);
        loop {
            match cursor.take_if(self, |byte| byte.within((48, 57)))? {
                Some(_) if count == MAX_DIGITS => return self.unsupported(UNUSUAL),
                Some(byte) => (digits, count) = (digits * 10.into() + byte - 48.into(), count + 1),
                None if point.is_none()
                    && cursor.take_if(self, |byte| byte.equals(46))?.is_some() =>
                {
                    point = Some(count)
                }
                None => break,
            }
        }
        // These letters may start an infinity or a NaN, or continue with an exponent or in hexadecimal.
        let (next, letters) = (
            cursor.peek(self, 0)?,
            if count == 0 { b"in" } else { b"ex" },
        );
        self.is_usual(
            !Formula::any(letters.iter().map(|&letter| is_letter(next, letter))),
            UNUSUAL,
        )?;
        let mut key = float::from_integer(self.path, digits, ty)?;
        let decimals = point.map_or(0, |point| count - point);
        if decimals > 0 {
            let (precision, most_decimals) = if ty == Float::F32 { (24, 10) } else { (53, 22) };
            self.is_usual(
                digits.at_most(1i128 << precision) & (decimals <= most_decimals).into(),
                UNUSUAL,
            )?;
            let power = float::from_integer(self.path, 10i128.pow(decimals).into(), ty)?;
            key = float::binary(self.path, Binary::Divide, ty, key, power)?;
        }
        if count > 0 && self.decide(is_negative)? {
            key = float::opposite(self.path, key)?;
        }
        Ok(Numeral {
            value: Value::Number(key),
            length: if count > 0 {
                cursor.position as i128
            } else {
                0
            }
            .into(),
            error: None,
        })
    }
}
