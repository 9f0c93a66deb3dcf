//! One variable for a term that several runs hold.
//!
//! A state is still an instance of its node, since the variable has that term as its value. Runs that go on to
//! compute alike then make the very same terms, and their equality needs neither an invariant nor the solver.

use super::Cut;
use crate::{Interval, Kind, Term};

/// The variables of the first run, which later runs may take.
#[derive(Clone, Default)]
pub(super) struct Twins {
    offers: Vec<Offer>,
    /// Of the register that is being replaced.
    name: Option<String>,
}

#[derive(Clone)]
struct Offer {
    number: usize,
    name: Option<String>,
    is_taken: bool,
}

impl Cut {
    /// With `shares`, a later run that holds the very term that the first run does gets the same variable.
    pub fn sharing(self, shares: bool) -> Self {
        let twins = shares.then(Twins::default);
        Self { twins, ..self }
    }

    pub(super) fn name_next(&mut self, name: Option<&String>) {
        if let Some(twins) = &mut self.twins {
            twins.name = name.cloned();
        }
    }

    /// The variable that `term` shares. In the first run there is none, and the next variable is put on offer.
    pub(super) fn twin(&mut self, term: Term, range: Interval, kind: Kind) -> Option<Term> {
        let Twins { offers, name } = self.twins.as_mut()?;
        if self.origin.run == 0 {
            offers.push(Offer {
                number: self.kinds.len(),
                name: name.clone(),
                is_taken: false,
            });
            return None;
        }
        let fitting = offers.iter_mut().filter(|Offer { number, .. }| {
            (self.values.numbers[*number], self.kinds[*number]) == (term, kind)
                && self.variables.numbers[*number].interval() == range
        });
        // Variables that are equal by chance part later, so they are paired by their names, or else in their order.
        let offer = fitting.min_by_key(|offer| (offer.name != *name, offer.is_taken))?;
        offer.is_taken = true;
        Some(self.variables.numbers[offer.number])
    }
}
