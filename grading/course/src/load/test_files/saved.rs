//! A test's text as a program on Linux should get it, whichever editor saved it.

use crate::text::{is_text, to_utf8};

fn without_crlf(text: &[u8]) -> Vec<u8> {
    let kept = (0..text.len()).filter(|&at| !text[at..].starts_with(b"\r\n"));
    kept.map(|at| text[at]).collect()
}

/// UTF-8 without a byte order mark. What is not text stays as it is, although it may start like such a mark.
fn decoded(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(to_utf8(bytes).into_owned()).filter(|text| is_text(text))
}

/// Normalizes a program's input. A file with mixed line ends was not saved that way by an editor,
/// so it keeps them.
pub fn input(bytes: &[u8]) -> Vec<u8> {
    let Some(text) = decoded(bytes) else {
        return bytes.into();
    };
    let count = |wanted| text.iter().filter(|&&byte| byte == wanted).count();
    let unix = without_crlf(&text);
    match (count(b'\r'), count(b'\n')) {
        (returns, feeds) if returns == feeds && unix.len() + returns == text.len() => unix,
        (_, 0) if str::from_utf8(&text).is_ok() => {
            let feed = |byte| if byte == b'\r' { b'\n' } else { byte };
            text.into_iter().map(feed).collect()
        }
        _ => text,
    }
}

/// Normalizes an expected output. An `exact` comparison keeps every byte of a file in UTF-8.
pub fn output(bytes: &[u8], exact: bool) -> Vec<u8> {
    match decoded(bytes) {
        Some(_) if exact && str::from_utf8(bytes).is_ok() => bytes.into(),
        Some(text) if exact => text,
        Some(text) => without_crlf(&text),
        None => bytes.into(),
    }
}

/// Whether this may be UTF-16 without a byte order mark, or UTF-32: text, but for a zero in every other byte.
pub fn is_wide_text(bytes: &[u8]) -> bool {
    let rest: Vec<_> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    let has_words = rest.iter().any(u8::is_ascii_alphanumeric);
    // Records of small integers have as many zeros, but not in step.
    let even = bytes.iter().step_by(2).filter(|&&byte| byte != 0).count();
    let is_in_step = bytes.len().is_multiple_of(2) && 5 * even.min(rest.len() - even) <= rest.len();
    has_words && is_text(&rest) && is_in_step && 5 * rest.len() <= 3 * bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn data_and_mixed_line_ends_are_kept() {
        for bytes in [&b"\xff\xfe\x01\0\r\0\n\0"[..], b"\0\r\n", b"a\r\nb\n"] {
            assert_eq!(input(bytes), bytes);
        }
        assert_eq!(output(b"\0\r\n", false), b"\0\r\n");
        assert_eq!(output(b"\xef\xbb\xbfa\r\n", true), b"\xef\xbb\xbfa\r\n");
        assert!(!is_wide_text(b"&\0\0\0a") && !is_wide_text(b"&\0\0\0a \0\0\0b"));
        assert_eq!(input(b"caf\xe9\r\n"), b"caf\xe9\n");
        assert!(is_wide_text(b"1\0 \x002\0\n\0") && !is_wide_text(b"one\0two\0"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_reads_the_same_however_it_is_saved(text in "[a1é語 \t\n]{0,12}") {
            let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            let little: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<_> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for saved in [text.as_bytes(), windows.as_bytes(), &little, &big] {
                prop_assert_eq!(input(saved), text.as_bytes());
                prop_assert_eq!(output(saved, false), text.as_bytes());
            }
            prop_assert_eq!(input(text.replace('\n', "\r").as_bytes()), text.as_bytes());
        }
    }
}
