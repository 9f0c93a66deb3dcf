//! Lets several runs share one variable of a node where they hold the same term.
//!
//! This is sound: the state is still an instance of its node, since the variable has that term as its value. Runs that
//! then compute the same things build identical terms, whose equality needs neither an invariant nor the solver.

use super::Cut;
use crate::{Interval, Kind, Term};

/// The variables of the first run, which later runs may share.
#[derive(Clone, Default)]
pub(super) struct Twins {
    offers: Vec<Offer>,
    /// The source name of the register that is being replaced.
    name: Option<String>,
}

#[derive(Clone)]
struct Offer {
    number: usize,
    name: Option<String>,
    is_taken: bool,
}

impl Cut {
    /// If `shares` is set, a later run that holds the same term as the first run gets the same variable.
    pub fn sharing(self, shares: bool) -> Self {
        let twins = shares.then(Twins::default);
        Self { twins, ..self }
    }

    pub(super) fn name_next(&mut self, name: Option<&String>) {
        if let Some(twins) = &mut self.twins {
            twins.name = name.cloned();
        }
    }

    /// The first run's variable for `term`, if there is one. In the first run itself it returns `None`, and records the
    /// next variable as a candidate.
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
        // Variables that are equal only by chance diverge later. So prefer a candidate with the same name, and then the
        // first unused one.
        let offer = fitting.min_by_key(|offer| (offer.name != *name, offer.is_taken))?;
        offer.is_taken = true;
        Some(self.variables.numbers[offer.number])
    }
}
