//! Lets several runs share one variable of a node where they hold the same term.
//!
//! This is sound: the state is still an instance of its node, since the variable has that term as its value. Runs that
//! then compute the same things build identical terms, whose equality needs neither an invariant nor the solver.

use proofmark_smt::{Interval, Term};

use super::Cut;
use crate::Kind;

/// The variables of the first run, which later runs may share.
#[derive(Clone, Default)]
pub(super) struct SharedVariables {
    candidates: Vec<Candidate>,
    /// The source name of the register that is being replaced.
    name: Option<String>,
}

#[derive(Clone)]
struct Candidate {
    number: usize,
    name: Option<String>,
    is_taken: bool,
}

impl Cut {
    /// If `shares` is set, a later run that holds the same term as the first run gets the same variable.
    pub fn sharing(self, shares: bool) -> Self {
        let sharing = shares.then(SharedVariables::default);
        Self { sharing, ..self }
    }

    pub(super) fn name_next(&mut self, name: Option<&String>) {
        if let Some(sharing) = &mut self.sharing {
            sharing.name = name.cloned();
        }
    }

    /// The first run's variable for `term`, if there is one. In the first run itself it returns `None`, and records the
    /// next variable as a candidate.
    pub(super) fn shared_variable(
        &mut self,
        term: Term,
        range: Interval,
        kind: Kind,
    ) -> Option<Term> {
        let SharedVariables { candidates, name } = self.sharing.as_mut()?;
        if self.origin.run == 0 {
            candidates.push(Candidate {
                number: self.kinds.len(),
                name: name.clone(),
                is_taken: false,
            });
            return None;
        }
        let fitting = candidates.iter_mut().filter(|Candidate { number, .. }| {
            (self.values.numbers[*number], self.kinds[*number]) == (term, kind)
                && self.variables.numbers[*number].interval() == range
        });
        // Variables that are equal only by chance diverge later. So prefer a candidate with the same name, and then the
        // first unused one.
        let candidate =
            fitting.min_by_key(|candidate| (candidate.name != *name, candidate.is_taken))?;
        candidate.is_taken = true;
        Some(self.variables.numbers[candidate.number])
    }
}
