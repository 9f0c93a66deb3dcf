//! Splits the text of a grammar into tokens.

use crate::error::{SyntaxError, quoted};
use crate::syntax::Expr;
use crate::value::decimal;

const MAX_BYTES: usize = 256 << 10;
const SYMBOLS: [&str; 21] = [
    "&&", "||", "<=", ">=", "==", "!=", "<", ">", "=", "!", "+", "-", "*", "/", "%", "^", "(", ")",
    "[", "]", ",",
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TokenKind {
    Keyword(String),
    Name(String),
    Constant(Expr),
    Symbol(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub line: usize,
    pub column: usize,
}

impl Token {
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError {
            line: self.line,
            column: self.column,
            message: message.into(),
        }
    }

    /// The text of a keyword or a symbol. It is empty for other tokens.
    pub fn word(&self) -> &str {
        match &self.kind {
            TokenKind::Keyword(word) => word,
            TokenKind::Symbol(symbol) => symbol,
            _ => "",
        }
    }

    pub fn unexpected(&self, wanted: &str) -> SyntaxError {
        let found = match &self.kind {
            TokenKind::Keyword(word) | TokenKind::Name(word) => quoted(word.as_bytes()),
            TokenKind::Symbol(symbol) => format!("`{symbol}`"),
            TokenKind::Constant(Expr::String(_)) => "a string".into(),
            TokenKind::Constant(_) => "a number".into(),
            TokenKind::End => "the end of the file".into(),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }
}

/// The tokens of `text`, the last of which is [`TokenKind::End`].
pub(crate) fn tokens(text: &[u8]) -> Result<Vec<Token>, SyntaxError> {
    let mut next = Token {
        kind: TokenKind::End,
        line: 1,
        column: 1,
    };
    if text.len() > MAX_BYTES {
        return Err(next.error(format!(
            "the grammar is larger than {} KiB; shorten it with REP",
            MAX_BYTES >> 10
        )));
    }
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(next.error("the file is in UTF-16; save it as UTF-8"));
    }
    let mut rest = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let mut tokens = Vec::new();
    while !rest.is_empty() {
        let (kind, length) = scan(rest).map_err(|message| next.error(message))?;
        tokens.extend(kind.map(|kind| Token { kind, ..next }));
        for at in 0..length {
            let ends_line =
                matches!(rest[at..], [b'\n' | b'\r', ..]) && !rest[at..].starts_with(b"\r\n");
            (next.line, next.column) = if ends_line {
                (next.line + 1, 1)
            } else {
                (next.line, next.column + 1)
            };
        }
        rest = &rest[length..];
    }
    tokens.push(next);
    Ok(tokens)
}

/// The longest prefix of `text` whose bytes all pass `test`.
pub(crate) fn leading(text: &[u8], test: impl Fn(&u8) -> bool) -> &[u8] {
    &text[..text
        .iter()
        .position(|byte| !test(byte))
        .unwrap_or(text.len())]
}

/// Scans the token at the start of `text`, and returns it with its length. White space and comments
/// give `None`.
fn scan(text: &[u8]) -> Result<(Option<TokenKind>, usize), String> {
    let word = |kind: fn(String) -> TokenKind, word: &[u8]| {
        (Some(kind(word.escape_ascii().to_string())), word.len())
    };
    let constant = |(value, length)| (Some(TokenKind::Constant(value)), length);
    match text {
        [b'#', ..] => Ok((None, leading(text, |byte| !b"\r\n".contains(byte)).len())),
        [byte, ..] if byte.is_ascii_whitespace() => Ok((None, 1)),
        [b'A'..=b'Z', ..] => Ok(word(
            TokenKind::Keyword,
            leading(text, u8::is_ascii_uppercase),
        )),
        [b'a'..=b'z', ..] => {
            let name = leading(text, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            if name
                .iter()
                .any(|byte| byte.is_ascii_uppercase() || *byte == b'_')
            {
                return Err(format!(
                    "{} is not a name; use only lower-case letters and digits",
                    quoted(name)
                ));
            }
            Ok(word(TokenKind::Name, name))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text).map(constant),
        [b'"', ..] => string(text).map(constant),
        [b'\'', ..] | [0xe2, 0x80, 0x98..=0x9d, ..] => {
            Err("a string needs plain double quotes: `\"`".into())
        }
        [b'/', b'/' | b'*', ..] => Err("a comment starts with `#`".into()),
        _ => match SYMBOLS
            .iter()
            .find(|symbol| text.starts_with(symbol.as_bytes()))
        {
            Some(symbol) => Ok((Some(TokenKind::Symbol(symbol)), symbol.len())),
            None => Err(format!(
                "unexpected character {}; remove it",
                quoted(&text[..1])
            )),
        },
    }
}

fn number(text: &[u8]) -> Result<(Expr, usize), String> {
    let digits = |from: usize| leading(&text[from..], u8::is_ascii_digit);
    let whole = digits(0);
    let mut length = whole.len();
    let (mut fraction, mut exponent): (&[u8], &[u8]) = (b"", b"");
    if text.get(length) == Some(&b'.') {
        fraction = digits(length + 1);
        length += 1 + fraction.len();
    }
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
        text[length..]
    {
        let end = length + 2 + digits(length + 2).len();
        exponent = &text[length + 1..end];
        length = end;
    }
    let value = decimal(whole, fraction, exponent).map_err(|stop| stop.message)?;
    match whole {
        _ if length > whole.len() => Ok((Expr::Float(value), length)),
        [b'0', _, ..] => Err("a leading zero could mean octal; remove it".into()),
        _ => Ok((Expr::Integer(value.to_integer()), length)),
    }
}

fn string(text: &[u8]) -> Result<(Expr, usize), String> {
    let mut bytes = Vec::new();
    let mut at = 1;
    loop {
        let (byte, length) = match text[at..] {
            [] => return Err("this string never ends; add the closing `\"`".into()),
            [b'"', ..] => return Ok((Expr::String(bytes), at + 1)),
            [b'\\', b'\n', ..] => (None, 2),
            [b'\\', b'\r', b'\n', ..] => (None, 3),
            [b'\\', b'n', ..] | [b'\r', b'\n', ..] => (Some(b'\n'), 2),
            [b'\\', b't', ..] => (Some(b'\t'), 2),
            [b'\\', b'r', ..] => (Some(b'\r'), 2),
            [b'\\', b'b', ..] => (Some(8), 2),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
            [b'\\', b'0'..=b'7', ..] => {
                let digits = leading(&text[at + 1..text.len().min(at + 4)], |byte| {
                    matches!(byte, b'0'..=b'7')
                });
                let code = digits
                    .iter()
                    .fold(0, |code, digit| code * 8 + u32::from(digit - b'0'));
                let byte = u8::try_from(code)
                    .map_err(|_| format!("`\\{code:o}` is not a byte; the largest is `\\377`"))?;
                (Some(byte), 1 + digits.len())
            }
            [byte, ..] => (Some(byte), 1),
        };
        bytes.extend(byte);
        at += length;
    }
}
