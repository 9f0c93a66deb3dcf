//! Tables of counts, as in `counts[letter - 'a']++`.
//!
//! Each element is kept as a sum of the tests that raised it. Two programs that count the same things then hold the same
//! sums, whereas a list of writes would leave it to the solver to count.

use proofmark_smt::Term;

use crate::{Array, Path, Step};

/// The most elements that one write may be spread over.
const MAX_ELEMENTS: i128 = 128;

impl Array {
    /// Writes `value` at an unknown index below `length`, if that adds a constant to an element of a small table.
    /// Returns whether it did.
    pub(crate) fn tally(
        &mut self,
        path: &Path,
        index: Term,
        value: Term,
        length: Term,
    ) -> Step<bool> {
        let (None, Some((low, high)), Some(length)) =
            (index.constant(), index.interval(), length.constant())
        else {
            return Ok(false);
        };
        let places = low.max(0)..length.min(high + 1);
        let unknown_writes = self.writes.iter().filter(|it| it.0.constant().is_none());
        if places.end - places.start > MAX_ELEMENTS || unknown_writes.count() > 1 {
            return Ok(false);
        }
        path.spend(self.cost(index))?;
        // The first write cannot be told from one that sets a flag, for which a list of writes is better.
        let (old, _) = self.element(index);
        let (None, Some(step)) = (old.constant(), (value - old).constant()) else {
            return Ok(false);
        };
        let raised = places.map(|place| {
            let (count, is_defined) = self.element(place.into());
            let raised = count + index.equals(place).term() * step.into();
            (is_defined == true.into()).then_some((Term::from(place), raised))
        });
        let Some(raised) = raised.collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        for (place, count) in raised {
            path.spend(8 + count.parts().1.len() as u64 / 2)?;
            self.write(place, count);
        }
        Ok(true)
    }
}
