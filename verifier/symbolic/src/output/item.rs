//! The pieces of an output. A number stays whole until something has to look inside it.

use std::collections::VecDeque;

use proofmark_ir::format::{Spec, Style};
use proofmark_smt::{Formula, KEYS, Term};

use super::numeral;
use crate::{Cut, Halt, Kind, Path, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Byte(Term),
    /// A number that this conversion prints. The term is an integer's value, or a float's key.
    Number(Spec, Term),
    /// The blanks, perhaps none, that fill such a number's field.
    Padding(Spec, Term),
    /// The digits of a non-negative number below 2^64, in the base that the conversion's letter selects.
    Digits(u8, Term),
    /// One of the runs of digits, counted from 0, in the text of a finite float that is not negative.
    Run(Spec, u8, Term),
    /// The end of a capture.
    End,
    /// Some text that is the same in both outputs.
    Shared(usize),
    /// The unknown text that a summarized call printed.
    Called(usize),
    /// Some text that has been forgotten, and so equals nothing.
    Unknown,
}

/// Alternatives, each with the condition under which it applies. The conditions are exhaustive.
pub(super) type Cases<T> = Vec<(Formula, T)>;

pub(super) fn text(text: &[u8]) -> impl Iterator<Item = Item> {
    text.iter().map(|&byte| Item::Byte(i128::from(byte).into()))
}

impl Item {
    pub fn constant(self) -> Option<u8> {
        match self {
            Self::Byte(byte) => byte.constant().map(|byte| byte as u8),
            _ => None,
        }
    }

    /// A sufficient condition for both items to print the same text. `None` unless they are of the same kind.
    pub fn same(self, other: Self, ignore_case: bool) -> Option<Formula> {
        let fold = |byte: Term| {
            (byte.within((65, 90)) & ignore_case.into()).choose(byte + 32.into(), byte)
        };
        Some(match (self, other) {
            (Self::Unknown, _) => return None,
            _ if self == other => true.into(),
            (Self::Byte(a), Self::Byte(b)) => fold(a).equals(fold(b)),
            (Self::Number(one, a), Self::Number(other, b))
            | (Self::Padding(one, a), Self::Padding(other, b))
                if one == other =>
            {
                a.equals(b)
            }
            (Self::Digits(one, a), Self::Digits(other, b)) if one == other => a.equals(b),
            (Self::Run(one, i, a), Self::Run(other, j, b)) if (one, i) == (other, j) => a.equals(b),
            _ => return None,
        })
    }

    pub fn cut(&mut self, cut: &mut Cut) {
        let (least, greatest) = (i64::MIN.into(), u64::MAX.into());
        match self {
            Self::Byte(byte) => cut.byte(byte),
            Self::Number(spec, term) | Self::Padding(spec, term) | Self::Run(spec, _, term) => {
                match spec.style {
                    Style::Floating(_) => cut.replace(term, KEYS, Kind::Float),
                    _ => cut.replace(term, Some((least, greatest)), Kind::Integer),
                }
            }
            Self::Digits(_, term) => cut.replace(term, Some((0, greatest)), Kind::Integer),
            Self::Called(_) => *self = Self::Unknown,
            Self::End | Self::Shared(_) | Self::Unknown => {}
        }
    }
}

/// Forks into one path for each feasible case.
pub(super) fn choose<T>(path: &mut Path, mut cases: Cases<T>) -> Step<T> {
    cases.retain(|(when, _)| when.constant() != Some(false));
    let (_, last) = cases.pop().ok_or(Halt::Ended)?;
    for (when, case) in cases {
        if path.decide(when)? {
            return Ok(case);
        }
    }
    Ok(last)
}

/// Puts `parts` in the place of the item at `index`.
pub(super) fn replace(items: &mut VecDeque<Item>, index: usize, parts: Vec<Item>) {
    items.remove(index);
    (parts.into_iter().enumerate()).for_each(|(offset, part)| items.insert(index + offset, part));
}

/// Replaces the item at `index` with its direct parts. Returns whether it has any.
pub(super) fn refine(path: &mut Path, items: &mut VecDeque<Item>, index: usize) -> Step<bool> {
    let Some(forms) = numeral::forms(path, items[index])? else {
        return Ok(false);
    };
    replace(items, index, choose(path, forms)?);
    Ok(true)
}
