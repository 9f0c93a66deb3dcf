//! A stretch of the input whose bytes all come from one class, as in `[a-z]{0,100}`.

use std::rc::Rc;

use proofmark_smt::{Function, Term};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slice {
    pub draw: Function,
    /// The class, as sorted ranges of bytes.
    pub ranges: Rc<[(i128, i128)]>,
    /// The position at which `draw` chooses the first byte.
    pub start: Term,
    pub length: Term,
}

crate::encode_struct!(Slice, "slice": draw, ranges, start, length);

/// `byte` if it is in one of the ranges, and otherwise the start of the next. It must not lie beyond the last.
pub(super) fn member(byte: Term, ranges: &[(i128, i128)]) -> Term {
    ranges.windows(2).fold(byte, |others, pair| {
        let gap = (pair[0].1 + 1, pair[1].0 - 1);
        byte.within(gap).choose(pair[1].0.into(), others)
    })
}

impl Slice {
    pub fn byte(&self, index: Term) -> Term {
        member(self.draw.at(&[self.start + index]), &self.ranges)
    }

    pub fn may_hold(&self, byte: u8) -> bool {
        (self.ranges.iter()).any(|&(low, high)| (low..=high).contains(&byte.into()))
    }
}
