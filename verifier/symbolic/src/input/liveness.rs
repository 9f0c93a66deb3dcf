//! Finds the automaton's variables that may still be read after each step. A node need not keep the others.

use std::collections::BTreeSet;

use super::InputAutomaton;
use super::automaton::Op;

impl InputAutomaton {
    pub(super) fn live_variables(&self) -> Vec<BTreeSet<usize>> {
        let mut live = vec![BTreeSet::new(); self.steps.len()];
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            for (step, (op, next)) in self.steps.iter().enumerate() {
                let mut found = live[*next].clone();
                if let Op::Compare(.., other) | Op::Guess(_, other) | Op::IsEof(_, other) = op {
                    found.extend(&live[*other]);
                }
                found.retain(|&variable| op.assigns() != Some(variable));
                found.extend(op.reads());
                is_changed |= found != live[step];
                live[step] = found;
            }
        }
        live
    }

    /// Whether a node keeps the variable of a reader at `step`. One that the grammar names is kept even if it is dead,
    /// since invariants may need it.
    pub(crate) fn keeps(&self, variable: usize, step: usize) -> bool {
        !self.variables[variable].starts_with('#') || self.live[step].contains(&variable)
    }
}
