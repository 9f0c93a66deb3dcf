//! How a program goes about its task, as a few numbers that its names, layout and spelling do not change.

use serde::{Deserialize, Serialize};

use crate::in_words;
use crate::outline::Outline;
use crate::source::{Role, Statement, Symbol};

/// One countable feature of a program.
struct Trait {
    /// The singular phrase, and the plural that follows a count. Without a plural, only presence is
    /// recorded.
    words: (&'static str, Option<&'static str>),
    /// The distance between having one and having none.
    weight: u8,
    count: fn(&Outline) -> usize,
}

const fn counted(
    one: &'static str,
    many: &'static str,
    weight: u8,
    count: fn(&Outline) -> usize,
) -> Trait {
    Trait {
        words: (one, Some(many)),
        weight,
        count,
    }
}

const fn present(words: &'static str, weight: u8, count: fn(&Outline) -> usize) -> Trait {
    Trait {
        words: (words, None),
        weight,
        count,
    }
}

const TRAITS: [Trait; 24] = [
    present("recursion", 24, |it| it.recursive.iter().count()),
    counted("a triple loop", "triple loops", 16, |it| {
        nests(it, 3..=usize::MAX)
    }),
    counted("a double loop", "double loops", 16, |it| nests(it, 2..=2)),
    counted("a loop", "loops", 12, |it| nests(it, 1..=1)),
    counted("a helper function", "helper functions", 6, |it| {
        it.functions.len().saturating_sub(1)
    }),
    counted("a branch", "branches", 4, |it| it.count(Role::If)),
    present("nested branches", 5, nested_branches),
    present("compound conditions", 4, |it| with(it, &["&&", "||"])),
    present("the ?: operator", 6, |it| with(it, &["?"])),
    present("a switch", 8, |it| it.count(Role::Switch)),
    present("a break or goto", 3, |it| with(it, &["break", "goto"])),
    present("a swap", 8, swaps),
    counted("an array", "arrays", 8, |it| arrays(it, 1..=1)),
    present("a matrix", 10, |it| arrays(it, 2..=usize::MAX)),
    present("a table of values", 8, |it| it.has_table().into()),
    present("a struct", 10, |it| with(it, &["struct"])),
    present("heap memory", 12, |it| {
        with(it, &["malloc", "calloc", "realloc"])
    }),
    present("qsort or bsearch", 16, |it| with(it, &["qsort", "bsearch"])),
    present("string functions", 6, |it| {
        with(
            it,
            &[
                "strlen", "strcpy", "strncpy", "strcat", "strcmp", "strncmp", "strchr", "strstr",
                "strtok",
            ],
        )
    }),
    present("math functions", 8, |it| {
        with(
            it,
            &[
                "pow", "sqrt", "log", "log2", "log10", "exp", "floor", "ceil", "round", "fmod",
            ],
        )
    }),
    present("input by characters", 6, |it| {
        with(it, &["getchar", "getc", "fgetc"])
    }),
    present("input by lines", 6, |it| {
        with(it, &["fgets", "gets", "getline"])
    }),
    present("remainders", 6, |it| with(it, &["%", "%="])),
    present("bit operations", 8, |it| {
        with(it, &["<<", ">>", "|", "^", "<<=", ">>=", "|=", "&=", "^="])
    }),
];

/// The count of each of the traits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Approach([u8; TRAITS.len()]);

/// An approach as a point in a space with Manhattan distance.
#[derive(Clone, Copy)]
pub(super) struct Point([u8; TRAITS.len()]);

impl Approach {
    pub(crate) fn of(outline: &Outline) -> Self {
        Self(TRAITS.map(|it| {
            let most = if it.words.1.is_some() { 99 } else { 1 };
            (it.count)(outline).min(most) as u8
        }))
    }

    /// Puts the counts on a logarithmic scale: the step from 1 to 3 is as long as that from 0 to 1,
    /// or from 3 to 7.
    pub(super) fn point(&self) -> Point {
        let level = |count: u8| (u32::from(count) + 1).pow(4).ilog2();
        Point(std::array::from_fn(|at| {
            (level(self.0[at]) * u32::from(TRAITS[at].weight) / 4) as u8
        }))
    }

    /// As in "a double loop, a branch, a swap, an array".
    pub fn describe(&self) -> String {
        let words = TRAITS
            .iter()
            .zip(self.0)
            .filter_map(|(it, count)| match (it.words, count) {
                (_, 0) => None,
                ((_, Some(many)), 2..) => Some(format!("{} {many}", in_words(count.into()))),
                ((one, _), _) => Some(one.into()),
            });
        words
            .reduce(|all, more| format!("{all}, {more}"))
            .unwrap_or("no loop and no branch".into())
    }
}

impl Point {
    pub fn distance(&self, other: &Self) -> u32 {
        self.0
            .iter()
            .zip(other.0)
            .map(|(ours, theirs)| u32::from(ours.abs_diff(theirs)))
            .sum()
    }
}

type Range = std::ops::RangeInclusive<usize>;

fn nests(outline: &Outline, heights: Range) -> usize {
    outline
        .nests
        .iter()
        .filter(|&&at| heights.contains(&outline.heights[at]))
        .count()
}

fn arrays(outline: &Outline, dimensions: Range) -> usize {
    let declared = outline
        .positions(Role::Declaration)
        .map(|at| outline.statements[at].tokens.iter());
    declared
        .filter(|tokens| {
            dimensions.contains(&tokens.clone().filter(|&&token| token == b"[").count())
        })
        .count()
}

/// Counts the statements that have one of these tokens.
fn with(outline: &Outline, tokens: &[&str]) -> usize {
    let has_one =
        |statement: &&Statement| tokens.iter().any(|token| statement.has(token.as_bytes()));
    outline.statements.iter().filter(has_one).count()
}

fn nested_branches(outline: &Outline) -> usize {
    let parents = outline
        .positions(Role::If)
        .filter_map(|at| outline.statements[at].parent);
    parents
        .filter(|&parent| outline.statements[parent].role == Role::If)
        .count()
}

/// Counts the swaps, such as `t = a; a = b; b = t;`.
fn swaps(outline: &Outline) -> usize {
    let assignments = outline.positions(Role::Expression).filter_map(|at| {
        let symbols = &outline.statements[at].symbols;
        let equals = symbols
            .iter()
            .position(|&symbol| symbol == Symbol::Fixed(b"="))?;
        Some((&symbols[..equals], &symbols[equals + 1..]))
    });
    let assignments: Vec<_> = assignments.collect();
    let is_swap = |three: &&[(_, _)]| (0..3).all(|at| three[at].1 == three[(at + 1) % 3].0);
    assignments.windows(3).filter(is_swap).count()
}
