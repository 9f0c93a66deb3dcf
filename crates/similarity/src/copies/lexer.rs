//! Splits any bytes into C tokens. Nothing is an error, since code that does not compile is copied too.

const OPERATORS: [&[u8]; 22] = [
    b"<<=", b">>=", b"...", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&",
    b"||", b"+=", b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=",
];

pub(super) type Token<'a> = &'a [u8];

pub(super) fn is_word(token: Token) -> bool {
    matches!(
        token,
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80.., ..]
    )
}

/// The tokens of a text, with a `\n` token for the end of each logical line.
pub(super) struct Lexer<'a> {
    pub rest: &'a [u8],
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            rest: text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text),
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let text = self.rest;
            let until = |ends: fn(&u8) -> bool| text.iter().position(ends).unwrap_or(text.len());
            let (length, kept) = match text {
                [] => return None,
                [b'\n', ..] => (1, true),
                [b'\\', b'\n', ..] => (2, false),
                [b'\\', b'\r', b'\n', ..] => (3, false),
                [..=b' ', ..] => (1, false),
                [b'/', b'/', ..] => (until(|&byte| byte == b'\n'), false),
                [b'/', b'*', inside @ ..] => (
                    inside
                        .windows(2)
                        .position(|end| end == b"*/")
                        .map_or(text.len(), |end| end + 4),
                    false,
                ),
                [b'"' | b'\'', ..] => (quoted_length(text), true),
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (
                    until(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.'),
                    true,
                ),
                _ if is_word(text) => (
                    until(|&byte| !byte.is_ascii_digit() && !is_word(&[byte])),
                    true,
                ),
                _ => (
                    OPERATORS
                        .iter()
                        .find(|operator| text.starts_with(operator))
                        .map_or(1, |operator| operator.len()),
                    true,
                ),
            };
            self.rest = &text[length..];
            if kept {
                return Some(&text[..length]);
            }
        }
    }
}

/// A literal that is not closed ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text[at..] {
            [] | [b'\n', ..] | [b'\r', b'\n', ..] => return at,
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if byte == text[0] => return at + 1,
            _ => at += 1,
        }
    }
}
