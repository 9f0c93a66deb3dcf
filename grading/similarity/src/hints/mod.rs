//! Says in words how a submission's structure differs from the model solutions.
//!
//! Each file is one rule. A rule reports only what no model does, so an approach in `alternatives/`
//! gets no hint.

mod chain;
mod length_test;
mod long_function;
mod nesting;
mod recursion;
mod repetition;
mod surplus;

use serde::{Deserialize, Serialize};

use crate::outline::Outline;
use crate::source::{Lines, Source};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    pub kind: String,
    pub lines: Lines,
    pub message: String,
}

/// The reference, and then the alternatives.
pub struct Models<'a> {
    all: Vec<Outline<'a>>,
    pub(crate) with_main: bool,
}

/// The position of a statement, and what is to be said of it.
type Remark = (usize, String);
type Rule = fn(&Outline, &Models) -> Option<Remark>;

/// In each list only the first rule that applies gives a hint, since the others would repeat it.
const RULES: [&[(&str, Rule)]; 5] = [
    &[
        ("chain", chain::remark),
        ("repetition", repetition::remark),
        ("many_branches", surplus::branches),
    ],
    &[("nesting", nesting::remark), ("many_loops", surplus::loops)],
    &[("strlen_in_condition", length_test::remark)],
    &[("recursion", recursion::remark)],
    &[("long_function", long_function::remark)],
];

impl<'a> Models<'a> {
    /// Each model is given as its files. A function assignment is read without `main`.
    pub fn new(models: &[Vec<&'a [u8]>], with_main: bool) -> Self {
        let outline = |files: &Vec<_>| Outline::of(Source::read(files).statements, with_main);
        Self {
            all: models.iter().map(outline).collect(),
            with_main,
        }
    }

    pub(crate) fn hints(&self, outline: &Outline) -> Vec<Hint> {
        if self
            .all
            .first()
            .is_none_or(|reference| reference.functions.is_empty())
        {
            return Vec::new();
        }
        let hint = |&(kind, rule): &(&str, Rule)| {
            let (at, message) = rule(outline, self)?;
            Some(Hint {
                kind: kind.into(),
                lines: outline.statements[at].lines,
                message,
            })
        };
        let mut hints: Vec<_> = RULES
            .iter()
            .filter_map(|rules| rules.iter().find_map(hint))
            .collect();
        hints.sort_by_key(|hint| hint.lines);
        hints
    }

    fn reference(&self) -> &Outline<'a> {
        &self.all[0]
    }

    /// The most that any model has.
    fn most(&self, measure: impl Fn(&Outline) -> usize) -> usize {
        self.all.iter().map(measure).max().unwrap_or(0)
    }
}

/// A function's name, cut to a length that fits a sentence.
fn name(outline: &Outline, function: usize) -> String {
    let name = outline.statements[function].name.unwrap_or_default();
    String::from_utf8_lossy(name).chars().take(40).collect()
}
