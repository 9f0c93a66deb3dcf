//! Proof by running both programs on every valid input, on the checking interpreter.
//!
//! That shows the absence of faults, and that the results agree wherever C and gcc leave nothing open. Where they do, as
//! with the magnitude of `strcmp`'s result, the proof holds only once the real binary has passed that input too. The
//! real binary also gets a sample of the other inputs, with the slowest among them.

use std::cmp::Reverse;

use proofmark_model::Input;
use proofmark_product::{Advance, AllInputs, Compared, Rejection, Task, Verdict};
use proofmark_smt::Budget;

use crate::NO_VALID_INPUT;

/// The sample has at least half this many inputs, evenly spaced, and the slowest few.
const SPACED: usize = 32;
const SLOWEST: usize = 4;
/// The most that the sample would take on the interpreter without its memo, in nanoseconds. The slowest input is in it
/// whatever that takes.
const SAMPLE_DURATION: u64 = 5_000_000_000;

/// `native_runs` gets the inputs that the real binary must pass, if every input was run.
pub(crate) fn check(
    task: &Task,
    budget: &Budget,
    native_runs: &mut Vec<Input>,
) -> Result<(), Rejection> {
    let mut inputs = AllInputs::new(task, budget)?;
    inputs.count_within(budget)?;
    let (mut any_valid, mut overflows) = (false, false);
    let (mut open, mut sample) = (Vec::new(), Sample::default());
    loop {
        let compared = match inputs.advance(budget)? {
            Advance::End => break,
            Advance::Skipped => continue,
            Advance::Compared(compared) => compared,
        };
        let is_news = !any_valid || compared.needs_native_run || compared.overflows && !overflows;
        match compared.verdict {
            Verdict::Invalid => {}
            Verdict::Right if !is_news => sample.offer(compared),
            _ if !inputs.admits(&compared.input)? => {}
            Verdict::Right => {
                (any_valid, overflows) = (true, overflows || compared.overflows);
                open.push(compared.input);
            }
            Verdict::Fault(_) | Verdict::Wrong | Verdict::Slow => {
                return Err(Rejection::Input(compared.input));
            }
            Verdict::TooLong => return Err(Rejection::OutOfBudget),
            Verdict::Unsupported(cause) => return Err(cause.into()),
        }
    }
    for input in sample.into_inputs() {
        if inputs.admits(&input)? {
            open.push(input);
        }
    }
    *native_runs = open;
    match (any_valid, overflows) {
        (false, _) => Err(NO_VALID_INPUT),
        (true, true) => Err(Rejection::MayOverflow),
        (true, false) => Ok(()),
    }
}

/// A sample of a stream of inputs, each with its duration.
#[derive(Default)]
struct Sample {
    offered: u64,
    /// Every `2^halvings`-th input is in `spaced`.
    halvings: u32,
    spaced: Vec<(u64, Input)>,
    /// The slowest first.
    slowest: Vec<(u64, Input)>,
}

impl Sample {
    fn offer(
        &mut self,
        Compared {
            input, duration, ..
        }: Compared,
    ) {
        if self.offered.trailing_zeros() >= self.halvings {
            if self.spaced.len() == SPACED {
                self.spaced = self.spaced.drain(..).step_by(2).collect();
                self.halvings += 1;
            }
            self.spaced.push((duration, input.clone()));
        }
        self.offered += 1;
        let rank = self
            .slowest
            .partition_point(|(other, _)| *other >= duration);
        if rank < SLOWEST {
            self.slowest.truncate(SLOWEST - 1);
            self.slowest.insert(rank, (duration, input));
        }
    }

    fn into_inputs(mut self) -> Vec<Input> {
        self.spaced.sort_by_key(|(duration, _)| Reverse(*duration));
        let (mut inputs, mut total) = (Vec::new(), 0u64);
        for (duration, input) in self.slowest.into_iter().chain(self.spaced) {
            let fits = total.saturating_add(duration) <= SAMPLE_DURATION;
            if inputs.is_empty() || fits && !inputs.contains(&input) {
                total += if fits { duration } else { 0 };
                inputs.push(input);
            }
        }
        inputs
    }
}
