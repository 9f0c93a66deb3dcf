//! Runs code for some values of one digit, without forking the path.

use proofmark_smt::{Digit, Formula};

use crate::{Halt, Path, Step};

/// The values of a digit that have taken the same branches as one chosen value.
pub(super) struct Case {
    digit: Digit,
    /// The position of the chosen value among the digit's ten.
    place: usize,
    /// The branches that were taken.
    holds: Formula,
}

impl Case {
    pub fn decide(&mut self, formula: Formula) -> Step<bool> {
        let table = self.digit.table(formula.node()).ok_or(Halt::Deferred)?;
        let truth = table[self.place] != 0;
        self.holds = self.holds & if truth { formula } else { !formula };
        Ok(truth)
    }
}

impl Path<'_> {
    /// Runs `code` along the branches that the digit's value at `place` takes, and also returns their conjunction. The
    /// code's assumptions and requirements apply only there. A branch on anything else gives [`Halt::Deferred`].
    pub(crate) fn in_case(
        &mut self,
        digit: Digit,
        place: usize,
        code: impl FnOnce(&mut Self) -> Step<()>,
    ) -> (Step<()>, Formula) {
        let holds = true.into();
        self.case = Some(Case {
            digit,
            place,
            holds,
        });
        let outcome = code(self);
        (outcome, self.case.take().map_or(holds, |case| case.holds))
    }

    pub(crate) fn is_in_case(&self) -> bool {
        self.case.is_some()
    }

    /// Where the current operation happens.
    pub(super) fn condition(&self) -> Formula {
        let guard = self.arm.formula() & self.guard;
        (self.case.as_ref()).map_or(guard, |case| guard & case.holds)
    }
}
