//! The default output validator of Kattis packages. Unlike the `[output]` rule, it has separate
//! absolute and relative tolerances.

use super::{OutputRule, pairwise, tokens};
use crate::settings::{Compare, Output};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DefaultValidator {
    case_sensitive: bool,
    space_change_sensitive: bool,
    absolute: Option<f64>,
    relative: Option<f64>,
}

impl DefaultValidator {
    /// Parses the validator's arguments. The error says which one is wrong.
    pub fn new(arguments: &[String]) -> Result<Self, String> {
        let (mut this, mut rest) = (Self::default(), arguments.iter());
        while let Some(argument) = rest.next() {
            let mut tolerance = || {
                let number = rest.next().and_then(|text| text.parse().ok());
                let number = number.filter(|it| (0.0..=1e6).contains(it));
                number.map(Some).ok_or(format!(
                    "the validator's argument `{argument}` needs a tolerance after it, such as 1e-6"
                ))
            };
            match argument.as_str() {
                "case_sensitive" => this.case_sensitive = true,
                "space_change_sensitive" => this.space_change_sensitive = true,
                "float_absolute_tolerance" => this.absolute = tolerance()?,
                "float_relative_tolerance" => this.relative = tolerance()?,
                "float_tolerance" => [this.absolute, this.relative] = [tolerance()?; 2],
                _ => {
                    return Err(format!(
                        "the default output validator has no argument `{argument}`; correct the package"
                    ));
                }
            }
        }
        Ok(this)
    }

    /// The strictest `[output]` rule that accepts every output that this validator accepts.
    pub fn nearest_rule(&self) -> Output {
        let tolerances = self.absolute.into_iter().chain(self.relative);
        Output {
            compare: match self.space_change_sensitive {
                true => Compare::Exact,
                false => Compare::Tokens,
            },
            ignore_case: !self.case_sensitive,
            float_tolerance: tolerances.reduce(f64::max),
            ..Output::default()
        }
    }

    pub fn is_its_nearest_rule(&self) -> bool {
        self.absolute == self.relative
    }

    pub fn accepts(&self, expected: &[u8], actual: &[u8]) -> bool {
        let number = |token| str::from_utf8(token).ok()?.parse::<f64>().ok();
        let is_close = |expected, actual| match number(expected).zip(number(actual)) {
            Some((expected, actual)) if expected.is_finite() => {
                let relative = self.relative.unwrap_or(0.0) * expected.abs();
                let rounding = 2.0 * f64::EPSILON * expected.abs();
                (expected - actual).abs() <= relative.max(self.absolute.unwrap_or(0.0)) + rounding
            }
            _ => true,
        };
        let rule = OutputRule::new(&self.nearest_rule()).expect("the tolerances were tried");
        rule.accepts(expected, actual) && pairwise(tokens(expected), tokens(actual), is_close)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(arguments: &str, expected: &str, actual: &str) -> bool {
        let arguments: Vec<_> = arguments.split_whitespace().map(String::from).collect();
        let validator = DefaultValidator::new(&arguments).unwrap();
        validator.accepts(expected.as_bytes(), actual.as_bytes())
    }

    #[test]
    fn each_tolerance_holds_alone() {
        let verdicts = |arguments| {
            [("1000", "1005"), ("0.001", "0.005"), ("Yes 1", "yes\n1.0")]
                .map(|(expected, actual)| accepts(arguments, expected, actual))
        };
        assert_eq!(verdicts(""), [false, false, false]);
        assert_eq!(
            verdicts("float_absolute_tolerance 0.01"),
            [false, true, true]
        );
        assert_eq!(
            verdicts("float_relative_tolerance 0.01"),
            [true, false, true]
        );
        assert_eq!(
            verdicts("float_tolerance 0.01 case_sensitive"),
            [true, true, false]
        );
    }
}
