//! Reads any bytes as a C program, whether or not a compiler would.
//!
//! Text becomes tokens (`lexer`, `macros`), and tokens become statements (`parser`, `declarations`). Those lose
//! what costs a copier nothing to change (`normalize`), and what has no effect (`dead`).

mod dead;
mod declarations;
mod lexer;
mod macros;
mod normalize;
mod parser;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use lexer::{Lexer, Piece, Token, is_word};
use normalize::Library;

/// The most tokens that are read from one submission. The rest is ignored.
pub(crate) const MAX_TOKENS: usize = 100_000;

/// Some lines of one file, which is named by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lines {
    pub file: usize,
    pub first: u32,
    pub last: u32,
}

impl Lines {
    /// The smallest range that covers both. They must be in one file.
    pub(crate) fn join(self, other: Self) -> Self {
        Self {
            file: self.file,
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Function,
    Parameter,
    /// A `struct`, `union` or `enum`, whose members are its children.
    Record,
    /// The declaration of one name. Its initializer follows as an assignment.
    Declaration,
    Expression,
    If,
    /// A child of its `If`.
    Else,
    /// Any loop. The first part of a `for` comes before it, and the third is its last child.
    Loop,
    Switch,
    /// A `case`, `default` or the target of a `goto`.
    Label,
    Jump,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Symbol<'a> {
    /// A name that the author chose. Only the equality of two names matters.
    Name(u32),
    Fixed(Token<'a>),
}

/// A statement without its body, which is the later statements whose parent it is.
#[derive(Clone, Debug)]
pub(crate) struct Statement<'a> {
    pub role: Role,
    pub parent: Option<usize>,
    pub lines: Lines,
    /// The tokens as they were written.
    pub tokens: Vec<Token<'a>>,
    /// What it declares or defines.
    pub name: Option<Token<'a>>,
    /// The normalized tokens, without the details that a copier changes.
    pub symbols: Vec<Symbol<'a>>,
}

impl<'a> Statement<'a> {
    /// The names of the functions that it calls.
    pub fn calls(&self) -> impl Iterator<Item = Token<'a>> {
        let pairs = self.tokens.windows(2).filter(|_| self.name.is_none());
        pairs
            .filter(|pair| pair[1] == b"(" && is_word(pair[0]) && !parser::is_keyword(pair[0]))
            .map(|pair| pair[0])
    }

    pub fn has(&self, token: &[u8]) -> bool {
        self.tokens.contains(&token)
    }

    pub fn names(&self) -> impl Iterator<Item = u32> {
        self.symbols.iter().filter_map(|symbol| match symbol {
            Symbol::Name(name) => Some(*name),
            Symbol::Fixed(_) => None,
        })
    }
}

/// The tokens that some statements were made from, with their keywords, braces and bodies.
struct Extent {
    statements: Range<usize>,
    tokens: Range<usize>,
}

/// The part of a program that has an effect.
pub(crate) struct Source<'a> {
    /// Each after its parent.
    pub statements: Vec<Statement<'a>>,
    /// The live tokens of each file, with the author's names replaced by numbers.
    pub files: Vec<Vec<Symbol<'a>>>,
}

impl<'a> Source<'a> {
    pub fn read(files: &[&'a [u8]]) -> Self {
        let (codes, mut statements) = (macros::expanded(files), Vec::new());
        let parse = |(file, code)| parser::parse(code, file, &mut statements);
        let extents: Vec<_> = codes.iter().enumerate().map(parse).collect();
        let library = Library::of(&statements);
        normalize::add_symbols(&mut statements, &library);
        let needed = dead::needed(&statements);
        let files = codes.iter().zip(&extents).map(|(code, extents)| {
            normalize::nameless(dead::live(&code.tokens, extents, &needed), &library)
        });
        Self {
            files: files.collect(),
            statements: retained(statements, &needed),
        }
    }
}

/// The statements to `keep`, which must hold the parent of each.
pub(crate) fn retained<'a>(
    mut statements: Vec<Statement<'a>>,
    keep: &[bool],
) -> Vec<Statement<'a>> {
    let mut positions = Vec::with_capacity(statements.len());
    let mut kept = 0;
    statements.retain_mut(|statement| {
        let is_kept = keep[positions.len()];
        positions.push(kept);
        kept += usize::from(is_kept);
        statement.parent = statement.parent.map(|parent| positions[parent]);
        is_kept
    });
    statements
}

/// For each statement, the function or other outermost statement that it is part of.
pub(crate) fn roots(statements: &[Statement]) -> Vec<usize> {
    let mut roots = Vec::with_capacity(statements.len());
    for (at, statement) in statements.iter().enumerate() {
        roots.push(statement.parent.map_or(at, |parent| roots[parent]));
    }
    roots
}
