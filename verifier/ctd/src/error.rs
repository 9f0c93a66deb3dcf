//! The errors for an invalid grammar and for an invalid input.

/// A mistake in the text of a grammar. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct SyntaxError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// Why an input was not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "line {line}, column {column} of the input: {message} (line {grammar_line} of the grammar)"
)]
pub struct Mismatch {
    pub kind: MismatchKind,
    /// The position of the part among [`crate::InputGrammar::parts`].
    pub part: usize,
    /// The byte offset in the whole input. `line` and `column` give the same position in its part, counted from 1.
    pub offset: usize,
    pub line: usize,
    pub column: usize,
    pub grammar_line: usize,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MismatchKind {
    /// The input is invalid.
    Rejected,
    /// The grammar could not decide: an unset variable, a division by zero, a limit on work.
    Fault,
}

/// Why a run of the grammar ended early. It becomes a [`Mismatch`] once the position is added.
#[derive(Debug)]
pub(crate) struct Stop {
    pub kind: MismatchKind,
    pub message: String,
}

pub(crate) fn reject<T>(message: impl Into<String>) -> Result<T, Stop> {
    Err(Stop {
        kind: MismatchKind::Rejected,
        message: message.into(),
    })
}

pub(crate) fn fault<T>(message: impl Into<String>) -> Result<T, Stop> {
    Err(Stop {
        kind: MismatchKind::Fault,
        message: message.into(),
    })
}

/// Quotes, escapes and truncates bytes for use in a message.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 40;
    let more = if bytes.len() > SHOWN { "..." } else { "" };
    format!("`{}{more}`", bytes[..bytes.len().min(SHOWN)].escape_ascii())
}
