//! The counts of an input: the integers that say how often a part of it repeats.

use std::collections::BTreeSet;

use super::InputAutomaton;
use super::automaton::Op;

impl InputAutomaton {
    /// The steps that read a count.
    pub(super) fn find_counts(&self) -> BTreeSet<usize> {
        let ops = || self.steps.iter().map(|(op, _)| op).enumerate();
        let mut variables = self.limits.clone();
        loop {
            let sets =
                ops().filter(|(_, op)| matches!(op, Op::Set(into, _) if variables.contains(into)));
            let sources = Vec::from_iter(sets.flat_map(|(_, op)| op.reads()));
            let before = variables.len();
            variables.extend(sources);
            if variables.len() == before {
                break;
            }
        }
        let is_count = |op: &Op| matches!(op, Op::Integer { into: Some(into), .. } if variables.contains(into));
        ops()
            .filter(|(_, op)| is_count(op))
            .map(|(step, _)| step)
            .collect()
    }

    /// The grammar's names for the counts. `None` if some count or length has no name.
    pub fn count_names(&self) -> Option<BTreeSet<&str>> {
        let has_lengths = self.has_rounds()
            || self
                .steps
                .iter()
                .any(|(op, _)| matches!(op, Op::Choose { .. }));
        let name = |&step: &usize| match self.steps[step].0 {
            Op::Integer { into, .. } => Some(self.variables[into?].as_str()),
            _ => None,
        };
        self.counts
            .iter()
            .map(name)
            .collect::<Option<_>>()
            .filter(|_| !has_lengths)
    }
}
