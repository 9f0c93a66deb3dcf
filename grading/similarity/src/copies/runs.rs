//! Hashes runs of symbols, so that two runs have one hash if they are equal after a renaming.

use std::hash::{BuildHasher, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};

use crate::source::{Role, Statement, Symbol};

/// A name is encoded as the distance to its last use, so `a = b + a` equals `x = y + x` but not
/// `x = y + y`.
#[derive(Clone, Copy)]
enum Code {
    Name { back: usize },
    Fixed(u64),
}

/// A name that was last used longer ago than this counts as new.
const MEMORY: usize = 32;

pub(super) struct Runs(Vec<Code>);

impl Runs {
    pub fn of(symbols: &[Symbol]) -> Self {
        let code = |(at, symbol): (usize, &Symbol)| match symbol {
            Symbol::Fixed(token) => Code::Fixed(FxBuildHasher.hash_one(token)),
            Symbol::Name(_) => {
                let mut earlier = symbols[..at].iter().rev().take(MEMORY);
                let back = earlier
                    .position(|other| other == symbol)
                    .unwrap_or(usize::MAX);
                Code::Name { back }
            }
        };
        Self(symbols.iter().enumerate().map(code).collect())
    }

    /// The statements one after the other, each behind a mark of its role.
    pub fn across<'s, 'a: 's>(statements: impl IntoIterator<Item = &'s Statement<'a>>) -> Self {
        let mut symbols = Vec::new();
        for statement in statements {
            symbols.push(Symbol::Fixed(match statement.role {
                Role::If => b"if",
                Role::Else => b"else",
                Role::Loop => b"while",
                Role::Switch => b"switch",
                _ => b";",
            }));
            symbols.extend(&statement.symbols);
        }
        Self::of(&symbols)
    }

    pub fn whole(&self) -> u64 {
        hash(&self.0)
    }

    pub fn each(&self, length: usize) -> impl Iterator<Item = u64> {
        self.0.windows(length).map(hash)
    }
}

fn hash(run: &[Code]) -> u64 {
    let mut hasher = FxHasher::default();
    for (at, &code) in run.iter().enumerate() {
        hasher.write_u64(match code {
            Code::Name { back } if back < at => 2 + back as u64,
            Code::Name { .. } => 1,
            Code::Fixed(hash) => hash,
        });
    }
    hasher.finish()
}
