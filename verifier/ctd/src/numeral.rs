//! How numbers are spelled in an input, for reading and for writing.

use std::ops::RangeInclusive;

use num_traits::{Signed, Zero};

use crate::error::{Stop, quoted, reject};
use crate::lexer::leading;
use crate::syntax::{BigInt, BigRational, Notation};
use crate::value::{decimal, order, power_of_ten};

/// The numbers that one `FLOAT` or `FLOATP` accepts.
pub(crate) struct FloatFormat {
    pub min: BigRational,
    pub max: BigRational,
    pub decimals: Option<RangeInclusive<usize>>,
    pub notation: Notation,
}

/// Describes the start of `input`, for an error message.
pub(crate) fn found(input: &[u8]) -> String {
    match input {
        [] => "the end of the input".into(),
        [b' ', ..] => "a space".into(),
        [b'\n', ..] => "a newline".into(),
        [b'\r', ..] => "a carriage return, as in a file saved on Windows".into(),
        [0xef, 0xbb, 0xbf, ..] => "a byte order mark".into(),
        _ => quoted(
            &input[..leading(input, |byte| !byte.is_ascii_whitespace())
                .len()
                .max(1)],
        ),
    }
}

/// The digits after an optional sign, and their length including the sign.
fn signed_digits<'a>(input: &'a [u8], signs: &[u8]) -> Result<(&'a [u8], usize), Stop> {
    let sign = usize::from(input.first().is_some_and(|byte| signs.contains(byte)));
    match leading(&input[sign..], u8::is_ascii_digit) {
        [] => reject(format!("expected a number, found {}", found(input))),
        [b'0', _, ..] => reject(format!("{} has a leading zero", found(input))),
        digits => Ok((digits, sign + digits.len())),
    }
}

/// The integer that `input` starts with, and its length.
pub(crate) fn read_integer(
    input: &[u8],
    min: &BigInt,
    max: &BigInt,
) -> Result<(BigInt, usize), Stop> {
    let (digits, length) = signed_digits(input, b"-")?;
    if input.starts_with(b"-0") {
        return reject("zero has no sign");
    }
    // Conversion takes quadratic time, so skip it when the number has too many digits to be in
    // range.
    let plausible = digits.len() as u64 <= 1 + min.bits().max(max.bits()) / 3;
    match plausible
        .then(|| BigInt::parse_bytes(&input[..length], 10))
        .flatten()
    {
        Some(number) if (min..=max).contains(&&number) => Ok((number, length)),
        _ => reject(format!(
            "{} is not between {min} and {max}",
            quoted(&input[..length])
        )),
    }
}

impl FloatFormat {
    /// The number that `input` starts with, and its length.
    pub fn read(&self, input: &[u8]) -> Result<(BigRational, usize), Stop> {
        let (whole, mut length) = signed_digits(input, b"-")?;
        let (mut fraction, mut exponent): (&[u8], &[u8]) = (b"", b"");
        if input.get(length) == Some(&b'.') {
            fraction = leading(&input[length + 1..], u8::is_ascii_digit);
            if fraction.is_empty() {
                return reject(format!("{} has no digit after its point", found(input)));
            }
            length += 1 + fraction.len();
        }
        if self.notation != Notation::Fixed && matches!(input.get(length), Some(b'e' | b'E')) {
            let rest = &input[length + 1..];
            exponent = &rest[..signed_digits(rest, b"+-")?.1];
            length += 1 + exponent.len();
        } else if self.notation == Notation::Scientific {
            return reject(format!("{} has no exponent", found(input)));
        }
        let refuse = |why: &str| reject(format!("{} {why}", quoted(&input[..length])));
        if let Some(decimals) = &self.decimals {
            if !exponent.is_empty() && (!matches!(whole, [b'1'..=b'9']) || fraction.is_empty()) {
                return refuse(
                    "needs one digit from 1 to 9 and then a point, since it has an exponent",
                );
            }
            if !decimals.contains(&fraction.len()) {
                return refuse(&format!(
                    "does not have {} to {} decimals",
                    decimals.start(),
                    decimals.end()
                ));
            }
        }
        let size = decimal(whole, fraction, exponent)?;
        let number = match input[0] {
            b'-' if size.is_zero() => return reject("zero has no sign"),
            b'-' => -size,
            _ => size,
        };
        if order(&number, &self.min).is_lt() || order(&number, &self.max).is_gt() {
            return refuse(&format!("is not between {} and {}", self.min, self.max));
        }
        Ok((number, length))
    }

    /// The least and the greatest number in range, in units of 10^-`decimals`.
    pub fn units(&self, decimals: usize) -> (BigInt, BigInt) {
        let scale = power_of_ten(decimals);
        let scaled = |bound: &BigRational| {
            BigRational::new_raw(bound.numer() * &scale, bound.denom().clone())
        };
        (
            scaled(&self.min).ceil().to_integer(),
            scaled(&self.max).floor().to_integer(),
        )
    }
}

/// Formats `units` * 10^-`decimals` in fixed notation: 5 with two decimals is `0.05`.
pub(crate) fn fixed(units: &BigInt, decimals: usize) -> String {
    let digits = units.magnitude().to_string();
    let mut text = "0".repeat((decimals + 1).saturating_sub(digits.len())) + &digits;
    if decimals > 0 {
        text.insert(text.len() - decimals, '.');
    }
    if units.is_negative() {
        text.insert(0, '-');
    }
    text
}

/// Formats `units` * 10^-`decimals` in scientific notation, truncated or padded to between `least`
/// and `most` decimals.
pub(crate) fn scientific(units: &BigInt, decimals: usize, least: usize, most: usize) -> String {
    let digits = units.magnitude().to_string();
    let exponent = digits.len() as isize - 1 - decimals as isize;
    let fraction = digits[1..digits.len().min(most + 1)].trim_end_matches('0');
    let padding = "0".repeat(least.max(1).saturating_sub(fraction.len()));
    let sign = if units.is_negative() { "-" } else { "" };
    format!("{sign}{}.{fraction}{padding}e{exponent}", &digits[..1])
}

/// Simpler replacements for a float that has an exponent: first numbers without an exponent that
/// are equal or near, then shorter numbers with one.
pub(crate) fn plainer_spellings(text: &[u8]) -> Vec<String> {
    const MOST_DECIMALS: usize = 12;
    let text = str::from_utf8(text).unwrap_or_default();
    let (Some((mantissa, exponent)), Ok(number)) =
        (text.split_once(['e', 'E']), text.parse::<f64>())
    else {
        return Vec::new();
    };
    let sign = if mantissa.starts_with('-') { -1 } else { 1 };
    let near = (0..=MOST_DECIMALS).map(|decimals| format!("{number:.decimals$}"));
    let one = (0..=MOST_DECIMALS).map(|decimals| fixed(&(power_of_ten(decimals) * sign), decimals));
    let least = (1..=MOST_DECIMALS).map(|decimals| fixed(&sign.into(), decimals));
    let exponent = exponent.trim_start_matches('+');
    let shorter = [
        format!("{sign}.0e-9"),
        format!("{sign}.0e-60"),
        format!("{sign}.0e{exponent}"),
        format!("{mantissa}e{exponent}"),
    ];
    near.chain(one).chain(least).chain(shorter).collect()
}
