//! Code that is written out several times, with other names and constants, belongs in a function or a loop.
//!
//! ```c
//! if (a < b) n = a; else n = b;
//! if (c < d) m = c; else m = d;
//! if (e < f) k = e; else k = f;
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::{Models, Remark};
use crate::in_words;
use crate::outline::Outline;
use crate::source::{Role, Statement, Symbol};

/// The most neighbouring statements that are tried as one piece.
const LONGEST: usize = 8;
/// The number of symbols that make a piece worth a function, if it occurs twice, and if it occurs
/// more often.
const TWICE: usize = 36;
const MORE_OFTEN: usize = 8;
const LINES_NAMED: usize = 5;

/// A statement with all that is inside it.
#[derive(Clone, Default)]
struct Tree {
    shape: FxHasher,
    symbols: usize,
    statements: usize,
}

struct Repeat {
    /// Where each copy starts.
    places: Vec<usize>,
    symbols: usize,
    /// Past the last statement of the latest copy, so that copies do not overlap.
    end: usize,
}

impl Repeat {
    /// The symbols that writing it once would save.
    fn waste(&self) -> usize {
        self.symbols * (self.places.len() - 1)
    }
}

pub(super) fn remark(outline: &Outline, models: &Models) -> Option<Remark> {
    let allowed = models.most(|model| {
        repeats(model)
            .map(|repeat| repeat.waste())
            .max()
            .unwrap_or(0)
    });
    let worth = |repeat: &Repeat| {
        repeat.symbols
            >= if repeat.places.len() == 2 {
                TWICE
            } else {
                MORE_OFTEN
            }
    };
    let worst = repeats(outline).filter(worth).max_by_key(|repeat| {
        (
            repeat.waste(),
            Reverse(repeat.places[0]),
            repeat.places.len(),
        )
    });
    let places = worst.filter(|worst| worst.waste() > 2 * allowed)?.places;

    let reference = models.reference();
    let theirs = if reuses_a_function(reference) {
        "calls a function"
    } else if reference.count(Role::Loop) > outline.count(Role::Loop) {
        "has a loop"
    } else {
        "has no such repetition"
    };
    let mut lines: Vec<_> = places
        .iter()
        .map(|&at| outline.statements[at].lines.first.to_string())
        .collect();
    lines.dedup();
    if lines.len() > LINES_NAMED {
        lines.splice(LINES_NAMED.., ["…".into()]);
    }
    let times = match places.len() {
        2 => "twice".into(),
        more => format!("{} times", in_words(more)),
    };
    let plural = if lines.len() > 1 { "s" } else { "" };
    let message = format!(
        "the same code {times} (line{plural} {}), where the reference {theirs}",
        lines.join(", ")
    );
    Some((places[0], message))
}

fn reuses_a_function(outline: &Outline) -> bool {
    let calls = (0..outline.statements.len()).flat_map(|at| {
        outline
            .callees(at)
            .filter(move |&callee| callee != outline.roots[at])
    });
    let mut calls: Vec<_> = calls.collect();
    calls.sort_unstable();
    calls.windows(2).any(|pair| pair[0] == pair[1])
}

fn is_step(statement: &Statement) -> bool {
    !matches!(
        statement.role,
        Role::Declaration | Role::Parameter | Role::Function | Role::Record
    )
}

/// The pieces that occur more than once. A piece must hold a test, a loop or several different
/// statements, since repeated calls are what the hint recommends.
fn repeats(outline: &Outline) -> impl Iterator<Item = Repeat> + use<> {
    let trees = trees(&outline.statements);
    let mut siblings = BTreeMap::<_, Vec<_>>::new();
    for (at, statement) in outline.statements.iter().enumerate() {
        if is_step(statement) && statement.role != Role::Else {
            siblings.entry(statement.parent).or_default().push(at);
        }
    }
    let mut pieces = FxHashMap::<_, Repeat>::default();
    for (siblings, length) in siblings
        .values()
        .flat_map(|it| (1..=LONGEST).map(move |length| (it, length)))
    {
        for piece in siblings.windows(length) {
            let shapes: Vec<_> = piece.iter().map(|&at| trees[at].shape.finish()).collect();
            let is_varied = length > 2 && shapes.windows(2).all(|pair| pair[0] != pair[1]);
            if !is_varied && piece.iter().all(|&at| trees[at].statements == 1) {
                continue;
            }
            let repeat = pieces
                .entry(FxBuildHasher.hash_one(shapes))
                .or_insert_with(|| Repeat {
                    places: Vec::new(),
                    symbols: piece.iter().map(|&at| trees[at].symbols).sum(),
                    end: 0,
                });
            let overlaps = repeat
                .places
                .last()
                .is_some_and(|&last| (last..repeat.end).contains(&piece[0]));
            if !overlaps {
                repeat.places.push(piece[0]);
                repeat.end = piece[length - 1] + 1;
            }
        }
    }
    let repeats = pieces
        .into_values()
        .filter(|repeat| repeat.places.len() > 1);
    repeats.map(|mut repeat| {
        repeat.places.sort_unstable();
        repeat
    })
}

fn trees(statements: &[Statement]) -> Vec<Tree> {
    let mut trees = vec![Tree::default(); statements.len()];
    for (at, statement) in statements
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, it)| is_step(it))
    {
        let tree = &mut trees[at];
        statement.role.hash(&mut tree.shape);
        for symbol in &statement.symbols {
            match symbol {
                Symbol::Name(_) | Symbol::Fixed([b'0'..=b'9' | b'\'', ..]) => {
                    tree.shape.write_u8(1)
                }
                Symbol::Fixed(token) => tree.shape.write(token),
            }
        }
        tree.symbols += 1 + statement.symbols.len();
        tree.statements += 1;
        let tree = tree.clone();
        if let Some(parent) = statement.parent {
            trees[parent].shape.write_u64(tree.shape.finish());
            trees[parent].symbols += tree.symbols;
            trees[parent].statements += tree.statements;
        }
    }
    trees
}
