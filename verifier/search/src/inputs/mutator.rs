//! Applies a mutation to an input of either kind: a whole program's, or a function's arguments.

use proofmark_ctd::{Editor, Part};
use proofmark_model::Input;
use proofmark_product::{Domain, Task};
use proofmark_smt::Budget;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::arguments;

const GRAMMAR_STEPS_PER_UNIT: u64 = 8;
pub(super) const UNITS_PER_RUN: u64 = 6;
const UNITS_PER_CHANGE: u64 = 4;

pub(super) struct Mutator<'t> {
    domain: Domain<'t>,
    budget: &'t Budget,
    /// Set for inputs that come from a grammar.
    editor: Option<Editor<'t>>,
}

impl<'t> Mutator<'t> {
    /// `None` if only the tests are admitted.
    pub fn new(task: &Task<'t>, seed: u64, budget: &'t Budget) -> Option<Self> {
        let editor = match task.domain {
            Domain::Tests => return None,
            Domain::Program(grammar) => Some(Editor::new(grammar, seed)),
            Domain::Calls { .. } => None,
        };
        Some(Self {
            domain: task.domain,
            budget,
            editor,
        })
    }

    /// Lets `change` edit the input's values, or now and then changes its size. `None` unless the result is admitted.
    pub fn mutated(
        &mut self,
        input: &Input,
        random: &mut ChaCha8Rng,
        change: impl FnOnce(&mut [Part], &mut ChaCha8Rng),
    ) -> Option<Input> {
        let resizes = random.random_ratio(1, 6);
        self.budget.charge(UNITS_PER_CHANGE);
        match (input, &mut self.editor, self.domain) {
            (_, Some(editor), _) => {
                let changed = if resizes {
                    editor.resized(input)
                } else {
                    editor.changed(input, |parts| change(parts, random))
                };
                let steps = editor.take_steps() as u64;
                self.budget.charge(steps / GRAMMAR_STEPS_PER_UNIT);
                changed
            }
            (Input::Call(args), _, domain @ Domain::Calls { interface, .. }) => {
                self.budget.charge(UNITS_PER_RUN + size(input));
                let mut values = interface.decode(args).ok()?;
                if resizes {
                    arguments::resize(interface, &mut values, random)?;
                } else {
                    arguments::change(interface, &mut values, |parts| change(parts, random))?;
                }
                Some(Input::Call(interface.encode(&values))).filter(|input| domain.admits(input))
            }
            _ => None,
        }
    }
}

/// About how many values it holds.
pub(super) fn size(input: &Input) -> u64 {
    match input {
        Input::Program { .. } => input.program_bytes() as u64 / 4,
        Input::Call(args) => args.values().map(arguments::size).sum(),
    }
}
