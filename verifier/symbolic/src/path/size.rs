//! Exploration by the size of the input. Each count and each length is a constant on a path, so that loops over the
//! input have known bounds. The paths on which one exceeds the explorer's size wait until that is raised.

use proofmark_smt::Term;

use crate::{Explorer, Halt, Path, Step};

/// With the counts fixed, most operations are on constants, and so many of them cost one unit of a budget.
pub(super) const STEPS_PER_UNIT: u64 = 8;

impl Explorer {
    /// An explorer that starts with the inputs whose counts are at most `size`.
    pub fn by_size(size: i128) -> Self {
        Self {
            size: Some(size),
            ..Self::new(usize::MAX)
        }
    }

    /// Raises the size, and resumes the deferred paths. Returns whether any path is left to explore.
    pub fn grow(&mut self, size: i128) -> bool {
        self.size = Some(size);
        self.deepen(usize::MAX)
    }

    /// The greatest value that a count could have had, on the paths so far. `None` if they had no count.
    pub fn greatest_count(&self) -> Option<i128> {
        self.greatest_count
    }
}

impl Path<'_> {
    pub fn fixes_counts(&self) -> bool {
        self.explorer.size.is_some()
    }

    /// Gives each value of a count a path of its own, if the explorer goes by size, and returns this path's value.
    /// `unknown` must lie in the range on every valid input.
    pub fn count(&mut self, unknown: Term, (low, high): (i128, i128)) -> Step<Term> {
        if let Some(&known) = self.counts.get(&unknown) {
            return Ok(known);
        }
        if !self.fixes_counts() || unknown.constant().is_some() {
            return Ok(unknown);
        }
        for value in low..=high {
            self.spend(1)?;
            if !self
                .replay()
                .map_or_else(|| self.take_value(value, high), Ok)?
            {
                continue;
            }
            self.assume_always(unknown.equals(value))?;
            self.counts.insert(unknown, value.into());
            return Ok(value.into());
        }
        Err(Halt::Ended)
    }

    /// Takes this value of a count, and leaves the greater ones to later paths.
    fn take_value(&mut self, value: i128, high: i128) -> Step<bool> {
        self.reach(value, high)?;
        if value < high {
            (self.explorer.pending).push([&self.trail[..], &[false]].concat());
        }
        self.record(&[true]);
        Ok(true)
    }

    /// The value that [`Self::count`] has given this unknown, or else the unknown itself.
    pub(crate) fn counted(&self, unknown: Term) -> Term {
        self.counts.get(&unknown).copied().unwrap_or(unknown)
    }

    /// Defers the path if a count, which may be up to `greatest`, has passed the explorer's size.
    pub(crate) fn reach(&mut self, count: i128, greatest: i128) -> Step<()> {
        let Some(size) = self.explorer.size else {
            return Ok(());
        };
        self.explorer.greatest_count = self.explorer.greatest_count.max(Some(greatest));
        if count > size {
            self.explorer.deferred.push(self.trail.clone());
            return Err(Halt::Deferred);
        }
        Ok(())
    }
}
