//! The `[output]` rule: whether what a program printed counts as the expected output.
//!
//! `checker` and `exit_code` need a running program, so the runner applies those two.

mod default_validator;

use regex::bytes::{Regex, RegexBuilder};

use crate::settings::{Compare, Output};
pub use default_validator::DefaultValidator;

#[derive(Clone, Debug)]
pub struct OutputRule {
    compare: Compare,
    pattern: Option<Regex>,
    ignore_case: bool,
    tolerance: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum OutputRuleError {
    #[error("`pattern` is not a regular expression: {0}")]
    Pattern(#[from] regex::Error),
    #[error("`float_tolerance` must be a number of at least 0, not {0}")]
    Tolerance(f64),
}

impl OutputRule {
    pub fn new(output: &Output) -> Result<Self, OutputRuleError> {
        if let Some(tolerance) = output.float_tolerance
            && !(tolerance.is_finite() && tolerance >= 0.0)
        {
            return Err(OutputRuleError::Tolerance(tolerance));
        }
        let compile = |pattern| {
            RegexBuilder::new(pattern)
                .unicode(false)
                .case_insensitive(output.ignore_case)
                .build()
        };
        Ok(Self {
            compare: output.compare,
            pattern: output.pattern.as_deref().map(compile).transpose()?,
            ignore_case: output.ignore_case,
            tolerance: output.float_tolerance,
        })
    }

    pub fn accepts(&self, expected: &[u8], actual: &[u8]) -> bool {
        expected == actual
            || pairwise(self.pieces(expected), self.pieces(actual), |e, a| {
                self.same_text(e, a)
            })
    }

    /// The rule for standard error and for files. `pattern` is meant for standard output, and would accept any text
    /// that it does not match.
    pub fn without_pattern(&self) -> Self {
        Self {
            pattern: None,
            ..*self
        }
    }

    /// Whether a file that a program left counts as the expected one.
    pub fn accepts_file(&self, expected: &[u8], actual: &[u8]) -> bool {
        expected == actual
            || !is_binary(expected) && self.without_pattern().accepts(expected, actual)
    }

    /// The parts of an output that are compared: its captures, its lines, its tokens or all of it.
    pub fn pieces<'a>(&'a self, text: &'a [u8]) -> Box<dyn Iterator<Item = &'a [u8]> + 'a> {
        match (&self.pattern, self.compare) {
            (Some(pattern), _) => Box::new(captures(pattern, text)),
            (None, Compare::Exact) => Box::new([text].into_iter()),
            (None, Compare::Lines) => Box::new(lines(text)),
            (None, Compare::Tokens) => Box::new(tokens(text)),
        }
    }

    /// Whether two lines, tokens or captures count as the same.
    pub fn same_text(&self, expected: &[u8], actual: &[u8]) -> bool {
        let same_letters = |e: &[u8], a: &[u8]| match self.ignore_case {
            true => e.eq_ignore_ascii_case(a),
            false => e == a,
        };
        match self.tolerance {
            None => same_letters(expected, actual),
            Some(tolerance) => pairwise(runs(expected), runs(actual), |e, a| {
                same_letters(e, a) || close(e, a, tolerance)
            }),
        }
    }
}

/// Text has no control character but spacing and the escape that starts a colour.
pub fn is_text(bytes: &[u8]) -> bool {
    let is_allowed = |byte: &u8| matches!(byte, b'\t'..=b'\r' | 0x1b | b' '..);
    bytes.iter().all(is_allowed)
}

/// Bytes that are not UTF-8 count as text in another encoding only if they end as lines do.
pub fn is_binary(file: &[u8]) -> bool {
    !is_text(file) || str::from_utf8(file).is_err() && !file.ends_with(b"\n")
}

fn pairwise<'a>(
    mut expected: impl Iterator<Item = &'a [u8]>,
    mut actual: impl Iterator<Item = &'a [u8]>,
    same: impl Fn(&'a [u8], &'a [u8]) -> bool,
) -> bool {
    expected.all(|e| actual.next().is_some_and(|a| same(e, a))) && actual.next().is_none()
}

/// C's `isspace`, which unlike Rust's `is_ascii_whitespace` has the vertical tab.
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn trim_end<'a>(text: &'a [u8], ignored: &[u8]) -> &'a [u8] {
    let last = text.iter().rposition(|byte| !ignored.contains(byte));
    &text[..last.map_or(0, |last| last + 1)]
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    trim_end(text, b" \t\r\n")
        .split(|&byte| byte == b'\n')
        .map(|line| trim_end(line, b" \t\r"))
}

fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(is_space).filter(|token| !token.is_empty())
}

/// The tokens, and the spacing between them.
fn runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|a, b| is_space(a) == is_space(b))
}

/// A group that took no part in a match counts as empty, so that each group keeps its place.
fn captures<'a>(pattern: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let groups = usize::from(pattern.captures_len() > 1)..pattern.captures_len();
    pattern.captures_iter(text).flat_map(move |found| {
        let groups = groups.clone();
        groups.map(move |group| found.get(group).map_or(&[][..], |part| part.as_bytes()))
    })
}

/// Whether both are finite numbers within the tolerance, absolutely or relative to the expected.
fn close(expected: &[u8], actual: &[u8], tolerance: f64) -> bool {
    let number = |token| {
        let value: f64 = str::from_utf8(token).ok()?.parse().ok()?;
        value.is_finite().then_some(value)
    };
    let (Some(expected), Some(actual)) = (number(expected), number(actual)) else {
        return false;
    };
    // 0.13 - 0.12 is a little over 0.01 in binary, yet within a tolerance of 0.01.
    let rounding = f64::EPSILON * expected.abs() * f64::from(tolerance > 0.0);
    (expected - actual).abs() <= tolerance * expected.abs().max(1.0) + rounding * 2.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    fn rule(settings: serde_json::Value) -> OutputRule {
        OutputRule::new(&serde_json::from_value(settings).unwrap()).unwrap()
    }

    #[track_caller]
    fn check(settings: serde_json::Value, expected: &str, right: &[&str], wrong: &[&str]) {
        let rule = rule(settings);
        let accepts = |actual: &str| rule.accepts(expected.as_bytes(), actual.as_bytes());
        for actual in right {
            assert!(accepts(actual), "refused {actual:?}");
        }
        for actual in wrong {
            assert!(!accepts(actual), "accepted {actual:?}");
        }
    }

    #[test]
    fn lines_ignore_only_line_ends() {
        let right = ["a b\n\nc", "a b \t\r\n \r\nc\r\n\n \n"];
        let wrong = [" a b\n\nc", "a  b\n\nc", "a b\nc", "\na b\n\nc", "A b\n\nc"];
        check(json!({}), "a b\n\nc\n", &right, &wrong);
        check(json!({}), "", &["\n \n"], &["\0", "\x0c"]);
    }

    #[test]
    fn exact_and_tokens() {
        check(json!({"compare": "exact"}), "a\n", &["a\n"], &["a", "a \n"]);
        let tokens = json!({"compare": "tokens"});
        check(tokens, "1 2\n", &["\n1\x0b\t2"], &["12", "1", "1 2 3"]);
    }

    #[test]
    fn case_is_folded_on_request() {
        let settings = json!({"compare": "exact", "ignore_case": true});
        check(settings, "Yes\n", &["yES\n"], &["yes"]);
    }

    #[test]
    fn tolerance_is_absolute_or_relative() {
        let settings = || json!({"float_tolerance": 0.01});
        let wrong = ["x 0.131", "y 0.12", "x  0.12", "x nan", "x", "x 0.12 0"];
        check(settings(), "x 0.12\n", &["x 0.13", "x 1.1e-1 "], &wrong);
        check(settings(), "1000", &["1009.5"], &["1011", "inf", "1e999"]);
        check(settings(), "inf", &["inf\n"], &["5", "-inf"]);
    }

    #[test]
    fn patterns_compare_captures_in_order() {
        let settings = json!({"pattern": r"(-?\d+) is (odd|even)", "ignore_case": true});
        let right = ["Number? 1 IS Odd, 2 is even."];
        let wrong = ["2 is even 1 is odd", "1 is odd", ""];
        check(settings, "1 is odd\n2 is even\n", &right, &wrong);
        check(json!({"pattern": r"\d+"}), "1 2", &["a1b2"], &["12"]);
        check(json!({"pattern": r"a(1)|b(1)"}), "a1", &["-a1"], &["b1"]);
        let settings = json!({"pattern": r"é=([\d.]+)", "float_tolerance": 0.1});
        check(settings, "é=1.0", &["(é=1.05)"], &["é=1.2"]);
        assert!(!rule(json!({"pattern": "=(.)"})).accepts(b"=\xfe", b"=\xff"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn looser_rules_accept_more(a in "[a1 \r\n]{0,4}", b in "[a1 \r\n]{0,4}") {
            let accepts = |settings| rule(settings).accepts(a.as_bytes(), b.as_bytes());
            prop_assert_eq!(accepts(json!({"compare": "exact"})), a == b);
            prop_assert_eq!(accepts(json!({"float_tolerance": 0.0})), accepts(json!({})));
            let tokens = accepts(json!({"compare": "tokens"}));
            let lines = accepts(json!({}));
            prop_assert!(tokens || !lines);
            prop_assert_eq!(tokens, a.split_whitespace().eq(b.split_whitespace()));
        }
    }
}
