//! Turns a submission into a set of hashes, of several kinds.
//!
//! Four kinds describe the code, and each survives more disguise than the one before. The robust
//! ones find a disguised copy. The fragile ones, and the three kinds of `habits`, tell a copy from
//! another student's version of the same idea.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::habits::{Habits, runs};
use super::runs::Runs;
use crate::source::{Lexer, MAX_TOKENS, Piece, Role, Source, Statement, roots};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// A run of tokens as they were written. It survives new layout and comments.
    Written,
    /// A run of the tokens that have an effect. It also survives renaming, macros and dead code.
    Nameless,
    /// A run across normalized statements. It also survives other loops, flipped tests and moved declarations.
    Flow,
    /// Two statements that use a variable one after the other. It also survives whatever is moved in between.
    Use,
    Name,
    Comment,
    Layout,
}

const KINDS: [Kind; 7] = [
    Kind::Written,
    Kind::Nameless,
    Kind::Flow,
    Kind::Use,
    Kind::Name,
    Kind::Comment,
    Kind::Layout,
];
const KIND_BITS: u32 = 3;

/// What of a program a fingerprint describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aspect {
    Code,
    Names,
    Comments,
    Layout,
}

impl Kind {
    pub fn of(hash: u32) -> Self {
        KINDS[hash as usize % (1 << KIND_BITS) % KINDS.len()]
    }

    /// The weight of one fingerprint of this kind. Runs overlap, so a line has many and each weighs
    /// little. A line has few uses, and a whole program has few names.
    pub fn weight(self) -> u32 {
        match self {
            Self::Use => 4,
            Self::Name => 12,
            _ => 2,
        }
    }

    pub fn aspect(self) -> Aspect {
        match self {
            Self::Written | Self::Nameless | Self::Flow | Self::Use => Aspect::Code,
            Self::Name => Aspect::Names,
            Self::Comment => Aspect::Comments,
            Self::Layout => Aspect::Layout,
        }
    }

    /// Whether a new fingerprint of this kind shows that the student typed something. The other
    /// kinds may change without that: an editor may change the layout, and a missing header changes
    /// what macros expand to.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Written | Self::Name | Self::Comment)
    }
}

const WRITTEN_RUN: usize = 6;
const NAMELESS_RUN: usize = 12;
const FLOW_RUN: usize = 6;

/// All that comparing needs of one submission. It holds none of the submission's text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprints {
    /// The hashes are ascending and distinct. The lowest bits are the kind.
    pub(super) hashes: Vec<u32>,
}

impl Fingerprints {
    pub(crate) fn of(files: &[&[u8]], source: &Source) -> Self {
        let mut prints = Self::default();
        let mut room = MAX_TOKENS;
        for file in files {
            let code = Lexer::new(file).filter(|&(piece, _)| piece == Piece::Code);
            let tokens: Vec<_> = code
                .take(room)
                .map(|(_, token)| FxBuildHasher.hash_one(token))
                .collect();
            room -= tokens.len();
            prints.add(Kind::Written, runs(&tokens, WRITTEN_RUN));
        }
        for file in &source.files {
            prints.add(Kind::Nameless, Runs::of(file).each(NAMELESS_RUN));
        }
        let steps = steps(&source.statements);
        for function in steps.chunk_by(|a, b| a.0 == b.0) {
            let statements = function.iter().map(|&(_, statement)| statement);
            prints.add(Kind::Flow, Runs::across(statements).each(FLOW_RUN));
        }
        prints.add(Kind::Use, uses(&steps));
        let habits = Habits::of(files);
        prints.add(Kind::Name, habits.names);
        prints.add(Kind::Comment, habits.comments);
        prints.add(Kind::Layout, habits.layout);
        prints.hashes.sort_unstable();
        prints.hashes.dedup();
        prints.hashes.shrink_to_fit();
        prints
    }

    fn add(&mut self, kind: Kind, hashes: impl IntoIterator<Item = u64>) {
        let short = |hash: u64| ((hash ^ hash >> 32) as u32) << KIND_BITS | kind as u32;
        self.hashes.extend(hashes.into_iter().map(short));
    }
}

/// The statements that do something, each with the position of its function.
pub(super) fn steps<'s, 'a>(statements: &'s [Statement<'a>]) -> Vec<(usize, &'s Statement<'a>)> {
    let rooted = roots(statements).into_iter().zip(statements);
    let declares = |role| matches!(role, Role::Declaration | Role::Parameter | Role::Function);
    rooted
        .filter(|(_, statement)| !declares(statement.role))
        .collect()
}

/// A longer statement is a table of data, and pairing it once for each of its names would take long.
const LONGEST_USE: usize = 200;

fn uses(steps: &[(usize, &Statement)]) -> Vec<u64> {
    let (mut last_use, mut pairs) = (FxHashMap::default(), Vec::new());
    for (at, (_, statement)) in steps.iter().enumerate() {
        if statement.symbols.len() <= LONGEST_USE {
            let before = statement
                .names()
                .filter_map(|name| last_use.insert(name, at));
            pairs.extend(
                before
                    .filter(|&before| before != at)
                    .map(|before| [before, at]),
            );
        }
    }
    pairs.dedup();
    let hash = |pair: [usize; 2]| Runs::across(pair.map(|at| steps[at].1)).whole();
    pairs.into_iter().map(hash).collect()
}
