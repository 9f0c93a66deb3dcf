//! Inputs that the searches found and the interpreter could not judge, which the real binary can.

use std::collections::VecDeque;

use proofmark_course::Input;

/// The solver's inputs come first, and the search by coverage gets deeper as it goes on. So both ends are kept.
const FIRST: usize = 16;
const LATEST: usize = 80;
const MAX_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Unjudged(VecDeque<Input>);

impl Unjudged {
    pub fn add(&mut self, input: &Input) {
        let is_small = serde_json::to_vec(input).is_ok_and(|text| text.len() <= MAX_BYTES);
        if is_small && !self.0.contains(input) {
            if self.0.len() == FIRST + LATEST {
                self.0.remove(FIRST);
            }
            self.0.push_back(input.clone());
        }
    }

    pub fn into_inputs(self) -> impl Iterator<Item = Input> {
        self.0.into_iter()
    }
}
