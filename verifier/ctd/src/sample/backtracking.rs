//! Chronological backtracking over the values of one input, for assertions that leave so little room that random
//! values never pass them, as when 64 different squares must fill a chessboard.
//!
//! Each value is the first candidate, in ascending order, that passes its guards. After a dead end the input is written
//! again, with the next candidate for the last value that was written.

/// How many evenly spaced strings are candidates. That is every byte of a class of printable characters.
pub(super) const STRINGS: usize = 96;

#[derive(Clone, Default)]
pub(super) struct Backtracking {
    /// For each value, the candidate to start from. `None` for a size, which stays as it is.
    candidates: Vec<Option<usize>>,
    written: usize,
}

impl Backtracking {
    pub fn first_candidate(&self) -> usize {
        (self.candidates.get(self.written).copied().flatten()).unwrap_or(0)
    }

    pub fn note_written(&mut self, candidate: Option<usize>) {
        self.candidates
            .resize(self.candidates.len().max(self.written + 1), None);
        self.candidates[self.written] = candidate;
        self.written += 1;
    }

    /// How many values the last try has written.
    pub fn written(&self) -> usize {
        self.written
    }

    /// The same choices, but for the next candidate at `position`. `None` if that value is a size.
    pub fn raised(&self, position: usize) -> Option<Self> {
        let mut candidates = self.candidates.clone();
        *candidates.get_mut(position)?.as_mut()? += 1;
        Some(Self {
            candidates,
            written: 0,
        })
    }

    /// Prepares the next try after a dead end. Returns false if there is none.
    pub fn retreat(&mut self) -> bool {
        self.candidates.truncate(std::mem::take(&mut self.written));
        while self.candidates.pop_if(|it| it.is_none()).is_some() {}
        let last = self.candidates.last_mut().and_then(Option::as_mut);
        last.map(|candidate| *candidate += 1).is_some()
    }
}
