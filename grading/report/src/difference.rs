//! Where two outputs first differ in a way that counts under the `[output]` rule.
//!
//! This only places a mark. The outputs are cut into the pieces that the rule compares, and the rule itself says
//! which pair of them differs.

use proofmark_model::OutputRule;
use proofmark_model::settings::{Compare, Output};

use regex::bytes::RegexBuilder;

/// A substring of an output, and the offset that it starts at.
type Piece<'t> = (usize, &'t str);

/// The offset of the first difference in each excerpt, or `None` if the difference is not in them
/// or only a checker knows it.
pub fn first(output: &Output, expected: &str, actual: &str) -> Option<[usize; 2]> {
    let plain = Output {
        compare: Compare::Exact,
        pattern: None,
        ..output.clone()
    };
    let rule = OutputRule::new(&plain)
        .ok()
        .filter(|_| output.checker.is_none())?;
    let texts = [expected, actual];
    let [left, right] = texts.map(|text| pieces(output, text));
    let (left, right) = (left?, right?);
    let is_same = |(a, b): &(&Piece, &Piece)| rule.accepts(a.1.as_bytes(), b.1.as_bytes());
    let agreed = left.iter().zip(&right).take_while(is_same).count();
    let marks = match (left.get(agreed), right.get(agreed)) {
        (None, None) => return None,
        (Some(&(a, one)), Some(&(b, other))) => {
            let is_same =
                |(a, b): &(char, char)| a == b || output.ignore_case && a.eq_ignore_ascii_case(b);
            let common = one.chars().zip(other.chars()).take_while(is_same);
            let length: usize = common.map(|(a, _)| a.len_utf8()).sum();
            [a + length, b + length]
        }
        (one, other) => [(one, expected), (other, actual)]
            .map(|(piece, text)| piece.map_or(text.len(), |piece| piece.0)),
    };
    let is_cut =
        |(text, mark): (&str, usize)| text.ends_with('…') && mark + '…'.len_utf8() >= text.len();
    (!texts.into_iter().zip(marks).any(is_cut)).then_some(marks)
}

/// What `pattern` takes from an output, if there is a pattern.
pub fn captures<'t>(output: &Output, text: &'t str) -> Option<Vec<Piece<'t>>> {
    let mut builder = RegexBuilder::new(output.pattern.as_ref()?);
    let pattern = builder
        .unicode(false)
        .case_insensitive(output.ignore_case)
        .build()
        .ok()?;
    let whole = usize::from(pattern.captures_len() > 1);
    let mut pieces = Vec::new();
    for found in pattern.captures_iter(text.as_bytes()) {
        let start = found.get(0)?.start();
        for group in found.iter().skip(whole) {
            let span = group.map_or(start..start, |group| group.range());
            pieces.push((span.start, text.get(span)?));
        }
    }
    Some(pieces)
}

/// Words, and the spacing between them where that counts.
fn pieces<'t>(output: &Output, text: &'t str) -> Option<Vec<Piece<'t>>> {
    if output.pattern.is_some() {
        return captures(output, text);
    }
    let is_space = |byte: &u8| byte.is_ascii_whitespace() || *byte == 0x0b;
    let (mut pieces, mut start) = (Vec::new(), 0);
    for run in text
        .as_bytes()
        .chunk_by(|a, b| !is_space(a) && !is_space(b))
    {
        let rest = &text[start..];
        let counts = match output.compare {
            Compare::Exact => true,
            Compare::Tokens => !is_space(&run[0]),
            Compare::Lines => {
                let ends_line =
                    run != b"\n" && rest.trim_start_matches([' ', '\t', '\r']).starts_with('\n');
                !ends_line && !rest.trim_start_matches([' ', '\t', '\r', '\n']).is_empty()
            }
        };
        pieces.extend(counts.then(|| (start, &rest[..run.len()])));
        start += run.len();
    }
    Some(pieces)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A `^` in each text says where its mark belongs.
    #[track_caller]
    fn check(settings: Value, expected: &str, actual: &str) {
        let marks = expected.find('^').zip(actual.find('^')).map(Into::into);
        let [expected, actual] = [expected, actual].map(|text| text.replace('^', ""));
        assert_eq!(
            first(
                &serde_json::from_value(settings).unwrap(),
                &expected,
                &actual
            ),
            marks
        );
    }

    #[test]
    fn what_the_rule_ignores_is_not_marked() {
        check(json!({}), "a\nsum 1^2\n", "a \r\nsum 1^3");
        check(json!({}), "a ^b", "a ^ b");
        check(json!({}), "a^\nb\n", "a\n^");
        check(json!({"compare": "exact"}), "a^\n", "a^ \n");
        check(
            json!({"compare": "tokens", "ignore_case": true}),
            "é A b^c",
            "é\n\na B^d",
        );
        check(json!({"float_tolerance": 0.1}), "1.00 ^2.0", "1.01 ^3.0");
        check(
            json!({"pattern": r"= (\d+)"}),
            "Sum = 7, Rev = 1^0",
            "s = 7 r = 1^",
        );
    }

    #[test]
    fn no_mark_is_better_than_a_wrong_one() {
        check(json!({}), "a\n", "a");
        check(json!({"checker": "checker.c"}), "a", "b");
        check(json!({"compare": "tokens"}), "…1 2 345…", "…1   2 3…");
    }
}
