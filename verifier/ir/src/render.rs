//! The bytes that one conversion of `printf` prints, as glibc prints them.

use std::iter::repeat_n;

use crate::format::Spec;
use crate::magnitude::Magnitude;
use crate::{Extended, Int};

/// The most digits of a 64-bit integer, which it has in octal.
const MAX_DIGITS: usize = 22;

impl Spec {
    /// The widest field and the greatest precision that are modelled.
    pub const LIMIT: usize = 10_000;

    #[inline]
    pub fn is_within_limit(&self) -> bool {
        self.width.max(self.precision.unwrap_or(0)) <= Self::LIMIT
    }

    /// Appends `bytes` to `out`, padded to the field's width.
    pub fn text(&self, bytes: &[u8], out: &mut Vec<u8>) {
        self.pad("", 0, bytes, false, out);
    }

    #[inline]
    pub fn integer(&self, ty: Int, letter: u8, bits: u64, out: &mut Vec<u8>) {
        let value = ty.value(ty.wrap(bits));
        let is_plain = self.width == 0 && self.precision.is_none() && self.sign.is_none();
        if !(is_plain && letter == b'd' && value > 0) {
            return self.decorated(value, letter, out);
        }
        for &digit in digits(value as u64, b"0123456789", &mut [0; MAX_DIGITS]) {
            out.push(digit);
        }
    }

    fn decorated(&self, value: i128, letter: u8, out: &mut Vec<u8>) {
        let (magnitude, mut buffer) = (value.unsigned_abs() as u64, [0; MAX_DIGITS]);
        let digits = match letter {
            b'o' => digits(magnitude, b"01234567", &mut buffer),
            b'x' => digits(magnitude, b"0123456789abcdef", &mut buffer),
            b'X' => digits(magnitude, b"0123456789ABCDEF", &mut buffer),
            _ => digits(magnitude, b"0123456789", &mut buffer),
        };
        let leading = self.precision.unwrap_or(1).saturating_sub(digits.len());
        let prefix = match letter {
            b'd' => self.sign_of(value < 0),
            b'o' if self.alternate && leading == 0 => "0",
            b'x' if self.alternate && value != 0 => "0x",
            b'X' if self.alternate && value != 0 => "0X",
            _ => "",
        };
        let zeros = self.zeros && self.precision.is_none();
        self.pad(prefix, leading, digits, zeros, out);
    }

    pub fn floating(&self, letter: u8, value: f64, out: &mut Vec<u8>) {
        let negative = value.is_sign_negative();
        if letter.eq_ignore_ascii_case(&b'a') && value.is_finite() {
            let (prefix, start) = (format!("{}0x", self.sign_of(negative)), out.len());
            let digits = self.hexadecimal(value.abs());
            self.pad(&prefix, 0, digits.as_bytes(), self.zeros, out);
            if letter == b'A' {
                out[start..].make_ascii_uppercase();
            }
            return;
        }
        let magnitude = value.is_finite().then_some(value.abs());
        self.real(letter, negative, magnitude, value.is_nan(), out);
    }

    pub fn extended(&self, letter: u8, value: Extended, out: &mut Vec<u8>) {
        let magnitude = value.is_finite().then_some(value.abs());
        self.real(letter, value.is_negative(), magnitude, value.is_nan(), out);
    }

    /// Formats `%f`, `%e` or `%g`. `magnitude` is `None` for an infinity or a NaN.
    fn real(
        &self,
        letter: u8,
        negative: bool,
        magnitude: Option<impl Magnitude>,
        is_nan: bool,
        out: &mut Vec<u8>,
    ) {
        let precision = self.precision.unwrap_or(6);
        let mut digits = match (letter.to_ascii_lowercase(), magnitude) {
            (_, None) if is_nan => "nan".to_owned(),
            (_, None) => "inf".to_owned(),
            (b'f', Some(magnitude)) => self.pointed(magnitude.fixed(precision)),
            (b'e', Some(magnitude)) => {
                let (mantissa, exponent) = magnitude.scientific(precision);
                format!("{}e{exponent:+03}", self.pointed(mantissa))
            }
            (_, Some(magnitude)) => self.shortest(magnitude, precision.max(1)),
        };
        if letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        let zeros = self.zeros && magnitude.is_some();
        self.pad(self.sign_of(negative), 0, digits.as_bytes(), zeros, out);
    }

    /// The text of `%a` after its prefix. Ties round to even, and rounding may make the first digit
    /// 2.
    fn hexadecimal(&self, magnitude: f64) -> String {
        let (biased, fraction) = (
            magnitude.to_bits() >> 52,
            magnitude.to_bits() & ((1 << 52) - 1),
        );
        let exponent = if magnitude == 0.0 {
            0
        } else {
            biased.max(1) as i64 - 1023
        };
        let places = self
            .precision
            .unwrap_or(13usize.saturating_sub(fraction.trailing_zeros() as usize / 4));
        let (whole, unit) = (
            fraction | biased.min(1) << 52,
            1u64 << (4 * (13 - places.min(13))),
        );
        let rounded = whole / unit + u64::from(2 * (whole % unit) + whole / unit % 2 > unit);
        let digits = format!("{rounded:0width$x}", width = places.min(13) + 1);
        let mantissa = if places == 0 {
            self.pointed(digits)
        } else {
            format!("{}.{:0<places$}", &digits[..1], &digits[1..])
        };
        format!("{mantissa}p{exponent:+}")
    }

    /// The text of `%g`. The `#` flag is not modelled for it.
    fn shortest(&self, magnitude: impl Magnitude, significant: usize) -> String {
        let trimmed = |digits: String| match digits.contains('.') {
            true => digits
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned(),
            false => digits,
        };
        match magnitude.scientific(significant - 1) {
            (_, exponent) if (-4..significant as i32).contains(&exponent) => {
                trimmed(magnitude.fixed((significant as i32 - 1 - exponent) as usize))
            }
            (mantissa, exponent) => format!("{}e{exponent:+03}", trimmed(mantissa)),
        }
    }

    fn pointed(&self, digits: String) -> String {
        if self.alternate && !digits.contains('.') {
            digits + "."
        } else {
            digits
        }
    }

    fn sign_of(&self, negative: bool) -> &'static str {
        match (negative, self.sign) {
            (true, _) => "-",
            (false, Some(b'+')) => "+",
            (false, Some(_)) => " ",
            (false, None) => "",
        }
    }

    /// Writes `prefix`, `leading` zeros and `rest`, padded to the width. With `zeros`, the padding
    /// is further zeros.
    fn pad(&self, prefix: &str, leading: usize, rest: &[u8], zeros: bool, out: &mut Vec<u8>) {
        let missing = self
            .width
            .saturating_sub(prefix.len() + leading + rest.len());
        let (before, between, after) = match (self.left, zeros) {
            (true, _) => (0, 0, missing),
            (false, true) => (0, missing, 0),
            (false, false) => (missing, 0, 0),
        };
        out.extend(repeat_n(b' ', before));
        out.extend(prefix.bytes());
        out.extend(repeat_n(b'0', between + leading));
        out.extend_from_slice(rest);
        out.extend(repeat_n(b' ', after));
    }
}

/// The digits of a number. Zero gives an empty slice.
#[inline]
fn digits<'b, const BASE: usize>(
    mut number: u64,
    alphabet: &[u8; BASE],
    buffer: &'b mut [u8; MAX_DIGITS],
) -> &'b [u8] {
    let mut start = MAX_DIGITS;
    while number > 0 {
        start -= 1;
        buffer[start] = alphabet[(number % BASE as u64) as usize];
        number /= BASE as u64;
    }
    &buffer[start..]
}
