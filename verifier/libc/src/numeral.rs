//! The functions of `stdlib.h` that read a number from a string. The value of an integer is the sum of
//! its digits times powers of the base, so the prover needs a path for each length and none for a digit.

use proofmark_ir::errno::ERANGE;
use proofmark_ir::{Float, Int, Number, Scalar};

use crate::memory::{Condition, Memory, Step};
use crate::stdlib::Runtime;
use crate::string::count;

/// This magnitude is out of range for every type.
const GREATEST: i128 = 1 << 64;
/// Once the digits so far could spell a greater number, the magnitude saturates at [`GREATEST`].
const UNLIMITED: i128 = 1 << 100;

/// A number that was read from a string.
pub struct Numeral<V, N> {
    pub value: V,
    /// How many bytes it takes, with the white space before it. It is 0 if there is no number.
    pub length: N,
    /// What `errno` becomes, if it changes.
    pub error: Option<i32>,
}

/// A position in a string.
pub struct Cursor<M: Memory> {
    text: M::Value,
    pub position: usize,
}

/// Whether a byte is this lower-case letter, in either case.
pub fn is_letter<N: Number>(byte: N, letter: u8) -> N::Condition {
    byte.equals(i128::from(letter)) | byte.equals(i128::from(letter.to_ascii_uppercase()))
}

fn is_digit<N: Number>(byte: N, base: i128) -> N::Condition {
    let decimal = byte.within((48, 47 + base.min(10)));
    match base {
        ..=10 => decimal,
        _ => decimal | byte.within((65, 54 + base)) | byte.within((97, 86 + base)),
    }
}

fn digit_value<N: Number>(byte: N, base: i128) -> N {
    let letter = || N::choose(byte.at_most(90), byte - 55.into(), byte - 87.into());
    match base {
        ..=10 => byte - 48.into(),
        _ => N::choose(byte.at_most(57), byte - 48.into(), letter()),
    }
}

impl<M: Memory> Cursor<M> {
    /// Skips white space and a sign. Also returns whether the sign was a minus.
    pub fn after_sign(m: &mut M, text: M::Value) -> Step<M, (Self, Condition<M>)> {
        let mut cursor = Self { text, position: 0 };
        let is_space = |byte: M::Number| byte.equals(32) | byte.within((9, 13));
        while cursor.take_if(m, is_space)?.is_some() {}
        let sign = cursor.take_if(m, |byte| byte.equals(43) | byte.equals(45))?;
        Ok((cursor, sign.map_or(false.into(), |sign| sign.equals(45))))
    }

    /// The byte this far after the position.
    pub fn peek(&self, m: &mut M, ahead: usize) -> Step<M, M::Number> {
        m.byte(self.text, count::<M>(self.position + ahead))
    }

    fn sees(
        &self,
        m: &mut M,
        ahead: usize,
        wanted: impl Fn(M::Number) -> Condition<M>,
    ) -> Step<M, bool> {
        let byte = self.peek(m, ahead)?;
        m.decide(wanted(byte))
    }

    pub fn take_if(
        &mut self,
        m: &mut M,
        wanted: impl Fn(M::Number) -> Condition<M>,
    ) -> Step<M, Option<M::Number>> {
        let byte = self.peek(m, 0)?;
        let is_wanted = m.decide(wanted(byte))?;
        self.position += usize::from(is_wanted);
        Ok(is_wanted.then_some(byte))
    }

    /// Skips the `0x` of a hexadecimal number, and returns the base that applies.
    fn prefix(&mut self, m: &mut M, base: i128) -> Step<M, i128> {
        if !matches!(base, 0 | 2 | 16) || !self.sees(m, 0, |byte| byte.equals(48))? {
            return Ok(if base == 0 { 10 } else { base });
        }
        if base != 16 && self.sees(m, 1, |byte| is_letter(byte, b'b'))? {
            return m.unsupported("the prefix `0b`, which only some versions of glibc accept");
        }
        if base != 2
            && self.sees(m, 1, |byte| is_letter(byte, b'x'))?
            && self.sees(m, 2, |byte| is_digit(byte, 16))?
        {
            self.position += 2;
            return Ok(16);
        }
        Ok(if base == 0 { 8 } else { base })
    }
}

/// Reads a number of the 64-bit type `int`.
fn integer<M: Memory>(
    m: &mut M,
    text: M::Value,
    base: M::Number,
    int: Int,
) -> Step<M, Numeral<M::Number, M::Number>> {
    let is_valid = base.equals(0) | base.within((2, 36));
    if !m.is_usual(is_valid, "an invalid base")? {
        return m.unsupported("an invalid base");
    }
    let base = m.enumerate(base)?.into();
    if base == 10
        && int.is_signed()
        && let Some([value, length]) = m.summarize_decimal(text)?
    {
        return Ok(Numeral {
            value,
            length,
            error: None,
        });
    }
    let (mut cursor, is_negative) = Cursor::after_sign(m, text)?;
    let base = cursor.prefix(m, base)?;
    let (mut magnitude, mut bound, mut length) = (M::Number::from(0), 1i128, 0);
    while let Some(byte) = cursor.take_if(m, |byte| is_digit(byte, base))? {
        magnitude = magnitude.times(base.into()) + digit_value(byte, base);
        (bound, length) = (bound.saturating_mul(base), cursor.position);
        if bound > UNLIMITED {
            let Some(known) = magnitude.constant() else {
                return m.unsupported("a very long number in a string");
            };
            magnitude = known.min(GREATEST).into();
        }
    }
    let exact = M::Number::choose(is_negative, -magnitude, magnitude);
    let (least, greatest) = int.range();
    let fits = if int.is_signed() { exact } else { magnitude }.within((least, greatest));
    let (value, error) = if bound <= greatest || m.decide(fits)? {
        (
            if int.is_signed() {
                exact
            } else {
                m.wrap(exact, int)?
            },
            None,
        )
    } else {
        let is_least = is_negative & int.is_signed().into();
        (
            M::Number::choose(is_least, least.into(), greatest.into()),
            Some(ERANGE),
        )
    };
    Ok(Numeral {
        value,
        length: count::<M>(length),
        error,
    })
}

/// Stores where a numeral ends, unless `end` is null, and its error. Returns its value.
fn report<M: Memory>(
    m: &mut M,
    numeral: Numeral<impl Into<M::Value>, M::Number>,
    text: M::Value,
    end: M::Value,
) -> Step<M> {
    if !M::is_null(end) {
        m.store(end, Scalar::Pointer, M::offset(text, numeral.length))?;
    }
    if let Some(error) = numeral.error {
        m.set_errno(error)?;
    }
    Ok(numeral.value.into())
}

pub(crate) fn atoi<M: Memory>(m: &mut M, text: M::Value) -> Step<M> {
    let long = integer(m, text, 10.into(), Int::I64)?.value;
    Ok(m.wrap(long, Int::I32)?.into())
}

pub(crate) fn atol<M: Memory>(m: &mut M, text: M::Value) -> Step<M> {
    Ok(integer(m, text, 10.into(), Int::I64)?.value.into())
}

pub(crate) fn atof<M: Runtime>(m: &mut M, text: M::Value) -> Step<M> {
    Ok(m.parse_float(text, Float::F64)?.value)
}

pub(crate) fn strtol<M: Memory>(
    m: &mut M,
    text: M::Value,
    end: M::Value,
    base: M::Number,
) -> Step<M> {
    let numeral = integer(m, text, base, Int::I64)?;
    report(m, numeral, text, end)
}

pub(crate) fn strtoul<M: Memory>(
    m: &mut M,
    text: M::Value,
    end: M::Value,
    base: M::Number,
) -> Step<M> {
    let numeral = integer(m, text, base, Int::U64)?;
    report(m, numeral, text, end)
}

pub(crate) fn strtod<M: Runtime>(m: &mut M, text: M::Value, end: M::Value) -> Step<M> {
    let numeral = m.parse_float(text, Float::F64)?;
    report(m, numeral, text, end)
}

pub(crate) fn strtof<M: Runtime>(m: &mut M, text: M::Value, end: M::Value) -> Step<M> {
    let numeral = m.parse_float(text, Float::F32)?;
    report(m, numeral, text, end)
}
