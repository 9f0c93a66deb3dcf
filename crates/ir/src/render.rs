//! The bytes that one conversion of `printf` prints, as glibc prints them.

use crate::Int;
use crate::format::Spec;

impl Spec {
    /// The widest field and the greatest precision that are modelled.
    pub const LIMIT: usize = 10_000;

    pub fn is_within_limit(&self) -> bool {
        self.width.max(self.precision.unwrap_or(0)) <= Self::LIMIT
    }

    pub fn text(&self, bytes: &[u8]) -> Vec<u8> {
        self.padded("", bytes, false)
    }

    pub fn integer(&self, ty: Int, letter: u8, bits: u64) -> Vec<u8> {
        let value = ty.value(ty.wrap(bits));
        let magnitude = value.unsigned_abs();
        let digits = match letter {
            _ if value == 0 && self.precision == Some(0) => String::new(),
            b'o' => format!("{magnitude:o}"),
            b'x' => format!("{magnitude:x}"),
            b'X' => format!("{magnitude:X}"),
            _ => magnitude.to_string(),
        };
        let digits = format!("{digits:0>width$}", width = self.precision.unwrap_or(0));
        let prefix = match letter {
            b'd' => self.sign_of(value < 0),
            b'o' if self.alternate && !digits.starts_with('0') => "0",
            b'x' if self.alternate && value != 0 => "0x",
            b'X' if self.alternate && value != 0 => "0X",
            _ => "",
        };
        self.padded(
            prefix,
            digits.as_bytes(),
            self.zeros && self.precision.is_none(),
        )
    }

    pub fn floating(&self, letter: u8, value: f64) -> Vec<u8> {
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let mut digits = match letter.to_ascii_lowercase() {
            _ if value.is_nan() => "nan".to_owned(),
            _ if value.is_infinite() => "inf".to_owned(),
            b'f' => self.pointed(format!("{magnitude:.precision$}")),
            b'e' => {
                let (mantissa, exponent) = scientific(magnitude, precision);
                format!("{}e{exponent:+03}", self.pointed(mantissa))
            }
            _ => self.shortest(magnitude, precision.max(1)),
        };
        if letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        self.padded(
            self.sign_of(value.is_sign_negative()),
            digits.as_bytes(),
            self.zeros && value.is_finite(),
        )
    }

    /// `%g`.
    fn shortest(&self, magnitude: f64, significant: usize) -> String {
        let trimmed = |digits: String| match self.alternate || !digits.contains('.') {
            true => self.pointed(digits),
            false => digits
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned(),
        };
        match scientific(magnitude, significant - 1) {
            (_, exponent) if (-4..significant as i32).contains(&exponent) => trimmed(format!(
                "{magnitude:.*}",
                (significant as i32 - 1 - exponent) as usize
            )),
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

    fn padded(&self, prefix: &str, body: &[u8], zeros: bool) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        let (before, between, after) = match (self.left, zeros) {
            (true, _) => (0, 0, missing),
            (false, true) => (0, missing, 0),
            (false, false) => (missing, 0, 0),
        };
        let mut bytes = vec![b' '; before];
        bytes.extend(prefix.bytes().chain(std::iter::repeat_n(b'0', between)));
        bytes.extend(body.iter().copied().chain(std::iter::repeat_n(b' ', after)));
        bytes
    }
}

fn scientific(magnitude: f64, precision: usize) -> (String, i32) {
    let text = format!("{magnitude:.precision$e}");
    let (mantissa, exponent) = text
        .split_once('e')
        .expect("a finite number has an exponent");
    (
        mantissa.to_owned(),
        exponent.parse().expect("an exponent is a number"),
    )
}
