//! Short, readable views of two outputs, whatever bytes they hold.

use std::fmt::Write;

/// An output of up to this many bytes is shown whole.
const WINDOW: usize = 400;
/// How many bytes of a longer output are shown before the first difference.
const LEAD: usize = 120;

/// Returns both outputs whole if they are short, and otherwise the part of each around their first
/// difference.
///
/// `…` marks a cut. Bytes that are not text are written as `\xNN`.
pub fn excerpts(expected: &[u8], actual: &[u8]) -> (String, String) {
    let start = if expected.len().max(actual.len()) <= WINDOW {
        0
    } else {
        let same = expected.iter().zip(actual).take_while(|(e, a)| e == a);
        start_before(&expected[..same.count()])
    };
    (excerpt(expected, start), excerpt(actual, start))
}

/// The offset at which an excerpt must start to show the end of `shared`. It is the start of a
/// line, if one is near.
fn start_before(shared: &[u8]) -> usize {
    match shared.len().checked_sub(LEAD) {
        None | Some(0) => 0,
        Some(earliest) => match shared[earliest..].iter().position(|&byte| byte == b'\n') {
            Some(line_end) => earliest + line_end + 1,
            None => character_start(shared, earliest),
        },
    }
}

fn character_start(text: &[u8], at: usize) -> usize {
    let starts = |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (at.saturating_sub(3)..=at).rfind(starts).unwrap_or(at)
}

fn excerpt(text: &[u8], start: usize) -> String {
    let end = character_start(text, text.len().min(start + WINDOW));
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let shown = readable(&text[start..end]);
    format!("{}{shown}{}", cut(start > 0), cut(end < text.len()))
}

/// The bytes as text, with `\xNN` for every byte that is not printable, a tab or a line end.
pub fn readable(bytes: &[u8]) -> String {
    fn escape(text: &mut String, bytes: &[u8]) {
        for byte in bytes {
            write!(text, "\\x{byte:02x}").expect("a string takes any text");
        }
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() && !matches!(character, '\n' | '\r' | '\t') {
                escape(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(character);
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn short_outputs_are_whole() {
        assert_eq!(excerpts(b"2\n", b"1\n"), ("2\n".into(), "1\n".into()));
        assert_eq!(excerpts(b"", b"\xff\0\xc3\xa9").1, "\\xff\\x00é");
    }

    #[test]
    fn long_outputs_are_cut_around_the_difference() {
        let line = "é".repeat(5000);
        let text = |word| format!("{line}\nsum = {word}\n{line}").into_bytes();
        let (expected, actual) = excerpts(&text("12"), &text("13"));
        assert!(expected.starts_with("…sum = 12\né") && expected.ends_with("é…"));
        assert!(actual.starts_with("…sum = 13\né"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_difference_is_in_view(
            shared in prop::collection::vec(any::<u8>(), 0..900),
            rest in prop::collection::vec(any::<u8>(), 1..900),
        ) {
            let (expected, actual) = excerpts(&shared, &[&shared[..], &rest].concat());
            prop_assert_ne!(&expected, &actual);
            prop_assert!(actual.len() <= 4 * WINDOW + 6 && !actual.contains(['\0', '\x1b']));
        }
    }
}
