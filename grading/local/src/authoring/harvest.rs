//! Tests from the class: each witness is run on each submission that passes the tests and is known to be wrong.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use proofmark_course::{Assignment, Entry};
use proofmark_model::Input;
use proofmark_model::verdict::{CaseStatus, Proof};
use proofmark_plan::Row;
use proofmark_runner::{JobContext, Variant};

use super::proposal::{Proposal, cover};

/// The commonest witnesses are tried, on an even sample of the submissions.
const MOST_WITNESSES: usize = 60;
const MOST_SUBMISSIONS: usize = 500;

fn witness<'r>(row: &'r Row, assignment: &Assignment) -> Option<&'r Input> {
    let (Proof::Refuted(refutation), true) = (&row.proof, row.passes_tests()) else {
        return None;
    };
    // A disputed input is for the teacher to decide.
    (!refutation.disputed)
        .then_some(&refutation.witness)
        .filter(|it| match it {
            _ if it.unit_test_name().is_some() => false,
            Input::Program { .. } => assignment.has_usual_parts(it) || row.inputs_inferred,
            // A case is a single call.
            Input::Call(args) => args.earlier.is_empty(),
        })
}

/// Returns up to `most` new tests, and a summary.
pub fn harvest(
    context: &JobContext,
    rows: &[Row],
    entry: &Entry,
    most: usize,
) -> Result<(Vec<Proposal>, String)> {
    let wrong: BTreeMap<_, _> = rows
        .iter()
        .filter(|row| row.assignment == entry.name)
        .filter_map(|row| Some((&row.submission, witness(row, &entry.assignment)?)))
        .collect();
    let mut counts = BTreeMap::new();
    for &input in wrong.values() {
        let json = serde_json::to_string(input)?;
        counts.entry((json.len(), json)).or_insert((input, 0)).1 -= 1;
    }
    let mut witnesses: Vec<_> = counts.into_values().collect();
    witnesses.sort_by_key(|&(_, count): &(_, i64)| count);
    let (tests, mut trials) = (context.test_inputs()?, Vec::new());
    for (input, _) in witnesses
        .into_iter()
        .filter(|(input, _)| !tests.contains(input))
        .take(MOST_WITNESSES)
    {
        trials.extend(context.expect(input)?.ok());
    }

    let submissions = entry.submissions.iter();
    let known = submissions.filter_map(|it| Some((it.files.as_ref().ok()?, *wrong.get(&it.id)?)));
    let sample: Vec<_> = known
        .step_by(wrong.len().div_ceil(MOST_SUBMISSIONS).max(1))
        .collect();
    let mut catches = vec![BTreeSet::new(); trials.len()];
    let mut hasty = context.limits(Variant::Plain);
    hasty.cpu /= 10;
    for (number, (files, own)) in sample.iter().enumerate() {
        let Ok(binary) = context.build(files, Variant::Plain)? else {
            continue;
        };
        for (trial, caught) in trials.iter().zip(&mut catches) {
            // A timeout under the shortened limit counts only on the submission's own witness, where it is known to
            // exceed the full limit.
            let failure = context.attempt(&binary, trial, hasty)?;
            caught.extend(
                failure
                    .filter(|it| it.status != CaseStatus::Timeout || trial.input == **own)
                    .map(|_| number),
            );
        }
    }
    let mut covered = BTreeSet::new();
    let picked = cover(&catches, &mut covered, most);
    let mut summary = format!(
        "{} new tests catch {} of {} submissions that pass the tests and are wrong",
        picked.len(),
        covered.len(),
        sample.len()
    );
    if covered.len() < sample.len() && picked.len() < most {
        summary += "; no test shows the others, as where undefined behaviour happens to give the right output";
    }
    Ok((
        picked
            .into_iter()
            .map(|(at, gain)| (trials[at].clone(), format!("which catches {gain} more")))
            .collect(),
        summary,
    ))
}
