//! Turns the bytes of a saved file into text. A byte order mark is read, and an unmarked encoding is not guessed.

use std::borrow::Cow;

use encoding_rs::UTF_8;
pub use proofmark_model::is_text;

/// A file that is neither UTF-8 nor UTF-16 with a byte order mark.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not UTF-8; save the file as UTF-8")]
pub struct NotText {
    /// The first line that cannot be read, counted from 1.
    pub line: usize,
}

/// The text of a file, without its byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    if !malformed {
        return Ok(text);
    }
    let readable = text
        .chars()
        .take_while(|&c| c != char::REPLACEMENT_CHARACTER);
    Err(NotText {
        line: 1 + readable.filter(|&c| c == '\n').count(),
    })
}

/// For a file that may hold any bytes: its text in UTF-8 if it is text, and otherwise the bytes as they are.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match decode(bytes) {
        Ok(Cow::Borrowed(text)) => Cow::Borrowed(text.as_bytes()),
        Ok(Cow::Owned(text)) => Cow::Owned(text.into_bytes()),
        Err(_) => Cow::Borrowed(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_read() {
        for saved in [
            &b"\xc3\xa9\n"[..],
            b"\xef\xbb\xbf\xc3\xa9\n",
            b"\xff\xfe\xe9\0\n\0",
            b"\xfe\xff\0\xe9\0\n",
        ] {
            assert_eq!(decode(saved).unwrap(), "é\n");
            assert_eq!(to_utf8(saved), "é\n".as_bytes());
        }
    }

    #[test]
    fn an_unmarked_encoding_is_not_guessed() {
        let saved = b"name\r\nJos\xe9\r\n";
        assert_eq!(decode(saved), Err(NotText { line: 2 }));
        assert_eq!(to_utf8(saved), &saved[..]);
    }
}
