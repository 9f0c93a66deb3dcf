//! Finds and renames the identifiers of a C text, outside its comments and literals.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::Names;

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

const COMMENT_OR_LITERAL: &str =
    r#"//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*'"#;
static SKIPPED: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?s-u){COMMENT_OR_LITERAL}")));
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?s-u){COMMENT_OR_LITERAL}|(?<word>\w+)")));
static CONTINUATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)(?:\\|\?\?/)[ \t]*(?:\r\n?|\n)"));
static MACRO: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)(?:#|%:|\?\?=)\s*(?:define|undef)\s+(\w+)"));

/// The text with its continued lines joined, and a blank for each comment and literal.
pub(super) fn code(text: &[u8]) -> Vec<u8> {
    let joined = CONTINUATION.replace_all(text, b"");
    SKIPPED.replace_all(&joined, b" ").into()
}

pub(super) fn words(text: &[u8]) -> Names {
    captured(&TOKEN, &code(text)).collect()
}

/// The macros that it defines or undefines.
pub(super) fn macros(text: &[u8]) -> Names {
    captured(&MACRO, &code(text)).collect()
}

/// The first group of each match.
pub(super) fn captured(pattern: &Regex, text: &[u8]) -> impl Iterator<Item = String> {
    let groups = pattern.captures_iter(text).filter_map(|found| found.get(1));
    groups.map(|group| String::from_utf8_lossy(group.as_bytes()).into())
}

/// Puts `prefix` before each identifier that is `chosen`, given the text before it and after it.
pub(super) fn prefixed(
    text: &[u8],
    prefix: &str,
    chosen: impl Fn(&[u8], &str, &[u8]) -> bool,
) -> Vec<u8> {
    let rename = |found: &Captures| {
        let is_chosen = found.name("word").is_some_and(|word| {
            let name = String::from_utf8_lossy(word.as_bytes());
            chosen(&text[..word.start()], &name, &text[word.end()..])
        });
        [if is_chosen { prefix } else { "" }.as_bytes(), &found[0]].concat()
    };
    TOKEN.replace_all(text, rename).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_is_found_however_it_is_spelled() {
        let text = b"#define A 1\n # /* */ undef\tB\n%:def\\\nine C\\\r\nD(x)\n// #define E\nchar *s = \"#define F\";";
        assert_eq!(Vec::from_iter(macros(text)), ["A", "B", "CD"]);
    }

    #[test]
    fn only_whole_identifiers_in_code_are_renamed() {
        let text = b"puts(\"puts\"); fputs('\"'); /* puts */ puts";
        let renamed = prefixed(text, "my_", |_, word, _| word == "puts");
        assert_eq!(
            renamed,
            b"my_puts(\"puts\"); fputs('\"'); /* puts */ my_puts"
        );
    }
}
