//! Hashes what a compiler ignores: the names, comments and layout that an author chose.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::source::{Lexer, MAX_TOKENS, Piece, Token, is_word};

const COMMENT_RUN: usize = 3;
const LAYOUT_RUN: usize = 4;

/// One submission's hashes, in any order and with repetitions.
#[derive(Default)]
pub(super) struct Habits {
    /// Each name and number.
    pub names: Vec<u64>,
    /// Each run of words in a comment, whatever their case and punctuation.
    pub comments: Vec<u64>,
    /// Each run of tokens with the white space before them. All names, numbers and literals count as one token.
    pub layout: Vec<u64>,
}

impl Habits {
    pub fn of(files: &[&[u8]]) -> Self {
        let (mut habits, mut room) = (Self::default(), MAX_TOKENS);
        for file in files {
            let (mut spaced, mut space) = (Vec::new(), Vec::new());
            for (piece, token) in Lexer::new(file) {
                match piece {
                    _ if room == 0 => break,
                    Piece::Break => space.push(b'\n'),
                    Piece::Blank if token[0] == b'\\' => space.extend(b"\\\n"),
                    Piece::Blank => space.extend(token),
                    Piece::Comment => habits.add_comment(token),
                    Piece::Code => {
                        let is_name = is_name_or_number(token);
                        if is_name {
                            habits.names.push(FxBuildHasher.hash_one(token));
                        }
                        let is_operand = is_name || matches!(token[0], b'"' | b'\'');
                        let operator = (!is_operand).then_some(token);
                        spaced.push(FxBuildHasher.hash_one((&space, operator)));
                        space.clear();
                        room -= 1;
                    }
                }
            }
            habits.layout.extend(runs(&spaced, LAYOUT_RUN));
        }
        habits
    }

    fn add_comment(&mut self, comment: Token) {
        let words = comment.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        let words: Vec<_> = words
            .filter(|word| !word.is_empty())
            .take(MAX_TOKENS.saturating_sub(self.comments.len()))
            .map(|word| FxBuildHasher.hash_one(word.to_ascii_lowercase()))
            .collect();
        self.comments.extend(runs(&words, COMMENT_RUN));
    }
}

fn is_name_or_number(token: Token) -> bool {
    is_word(token) || matches!(token, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}

/// Hashes each window of `length` hashes. A shorter list counts as one window.
pub(super) fn runs(hashes: &[u64], length: usize) -> impl Iterator<Item = u64> {
    let windows = hashes.windows(hashes.len().clamp(1, length));
    windows.map(|run| FxBuildHasher.hash_one(run))
}
