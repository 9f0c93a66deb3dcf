//! What a run prints, as bytes and whole conversions, and the comparison of two such outputs.
//!
//! Equal items print equal text. Unequal items may too, so a difference is only an alarm.

use std::collections::VecDeque;

use proofmark_ir::format::{Spec, Style, is_space};
use serde::{Deserialize, Serialize};

use crate::{Cause, Cut, Kind, Path, Step, Term, Thread, integer};

/// Which differences of white space are dropped before two outputs are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    Exact,
    /// Blanks at the end of a line, and empty lines at the end.
    Lines,
    /// All but the gaps between words.
    Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    Byte(Term),
    /// An integer as the number that is printed, or the key of a float.
    Number(Spec, Term),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    spacing: Spacing,
    items: VecDeque<Item>,
    /// White space that counts only if something follows it.
    held: Vec<u8>,
}

fn byte(value: u8) -> Term {
    i128::from(value).into()
}

impl Output {
    pub fn new(spacing: Spacing) -> Self {
        Self {
            spacing,
            items: VecDeque::new(),
            held: Vec::new(),
        }
    }

    /// One that drops nothing.
    pub fn exact() -> Self {
        Self::new(Spacing::Exact)
    }

    /// How much it holds that has not been compared yet.
    pub(crate) fn backlog(&self) -> usize {
        self.items.len()
    }

    /// Puts variables of `cut` in the place of what is not constant.
    pub(crate) fn cut(&mut self, cut: &mut Cut) {
        for item in &mut self.items {
            match item {
                Item::Byte(byte) => cut.byte(byte),
                Item::Number(spec, term) if let Style::Floating(_) = spec.style => {
                    cut.replace(term, crate::float::KEYS, Kind::Float)
                }
                Item::Number(_, term) => cut.replace(
                    term,
                    Some((i64::MIN.into(), u64::MAX.into())),
                    Kind::Integer,
                ),
            }
        }
    }

    pub fn text(&mut self, path: &mut Path, text: &[u8]) -> Step<()> {
        text.iter()
            .try_for_each(|&each| self.byte(path, byte(each)))
    }

    pub fn byte(&mut self, path: &mut Path, value: Term) -> Step<()> {
        path.spend(1)?;
        let droppable: &[u8] = match self.spacing {
            Spacing::Exact => b"",
            Spacing::Lines => b" \t\r\n",
            Spacing::Tokens => b" \t\r\n\x0b\x0c",
        };
        match path
            .enumerate(value, droppable.iter().copied().map(i128::from))?
            .map(|value| value as u8)
        {
            Some(blank) if self.spacing == Spacing::Tokens && is_space(blank) => {
                self.held = vec![b' ']
            }
            Some(blank) if droppable.contains(&blank) => {
                while blank == b'\n' && self.held.pop_if(|last| *last != b'\n').is_some() {}
                self.held.push(blank);
            }
            _ => self.push(Item::Byte(value)),
        }
        Ok(())
    }

    /// A number always ends in something other than white space, unless it is aligned left.
    pub fn number(&mut self, path: &mut Path, spec: Spec, value: Term) -> Step<()> {
        if self.spacing != Spacing::Exact
            && (spec.left || spec.precision == Some(0) && matches!(spec.style, Style::Integer(..)))
        {
            let Some(bytes) = spell(path, spec, value)? else {
                return path.fail(Cause::Differs);
            };
            return bytes.into_iter().try_for_each(|each| self.byte(path, each));
        }
        self.push(Item::Number(spec, value));
        Ok(())
    }

    fn push(&mut self, item: Item) {
        self.items.extend(
            self.held
                .drain(..)
                .map(|blank| Item::Byte(byte(blank)))
                .chain([item]),
        );
    }

    /// `None` if it holds a number that cannot be spelled.
    pub fn into_bytes(mut self, path: &mut Path) -> Step<Option<Vec<Term>>> {
        let mut bytes = Vec::new();
        while let Some(&item) = self.items.front() {
            match item {
                Item::Byte(byte) => bytes.extend(self.items.pop_front().map(|_| byte)),
                Item::Number(..) if self.spell_front(path)? => {}
                Item::Number(..) => return Ok(None),
            }
        }
        Ok(Some(bytes))
    }

    /// Replaces the number at the front by its bytes, if it is one that can be spelled.
    fn spell_front(&mut self, path: &mut Path) -> Step<bool> {
        let Some(&Item::Number(spec, value)) = self.items.front() else {
            return Ok(false);
        };
        let Some(bytes) = spell(path, spec, value)? else {
            return Ok(false);
        };
        self.items.pop_front();
        bytes
            .into_iter()
            .rev()
            .for_each(|each| self.items.push_front(Item::Byte(each)));
        Ok(true)
    }
}

/// The bytes of a decimal integer. Each sign and each length is a path of its own.
fn spell(path: &mut Path, spec: Spec, value: Term) -> Step<Option<Vec<Term>>> {
    let (Style::Integer(ty, b'd'), None) = (spec.style, spec.precision) else {
        return Ok(None);
    };
    let negative = path.decide(value.below(0))?;
    let mut digits = integer::digits(path, if negative { -value } else { value })?.into_iter();
    // A number of ones with the same sign and length shows where the digits go.
    let ones = (0..digits.len()).fold(0i128, |ones, _| ones.saturating_mul(10) + 1);
    let pattern = match negative {
        true if ty.holds(-ones) => spec.integer(ty, b'd', -ones as u64),
        false if proofmark_ir::Int::U64.holds(ones) => {
            spec.integer(proofmark_ir::Int::U64, b'd', ones as u64)
        }
        _ => return Ok(None),
    };
    Ok(pattern
        .into_iter()
        .map(|each| {
            if each == b'1' {
                digits.next()
            } else {
                Some(byte(each))
            }
        })
        .collect())
}

/// Compares and drops as much output as both runs have printed.
pub fn settle(
    path: &mut Path,
    reference: &mut Thread,
    submission: &mut Thread,
    ignore_case: bool,
) -> Step<()> {
    let fold = |value: Term| {
        (value.within((65, 90)) & ignore_case.into()).choose(value + 32.into(), value)
    };
    let (expected, actual) = (&mut reference.output, &mut submission.output);
    while let Some((&one, &other)) = expected.items.front().zip(actual.items.front()) {
        let same = match (one, other) {
            (Item::Byte(a), Item::Byte(b)) => fold(a).equals(fold(b)),
            (Item::Number(spec, a), Item::Number(same, b)) if spec == same => a.equals(b),
            _ if expected.spell_front(path)? || actual.spell_front(path)? => continue,
            _ => false.into(),
        };
        path.require(same, || Cause::Differs)?;
        expected.items.pop_front();
        actual.items.pop_front();
    }
    let falls_short = |ended: &Thread, other: &Thread| {
        ended.ending.is_some() && ended.backlog() == 0 && other.backlog() > 0
    };
    path.require(
        (!(falls_short(reference, submission) || falls_short(submission, reference))).into(),
        || Cause::Differs,
    )
}
