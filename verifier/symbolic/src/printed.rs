//! The pieces of an output. A number stays whole until something has to look inside it.

use std::collections::VecDeque;

use proofmark_ir::format::Spec;
use proofmark_smt::{Formula, Function, Term};

use crate::encoding::{Encode, variant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    Byte(Term),
    /// A number that this conversion prints. The term is an integer's value, or a float's key.
    Number(Spec, Term),
    /// The blanks, perhaps none, that fill such a number's field.
    Padding(Spec, Term),
    /// The digits of a non-negative number below 2^64, in the base that the conversion's letter selects.
    Digits(u8, Term),
    /// One of the runs of digits, counted from 0, in the text of a finite float that is not negative.
    Run(Spec, u8, Term),
    /// This many of an integer's bytes, the lowest first.
    Binary(u8, Term),
    /// The bytes that a function of the input automaton chooses: the first one's position, and their number, which is
    /// at least 1.
    Slice(Function, Term, Term),
    /// The end of a capture.
    End,
    /// Some text that is the same in both outputs.
    Shared(usize),
    /// The unknown text that a summarized call printed.
    Called(usize),
    /// Some text that has been forgotten, and so equals nothing.
    Unknown,
}

pub(crate) fn text(text: &[u8]) -> impl Iterator<Item = Item> {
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
            (Self::Binary(one, a), Self::Binary(other, b)) if one == other => a.equals(b),
            (Self::Run(one, i, a), Self::Run(other, j, b)) if (one, i) == (other, j) => a.equals(b),
            _ => return None,
        })
    }
}

impl Encode for Item {
    fn encode(&self) -> String {
        match self {
            Self::Byte(byte) => variant("byte", &[byte]),
            Self::Number(spec, value) => variant("number", &[spec, value]),
            Self::Padding(spec, value) => variant("padding", &[spec, value]),
            Self::Digits(kind, value) => variant("digits", &[kind, value]),
            Self::Run(spec, kind, value) => variant("run", &[spec, kind, value]),
            Self::Binary(size, value) => variant("binary", &[size, value]),
            Self::Slice(draw, start, length) => variant("slice", &[draw, start, length]),
            Self::End => variant("end", &[]),
            Self::Shared(number) => variant("shared", &[number]),
            Self::Called(number) => variant("called", &[number]),
            Self::Unknown => variant("unknown", &[]),
        }
    }
}

/// Puts `parts` in the place of the item at `index`.
pub(crate) fn replace(items: &mut VecDeque<Item>, index: usize, parts: Vec<Item>) {
    items.remove(index);
    (parts.into_iter().enumerate()).for_each(|(offset, part)| items.insert(index + offset, part));
}

/// A part of an output.
#[derive(Clone, Debug)]
pub struct Printed(pub(crate) Vec<Item>);

impl Printed {
    /// Arbitrary text, which equals only itself, and only until the next pause. `call` must be unique on its path.
    pub fn unknown(call: usize) -> Self {
        Self(vec![Item::Called(call)])
    }
}
