//! The parts of one input, joined into one text so that a span can name any value in any of them.

use std::ops::{Deref, Range};

/// Bytes of the input, and what replaces them. The bytes lie within one part.
pub(crate) type Edit = (Range<usize>, Vec<u8>);

/// One filler byte stands between two parts, so even an empty span belongs to only one. A part may hold any bytes, so
/// the fillers are known by their offsets.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Joined {
    pub bytes: Vec<u8>,
    fillers: Vec<usize>,
}

impl Deref for Joined {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Joined {
    pub fn of<'p>(parts: impl IntoIterator<Item = &'p [u8]>) -> Self {
        let mut joined = Self::default();
        for (number, part) in parts.into_iter().enumerate() {
            if number > 0 {
                joined.start_part();
            }
            joined.bytes.extend_from_slice(part);
        }
        joined
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.fillers.clear();
    }

    pub fn start_part(&mut self) {
        self.fillers.push(self.bytes.len());
        self.bytes.push(0);
    }

    pub fn span(&self, part: usize) -> Range<usize> {
        let start = part
            .checked_sub(1)
            .map_or(0, |before| self.fillers[before] + 1);
        start..self.fillers.get(part).copied().unwrap_or(self.bytes.len())
    }

    pub fn part(&self, part: usize) -> &[u8] {
        &self.bytes[self.span(part)]
    }

    /// Applies `edits`. An edit that overlaps an earlier one deletes its span and inserts nothing.
    pub fn edited(&self, mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|(span, _)| (span.start, usize::MAX - span.end));
        let (mut result, mut copied) = (Self::default(), 0);
        for (span, replacement) in edits {
            if span.start >= copied {
                result.copy(self, copied..span.start);
                result.bytes.extend(replacement);
            }
            copied = copied.max(span.end);
        }
        result.copy(self, copied..self.len());
        result
    }

    fn copy(&mut self, from: &Self, span: Range<usize>) {
        let (inside, start) = (
            from.fillers.iter().filter(|at| span.contains(at)),
            self.len(),
        );
        self.fillers
            .extend(inside.map(|at| start + at - span.start));
        self.bytes.extend_from_slice(&from.bytes[span]);
    }
}
