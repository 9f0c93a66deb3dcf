//! What a run prints, as bytes and whole conversions, and the comparison of two such outputs.
//!
//! Printing only appends to a queue. [`cancel`] passes each queue through the output rule's pattern, if there
//! is one, and cancels their common prefix. Equal items print equal text. Unequal items may do so too, so a difference
//! is only an alarm.

mod cases;
mod compare;
mod encoding;
mod filter;
mod matcher;
mod numeral;
mod pattern;
mod sharing;
mod tolerance;

use std::collections::VecDeque;

use proofmark_ir::format::Spec;
use proofmark_model::{OutputRule, settings};
use proofmark_smt::Term;
use serde::{Deserialize, Serialize};

use crate::printed::{self, Item, Printed};
use crate::{Path, Step};
use compare::{Comparison, Stream};
use matcher::Matcher;
use pattern::Pattern;

/// What is dropped before two outputs are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    Exact,
    /// Blanks at the end of a line, and empty lines at the end.
    Lines,
    /// All white space but the gaps between words.
    Tokens,
    /// All but what the pattern captures.
    Captures,
}

/// The differences that a proof ignores. The `[output]` rule ignores each of them too.
pub struct OutputEquivalence<'r> {
    spacing: Spacing,
    pattern: Option<Pattern>,
    ignore_case: bool,
    tolerance: Option<f64>,
    rule: &'r OutputRule,
}

impl<'r> OutputEquivalence<'r> {
    /// `None` if `rule`, which is made from `settings`, does not ignore all that `spacing` drops.
    pub fn new(
        settings: &settings::Output,
        rule: &'r OutputRule,
        spacing: Spacing,
    ) -> Option<Self> {
        use settings::Compare;
        let pattern = match (spacing, &settings.pattern, settings.compare) {
            (Spacing::Captures, Some(pattern), _) => Pattern::new(pattern, settings.ignore_case),
            (Spacing::Exact, ..)
            | (Spacing::Lines, None, Compare::Lines | Compare::Tokens)
            | (Spacing::Tokens, None, Compare::Tokens) => None,
            _ => return None,
        };
        // Before a pattern is applied, a letter's case or a number's digits may decide what it matches.
        let is_final = pattern.is_some() || settings.pattern.is_none();
        Some(Self {
            spacing,
            pattern,
            ignore_case: settings.ignore_case && is_final,
            tolerance: settings.float_tolerance.filter(|_| is_final),
            rule,
        })
    }

    /// The equivalence that ignores no difference.
    pub fn none(rule: &'r OutputRule) -> Self {
        Self {
            spacing: Spacing::Exact,
            pattern: None,
            ignore_case: false,
            tolerance: None,
            rule,
        }
    }

    pub(crate) fn exact(&self) -> Self {
        Self::none(self.rule)
    }

    /// The equivalence for a text that the rule's pattern does not apply to.
    pub(crate) fn without_pattern(&self) -> Self {
        match self.spacing {
            Spacing::Captures => self.exact(),
            _ => Self {
                pattern: None,
                ..*self
            },
        }
    }

    /// Whether [`Printed::unknown`] may be printed. Words and patterns would have to look inside it.
    pub fn allows_unknown_text(&self) -> bool {
        matches!(self.spacing, Spacing::Exact | Spacing::Lines) && self.tolerance.is_none()
    }

    pub fn spacing(&self) -> Spacing {
        self.spacing
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Output {
    /// The printed items that have not yet been passed through the pattern.
    printed: VecDeque<Item>,
    matcher: Matcher,
    /// The items that the output rule compares, and that have yet to be cancelled.
    stream: Stream,
}

impl Output {
    /// An empty output.
    pub fn exact() -> Self {
        Self::default()
    }

    /// The number of items that have not been compared yet.
    pub(crate) fn backlog(&self) -> usize {
        self.printed.len() + self.matcher.backlog() + self.stream.items.len()
    }

    pub(crate) fn has_slice(&self) -> bool {
        (self.printed.iter().chain(&self.stream.items)).any(|item| matches!(item, Item::Slice(..)))
    }

    /// The items that a node keeps. Long captures are forgotten first, so that there are finitely many nodes.
    pub(crate) fn kept_items(&mut self) -> impl Iterator<Item = &mut Item> {
        self.matcher.forget_long_captures();
        let captured = self.matcher.captures_mut().flat_map(|each| &mut each.items);
        (self.stream.items.iter_mut())
            .chain(captured)
            .chain(&mut self.printed)
    }

    /// The items of two outputs in pairs, if they have equally many and none has been compared.
    pub(crate) fn paired_with<'o>(
        &'o mut self,
        other: &'o Self,
    ) -> Option<impl Iterator<Item = (&'o mut Item, &'o Item)>> {
        let are_alike = self.printed.len() == other.printed.len()
            && (&self.matcher, &self.stream) == (&other.matcher, &other.stream);
        are_alike.then(|| self.printed.iter_mut().zip(&other.printed))
    }

    /// The current position, for [`Self::since`]. It is valid until the outputs are next compared.
    pub fn mark(&self) -> usize {
        self.printed.len()
    }

    pub fn since(&self, mark: usize) -> Printed {
        Printed(self.printed.range(mark..).copied().collect())
    }

    pub fn append(&mut self, printed: &Printed) {
        self.printed.extend(&printed.0);
    }

    pub fn text(&mut self, path: &mut Path, text: &[u8]) -> Step<()> {
        self.printed.extend(printed::text(text));
        path.spend(text.len() as u64)
    }

    pub fn byte(&mut self, path: &mut Path, value: Term) -> Step<()> {
        self.item(path, Item::Byte(value))
    }

    pub(crate) fn item(&mut self, path: &mut Path, item: Item) -> Step<()> {
        self.printed.push_back(item);
        path.spend(1)
    }

    /// Prints a number. `value` is an integer's value, or a float's key.
    pub fn number(&mut self, path: &mut Path, spec: Spec, value: Term) -> Step<()> {
        self.item(path, Item::Number(spec, value))
    }

    /// Splits the output into bytes. `None` if it holds a number that cannot be split.
    pub fn into_bytes(mut self, path: &mut Path) -> Step<Option<Vec<Term>>> {
        let mut bytes = Vec::new();
        while let Some(&item) = self.printed.get(bytes.len()) {
            match item {
                Item::Byte(byte) => bytes.push(byte),
                _ if numeral::refine(path, &mut self.printed, bytes.len())? => {}
                _ => return Ok(None),
            }
        }
        Ok(Some(bytes))
    }
}

/// Drops the common prefix of the reference's and the submission's output. `ended` says which runs print no more.
pub(crate) fn cancel(
    path: &mut Path,
    mut outputs: [&mut Output; 2],
    ended: [bool; 2],
    equivalence: &OutputEquivalence,
) -> Step<()> {
    let complete = match &equivalence.pattern {
        Some(pattern) => filter::apply(path, pattern, &mut outputs, ended)?,
        None => {
            for output in &mut outputs {
                output.stream.items.append(&mut output.printed);
            }
            ended
        }
    };
    Comparison {
        equivalence,
        streams: outputs.each_mut().map(|output| &mut output.stream),
        complete,
    }
    .run(path)?;
    sharing::abbreviate(path, &mut outputs, equivalence.ignore_case)
}
