//! Trials that call a function after earlier calls in the same process, for a submission that may keep state.

use proofmark_function::{has_returned, sequences};
use proofmark_model::verdict::Proof;
use proofmark_model::{Input, Obstacle};
use proofmark_search::AnalysisInput;
use proofmark_search::request::KeptState;

use crate::analysis_input::Known;
use crate::{Invalid, JobContext, JobError, Trial, driver};

/// The calls are taken from this many generated inputs, each of at most this size as JSON.
const MOST_INPUTS: usize = 100;
const MOST_BYTES: usize = 1000;
/// How many generated inputs are tried before the sequences. The largest stay last, where other searches look for them.
const FIRST_CALLS: usize = 30;

/// Adds the sequences of calls to `pool` and to `analysis_input`. Returns them, with what the submission is known to
/// keep between calls.
pub(crate) fn add_trials(
    context: &JobContext,
    analysis_input: &mut Known<AnalysisInput>,
    pool: &mut Vec<Trial>,
) -> Result<(Vec<Trial>, Option<String>), JobError> {
    if context.contract().is_none() {
        return Ok(Default::default());
    }
    let kept: Known<Option<String>> = match analysis_input {
        Ok(analysis_input) => {
            let analysis_input = AnalysisInput {
                pool: Vec::new(),
                ..analysis_input.clone()
            };
            let seconds = analysis_input.settings.budget.proof;
            (context.analyse(KeptState { analysis_input }, seconds)?).flatten()
        }
        Err(cause) => Err(cause.clone()),
    };
    if kept == Ok(None) {
        return Ok(Default::default());
    }
    let (trials, at) = (trials(context, pool)?, FIRST_CALLS.min(pool.len()));
    if let Ok(analysis_input) = analysis_input {
        (analysis_input.pool).splice(at..at, trials.iter().map(|trial| trial.input.clone()));
    }
    pool.splice(at..at, trials.clone());
    Ok((trials, kept.unwrap_or_default()))
}

/// Builds the sequences of calls. There are none if the reference's own result changes after earlier calls.
fn trials(context: &JobContext, pool: &[Trial]) -> Result<Vec<Trial>, JobError> {
    let (mut inputs, mut alone) = (Vec::new(), Vec::new());
    for trial in pool {
        if let Input::Call(args) = &trial.input
            && inputs.len() < MOST_INPUTS
            && args.earlier.is_empty()
            && has_returned(&trial.expected.stdout)
            && driver::written(&trial.input)?.len() <= MOST_BYTES
        {
            inputs.push(args.clone());
            alone.push(&trial.expected.stdout);
        }
    }
    let mut trials = Vec::new();
    for (last, args) in sequences(&inputs) {
        match context.expect(&Input::Call(args))? {
            Ok(trial) if trial.expected.stdout == *alone[last] => trials.push(trial),
            // The longer sequences come later.
            Err(Invalid::TooDemanding(..)) => break,
            Ok(_) | Err(Invalid::Faulty(..)) => return Ok(Vec::new()),
        }
    }
    Ok(trials)
}

/// Adds to a bound that it covers only first calls, if the submission keeps the state `what` between calls.
pub(crate) fn qualify(mut proof: Proof, what: Option<String>) -> Proof {
    if let (
        Proof::Bounded {
            bound,
            obstacle,
            size,
            ..
        },
        Some(what),
    ) = (&mut proof, what)
    {
        (*obstacle, *size) = (Some(Obstacle::KeptState), None);
        *bound += &format!(
            "; this is about a first call, since a later one may depend on {what}, and only some sequences of calls were run"
        );
    }
    proof
}
