//! Inputs that the searches found but the interpreter could not judge. They are kept for the real
//! binary.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use proofmark_model::Input;

use proofmark_smt::Budget;

use crate::{AnalysisInput, inputs};

/// How many of the earliest and of the latest inputs are kept. The solver's inputs come first, and
/// the coverage-guided search gets deeper as it goes on.
const FIRST: usize = 16;
const LATEST: usize = 80;
const MAX_BYTES: usize = 4096;
/// The share of the proof budget for covering the reference.
const COVERAGE_SHARE: f64 = 0.1;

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

/// Finds inputs that reach parts of the reference that the known inputs do not, for a submission
/// that cannot be analysed at all.
pub(super) fn covering_the_reference(analysis_input: &AnalysisInput) -> Vec<Input> {
    let against_itself = AnalysisInput {
        submission: analysis_input.reference.clone(),
        ..analysis_input.clone()
    };
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof * COVERAGE_SHARE);
    let mut found = Unjudged::default();
    _ = against_itself.with_task(|task| {
        let known = analysis_input.tests.iter().chain(&analysis_input.pool);
        inputs::by_coverage(task, known, analysis_input.seed, &budget, |input| {
            found.add(input);
            ControlFlow::Continue(())
        })
    });
    found.into_inputs().collect()
}
