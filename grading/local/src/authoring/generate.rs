//! Generates tests from the reference: first those that add coverage, and then others of all sizes with distinct
//! outputs.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use proofmark_runner::{Prepared, Trial};

use super::Ready;
use super::proposal::{Proposal, cover};

/// A person should be able to read a test.
const MOST_BYTES: usize = 4096;

fn candidates(
    Ready {
        context, prepared, ..
    }: &Ready,
) -> Result<Vec<Trial>> {
    let mut trials = Prepared::load(context.blobs, *prepared)?.pool(context)?;
    if trials.is_empty() && !context.assignment.states_inputs() {
        for input in context.probes()?.unwrap_or_default() {
            trials.extend(context.expect(&input)?.ok());
        }
    }
    let size =
        |trial: &Trial| serde_json::to_vec(&trial.input).map_or(usize::MAX, |json| json.len());
    trials.retain(|trial| size(trial).max(trial.expected.bytes()) <= MOST_BYTES);
    // A `.args` file is read as text, in which any line end is a line feed.
    trials.retain(|trial| !trial.input.argv().iter().any(|word| word.contains('\r')));
    trials.sort_by_key(size);
    Ok(trials)
}

/// The valid inputs that are no tests yet, and the positions of up to `most` of them that add coverage.
fn covering(ready: &Ready, most: usize) -> Result<(Vec<Trial>, Vec<usize>)> {
    let (tests, mut candidates) = (ready.context.test_inputs()?, candidates(ready)?);
    candidates.retain(|trial| !tests.contains(&trial.input));
    let inputs: Vec<_> = tests
        .iter()
        .chain(candidates.iter().map(|trial| &trial.input))
        .cloned()
        .collect();
    let features = ready
        .context
        .coverage(&inputs)?
        .unwrap_or_default()
        .features;
    let features: Vec<_> = features
        .into_iter()
        .map(Option::unwrap_or_default)
        .collect();
    let (known, new) = features.split_at(tests.len().min(features.len()));
    let mut covered = BTreeSet::from_iter(known.iter().flatten().copied());
    let picked = cover(new, &mut covered, most).into_iter();
    Ok((candidates, picked.map(|(at, _)| at).collect()))
}

/// Whether [`generate`] would add a first test, or one that reaches more of the reference.
pub(super) fn would_help(ready: &Ready) -> Result<bool> {
    let (candidates, picked) = covering(ready, 1)?;
    let has_no_test = ready.context.assignment.test_count() == 0;
    Ok(!picked.is_empty() || has_no_test && !candidates.is_empty())
}

/// Returns up to `most` new tests, and a summary.
pub fn generate(ready: &Ready, most: usize) -> Result<(Vec<Proposal>, String)> {
    let (candidates, picked) = covering(ready, most)?;
    let mut picked: Vec<_> = picked
        .into_iter()
        .map(|at| (at, "which takes the reference a new way"))
        .collect();

    let mut outputs: HashSet<_> = picked
        .iter()
        .map(|&(at, _)| &candidates[at].expected)
        .collect();
    let others: Vec<_> = (0..candidates.len())
        .filter(|&at| outputs.insert(&candidates[at].expected))
        .collect();
    let room = (most - picked.len()).min(others.len());
    picked.extend((1..=room).map(|step| {
        (
            others[step * others.len() / room - 1],
            "which has an output of its own",
        )
    }));
    picked.sort();
    let summary = match picked.len() {
        0 if ready.context.assignment.states_inputs() => {
            format!("no new valid input of at most {MOST_BYTES} bytes was found")
        }
        0 => "no new valid input was found; describe the inputs in input.ctd".into(),
        count => format!(
            "{count} new tests, out of {} valid inputs",
            candidates.len()
        ),
    };
    Ok((
        picked
            .into_iter()
            .map(|(at, purpose)| (candidates[at].clone(), purpose.into()))
            .collect(),
        summary,
    ))
}
