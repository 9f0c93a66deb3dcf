//! A column's number of points, as its system writes numbers.

use std::sync::LazyLock;

use proofmark_course::{Sheet, folded};
use regex::Regex;

/// Digits in groups of three, and perhaps decimals.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<whole>[1-9][0-9]{0,2}(?<group>[.,'’ ])[0-9]{3})(?:(?<sign>[.,])(?<decimals>[0-9]+))?$")
        .expect("it is a regex")
});

/// How a system writes numbers, which decides what `5,000` is.
#[derive(Clone, Copy)]
pub enum Notation {
    /// There is no thousands separator, so `5,000` is five.
    Ungrouped,
    /// There are never three decimals, so `5,000` is five thousand.
    TwoDecimals,
    /// Decimals never end in a zero, so `5,000` is five thousand. But `5,125` may be either.
    NoTrailingZeros,
}

#[derive(Debug, PartialEq)]
pub struct Points {
    pub value: f64,
    /// Whether the sheet uses a decimal comma, or `None` if this number does not show that.
    pub has_decimal_comma: Option<bool>,
}

impl Notation {
    pub fn read(self, written: &str) -> Option<Points> {
        let written = folded(written);
        let ungrouped = || {
            Some(Points {
                value: Sheet::number(&written)?,
                has_decimal_comma: written.contains(['.', ',']).then(|| written.contains(',')),
            })
        };
        let Some(parts) = GROUPED.captures(&written) else {
            return ungrouped();
        };
        let (group, sign) = (&parts["group"], parts.name("sign").map(|it| it.as_str()));
        let is_a_sign = [".", ","].contains(&group);
        match self {
            _ if sign == Some(group) => return None,
            _ if sign.is_some() || !is_a_sign => {}
            Self::Ungrouped => return ungrouped(),
            Self::NoTrailingZeros if !written.ends_with('0') => return None,
            Self::NoTrailingZeros | Self::TwoDecimals => {}
        }
        let decimals = parts.name("decimals").map_or("0", |it| it.as_str());
        let value = format!("{}.{decimals}", parts["whole"].replace(group, ""));
        Some(Points {
            value: value.parse().ok()?,
            has_decimal_comma: sign.map(|it| it == ",").or(is_a_sign.then(|| group == ".")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Notation::*;

    #[test]
    fn each_system_has_its_own_notation() {
        for (notation, written, expected) in [
            (Ungrouped, "5,000", Some((5.0, Some(true)))),
            (Ungrouped, "5.000", Some((5.0, Some(false)))),
            (Ungrouped, "1000", Some((1000.0, None))),
            (TwoDecimals, "12,50", Some((12.5, Some(true)))),
            (TwoDecimals, "1,000.50", Some((1000.5, Some(false)))),
            (TwoDecimals, "10.000,00", Some((10_000.0, Some(true)))),
            (TwoDecimals, "1\u{202f}000,00", Some((1000.0, Some(true)))),
            (TwoDecimals, "1'000", Some((1000.0, None))),
            (TwoDecimals, "1.125", Some((1125.0, Some(true)))),
            (TwoDecimals, "1,000,00", None),
            (NoTrailingZeros, "1.500", Some((1500.0, Some(true)))),
            (NoTrailingZeros, "0.125", Some((0.125, Some(false)))),
            (NoTrailingZeros, "1.125", None),
        ] {
            let read = notation.read(written);
            let read = read.map(|it| (it.value, it.has_decimal_comma));
            assert_eq!(read, expected, "{written}");
        }
    }
}
