//! An output as its numbers and the text between them, for telling a difference in rounding from any other.

use std::sync::LazyLock;

use regex::bytes::Regex;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)[-+]?(?:\d+(?:\.(?<decimals>\d+))?(?:[eE](?<exponent>[-+]?\d+))?|\binf\b)";
    Regex::new(pattern).expect("a valid pattern")
});

/// A number is wrong if its error exceeds both this fraction of the right value and one unit of its
/// last digit.
const THOUSANDTH: f64 = 1e-3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbers<'a> {
    pub numbers: Vec<Number<'a>>,
    /// The text before each number, and after the last number of each piece.
    pub between: Vec<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number<'a> {
    pub text: &'a [u8],
    pub value: f64,
    /// The place value of the last digit, such as 0.01 for `2.50`.
    pub unit: f64,
    /// Whether it has a point or an exponent.
    pub is_float: bool,
}

impl Number<'_> {
    /// Whether it is further from `right` than rounding explains.
    pub fn is_far_from(&self, right: f64) -> bool {
        self.distance_from(right) > 1.0
    }

    /// How far it is from `right`, as a multiple of the most that rounding explains.
    pub fn distance_from(&self, right: f64) -> f64 {
        // 0.18 - 0.17 is a little over 0.01 in binary.
        let allowed = (self.unit * 1.000_001).max(right.abs() * THOUSANDTH);
        match (self.value.is_finite(), right.is_finite()) {
            (true, true) if self.value != right => (self.value - right).abs() / allowed,
            (true, true) | (false, false) => 0.0,
            _ => f64::INFINITY,
        }
    }
}

fn parse(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}

impl<'a> Numbers<'a> {
    pub fn of(pieces: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut all = Self::default();
        for piece in pieces {
            let mut end = 0;
            for found in NUMBER.captures_iter(piece) {
                let (whole, decimals) = (found.get_match(), found.name("decimals"));
                let exponent = found.name("exponent").and_then(|it| parse(it.as_bytes()));
                let places = decimals.map_or(0, |it| it.len()) as f64;
                all.between.push(&piece[end..whole.start()]);
                all.numbers.push(Number {
                    text: whole.as_bytes(),
                    value: parse(whole.as_bytes()).unwrap_or(f64::NAN),
                    unit: 10f64.powf(exponent.unwrap_or(0.0) - places),
                    is_float: decimals.is_some() || exponent.is_some(),
                });
                end = whole.end();
            }
            all.between.push(&piece[end..]);
        }
        all
    }

    /// Pairs the numbers of the two outputs, if the text between the numbers differs at most in
    /// case and in the padding of a field.
    pub fn beside(&self, other: &Self) -> Option<impl Iterator<Item = (Number<'a>, Number<'a>)>> {
        let is_same =
            |(a, b): (&&[u8], &&[u8])| a.trim_ascii().eq_ignore_ascii_case(b.trim_ascii());
        let fits = self.numbers.len() == other.numbers.len()
            && self.between.len() == other.between.len()
            && self.between.iter().zip(&other.between).all(is_same);
        fits.then(|| {
            self.numbers
                .iter()
                .copied()
                .zip(other.numbers.iter().copied())
        })
    }

    /// Whether some numbers differ, and each of them only as `allowed`.
    fn differ_only(&self, other: &Self, allowed: impl Fn(Number, Number) -> bool) -> bool {
        let pairs = self.beside(other).into_iter().flatten();
        let mut different = pairs.filter(|(a, b)| a.text != b.text).peekable();
        different.peek().is_some() && different.all(|(a, b)| allowed(a, b))
    }

    pub fn differ_in_the_sign_of_zero(&self, other: &Self) -> bool {
        self.differ_only(other, is_signed_zero)
    }

    /// Whether `actual` differs from this output only by the rounding of floats or the sign of a
    /// zero.
    pub fn differ_in_last_digits(&self, actual: &Self) -> bool {
        self.differ_only(actual, |expected, actual| {
            // `%g` and a function's result have only as many digits as they need.
            let unit = expected.unit.min(actual.unit);
            let is_near = !Number { unit, ..actual }.is_far_from(expected.value);
            is_signed_zero(expected, actual)
                || (expected.is_float || actual.is_float)
                    && expected.value != actual.value
                    && is_near
        })
    }
}

fn is_signed_zero(a: Number, b: Number) -> bool {
    let digits = |number: Number| {
        number
            .text
            .iter()
            .skip_while(|byte| b"+-".contains(byte))
            .count()
    };
    a.value == 0.0
        && b.value == 0.0
        && a.value.is_sign_negative() != b.value.is_sign_negative()
        && digits(a) == digits(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the two differ only in the sign of a zero, and whether only in their last digits.
    fn compare(expected: &str, actual: &str) -> (bool, bool) {
        let [expected, actual] = [expected, actual].map(|text| Numbers::of([text.as_bytes()]));
        (
            expected.differ_in_the_sign_of_zero(&actual),
            expected.differ_in_last_digits(&actual),
        )
    }

    #[test]
    fn only_a_small_difference_of_floats_is_one_of_last_digits() {
        assert_eq!(compare("x =   0.00, 3", "x =  -0.00, 3"), (true, true));
        for (expected, actual) in [
            ("0.17", "0.18"),
            ("0.2", "0.20000000298023224"),
            ("9.99", "10.00"),
            ("5000.00", "5001.25"),
            ("1.5e+10", "1.6e+10"),
        ] {
            assert_eq!(compare(expected, actual), (false, true), "{actual}");
        }
        let others = [
            ("0.17", "0.19"),
            ("17", "18"),
            ("3.5", "3"),
            ("0.333", "0.33"),
            ("0.0", "-0.00"),
            ("1.5", "1.50"),
            ("1.5", "+1.5"),
            ("1.5 a", "1.6 b"),
            ("1.5 2", "1.6 3"),
            ("1.5", "inf"),
            ("a 1.5", "a  1.5"),
            ("1.5", "1.5 1.5"),
        ];
        for (expected, actual) in others {
            assert_eq!(compare(expected, actual), (false, false), "{actual}");
        }
    }
}
