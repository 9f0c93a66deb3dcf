//! Sequences of calls in one process: which sequences to try, and whether earlier calls change a
//! function's result.

use proofmark_interp::{Ending, Limits};
use proofmark_ir::Program;
use proofmark_model::Args;

use crate::result::EXITED;
use crate::{Interface, kept_state, split_transcript};

/// How many inputs are called twice in a row, and how many are called after all the inputs.
const REPEATED: usize = 6;
const AFTER_ALL: usize = 24;
/// The number of calls in the one long sequence. It is meant to overflow a buffer that the function
/// never empties.
const LONG: usize = 1100;

/// How many samples [`Interface::depends_on_earlier_calls`] tries. With fewer than 20, the sampler
/// makes no large ones.
const SAMPLES: usize = 19;
const LIMITS: Limits = Limits {
    steps: 200_000,
    memory: 256 << 20,
    output: 1 << 20,
    depth: 10_000,
};

/// Whether the call with this transcript returned, so that another can follow it.
pub fn has_returned(transcript: &[u8]) -> bool {
    split_transcript(transcript).0 != EXITED
}

/// Builds sequences of calls from `inputs`, which must be sorted smallest first. Each sequence
/// comes with the index in `inputs` of its last call.
pub fn sequences(inputs: &[Args]) -> Vec<(usize, Args)> {
    let spread = |count: usize| (0..inputs.len()).step_by(inputs.len().div_ceil(count).max(1));
    let after = |last: usize, earlier: Vec<Args>| (last, inputs[last].clone().after(earlier));
    let mut sequences = Vec::new();
    sequences.extend(spread(REPEATED).map(|last| after(last, vec![inputs[last].clone()])));
    // A memo table that confuses two calls may keep either the first or the last, so try both
    // orders.
    for (number, last) in spread(AFTER_ALL).enumerate() {
        let mut earlier = inputs.to_vec();
        if number % 2 == 1 {
            earlier.reverse();
        }
        sequences.push(after(last, earlier));
    }
    let smallest = &inputs[..inputs.len().div_ceil(4)];
    let long = smallest.iter().cycle().take(LONG).cloned();
    sequences.extend((smallest.len().checked_sub(1)).map(|last| after(last, long.collect())));
    sequences
}

impl Interface {
    /// Describes the state that the submission may keep between calls, or returns `None` if it
    /// keeps none.
    ///
    /// It also returns `None` if the reference is seen to depend on earlier calls too, since only
    /// the first call is graded then.
    pub fn state_that_counts(
        &self,
        contract: &Program,
        [reference, submission]: [&Program; 2],
    ) -> Option<String> {
        kept_state(submission, submission.find(&self.name)?)
            .filter(|_| !self.depends_on_earlier_calls(contract, reference))
    }

    /// Whether some sampled call gives a different result after other calls than it gives alone.
    pub fn depends_on_earlier_calls(&self, contract: &Program, program: &Program) -> bool {
        if (program.find(&self.name)).is_none_or(|entry| kept_state(program, entry).is_none()) {
            return false;
        }
        let call = |args: &Args| self.call(contract, program, args, LIMITS);
        let returns = |args: Args| {
            let (run, result) = call(&args);
            Some((
                args,
                (result.filter(|result| result != EXITED)?, run.stdout),
            ))
        };
        let samples = self.samples(contract, 0, SAMPLES, &[]).into_iter();
        let (inputs, alone): (Vec<_>, Vec<_>) = samples.filter_map(returns).unzip();
        sequences(&inputs).iter().any(|(last, args)| {
            let (run, result) = call(args);
            match run.ending {
                Ending::Exit(_) => (result.unwrap_or_default(), run.stdout) != alone[*last],
                Ending::Fault(_) | Ending::Abort => true,
                Ending::Exhausted | Ending::Unsupported(_) => false,
            }
        })
    }
}
