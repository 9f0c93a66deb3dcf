//! The length of an extension, as teachers write it: `2`, `1,5`, `+2 days`, `48h`, `one week`.

use std::sync::LazyLock;

use regex::Regex;

use crate::load::lateness::Extension;
use crate::{Sheet, folded};

/// A larger number is more likely a date that a spreadsheet has turned into one.
const MOST_DAYS: f64 = 366.0;
const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten";

static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:([0-9]*[.,]?[0-9]+)[- ]?|([a-z]+)[- ])([a-z]+)(?:\(s\))?\.?,? ?(?:and )?")
        .expect("it is a regex")
});

#[derive(Clone, Copy)]
pub enum Unit {
    Minute,
    Hour,
    Day,
    Week,
}

impl Unit {
    pub fn named(word: &str) -> Option<Self> {
        match word.strip_suffix('s').unwrap_or(word) {
            "min" | "minute" => Some(Self::Minute),
            "h" | "hr" | "hour" => Some(Self::Hour),
            "d" | "day" => Some(Self::Day),
            "w" | "wk" | "week" => Some(Self::Week),
            _ => None,
        }
    }
}

/// Parses the length of an extension. `unit` applies to a bare number.
pub fn length(text: &str, unit: Unit) -> Option<Extension> {
    let text = folded(text);
    let mut rest = text.trim_start_matches(['+', ' ']);
    let mut parts = Vec::from_iter(Sheet::number(rest).map(|number| (number, unit)));
    let is_bare = !parts.is_empty();
    while !is_bare && (parts.is_empty() || !rest.is_empty()) {
        let part = PART.captures(rest)?;
        let number = match part.get(2).map(|word| word.as_str()) {
            Some("a" | "an") => 1.0,
            Some(word) => NUMBER_WORDS.split(' ').position(|it| it == word)? as f64,
            None => Sheet::number(&part[1])?,
        };
        parts.push((number, Unit::named(&part[3])?));
        rest = &rest[part[0].len()..];
    }
    let (mut days, mut hours) = (0.0, 0.0);
    for (number, unit) in parts {
        match unit {
            Unit::Minute => hours += number / 60.0,
            Unit::Hour => hours += number,
            Unit::Day => days += number,
            Unit::Week => days += 7.0 * number,
        }
    }
    (days + hours / 24.0 <= MOST_DAYS).then_some(Extension::By { days, hours })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_with_their_units() {
        for (text, days, hours) in [
            ("2", 2.0, 0.0),
            ("1,5", 1.5, 0.0),
            ("+2 Days", 2.0, 0.0),
            ("２d", 2.0, 0.0),
            ("3 day(s)", 3.0, 0.0),
            ("48h", 0.0, 48.0),
            ("a week", 7.0, 0.0),
            ("two days, 1 hour and 30 mins", 2.0, 1.5),
        ] {
            let expected = Extension::By { days, hours };
            assert_eq!(length(text, Unit::Day), Some(expected), "{text}");
        }
        for text in [
            "",
            "yes",
            "-2",
            "2 months",
            "2 working days",
            "47515",
            "1 day 2",
        ] {
            assert_eq!(length(text, Unit::Day), None, "{text}");
        }
    }
}
