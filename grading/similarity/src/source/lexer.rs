//! Splits any bytes into C tokens. Nothing is an error, since code that does not compile is copied too.

const OPERATORS: [&[u8]; 22] = [
    b"<<=", b">>=", b"...", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&",
    b"||", b"+=", b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=",
];

pub(crate) type Token<'a> = &'a [u8];

pub(crate) fn is_word(token: Token) -> bool {
    matches!(
        token,
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80.., ..]
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    Code,
    /// The end of a logical line.
    Break,
    Blank,
    Comment,
}

/// Every piece of a text, in order.
pub(crate) struct Lexer<'a> {
    pub rest: &'a [u8],
    /// The line on which `rest` starts, from 1.
    pub line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            rest: text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text),
            line: 1,
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = (Piece, Token<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let text = self.rest;
        let until = |ends: fn(&u8) -> bool| text.iter().position(ends).unwrap_or(text.len());
        let (length, piece) = match text {
            [] => return None,
            [b'\r', b'\n', ..] => (2, Piece::Break),
            [b'\n' | b'\r', ..] => (1, Piece::Break),
            [b'\\', b'\r', b'\n', ..] => (3, Piece::Blank),
            [b'\\', b'\n' | b'\r', ..] => (2, Piece::Blank),
            [..=b' ', ..] => (until(|&byte| byte > b' ' || ends_line(&byte)), Piece::Blank),
            [b'/', b'/', ..] => (until(ends_line), Piece::Comment),
            [b'/', b'*', inside @ ..] => {
                let end = inside.windows(2).position(|end| end == b"*/");
                (end.map_or(text.len(), |end| end + 4), Piece::Comment)
            }
            [b'"' | b'\'', ..] => (quoted_length(text), Piece::Code),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (
                until(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.'),
                Piece::Code,
            ),
            _ if is_word(text) => (
                until(|&byte| !byte.is_ascii_digit() && !is_word(&[byte])),
                Piece::Code,
            ),
            _ => {
                let operator = OPERATORS.iter().find(|operator| text.starts_with(operator));
                (operator.map_or(1, |operator| operator.len()), Piece::Code)
            }
        };
        let is_last_of_line =
            |&at: &usize| ends_line(&text[at]) && !text[at..].starts_with(b"\r\n");
        self.line += (0..length).filter(is_last_of_line).count() as u32;
        self.rest = &text[length..];
        Some((piece, &text[..length]))
    }
}

fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A literal that is not closed ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text[at..] {
            [] | [b'\n' | b'\r', ..] => return at,
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if byte == text[0] => return at + 1,
            _ => at += 1,
        }
    }
}
