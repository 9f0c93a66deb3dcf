//! Holds a majority vote of a sample of the current class on a few tests and witnesses. If most give the same answer,
//! and it is not the reference's, the teacher is told. Unlike a dispute, this changes no score.

use proofmark_model::{Digest, Files, Input};

use proofmark_plan::Remark;

use crate::{JobContext, JobError, Prepared, suspicion, vote};

pub(crate) fn run(
    context: &JobContext,
    prepared: Digest,
    witnesses: &[Input],
    voters: &[(Files, usize)],
) -> Result<Option<Remark>, JobError> {
    let tests = Prepared::load(context.blobs, prepared)?.tests(context)?;
    let mut trials = Vec::new();
    for witness in witnesses {
        trials.extend(match tests.iter().find(|test| test.input == *witness) {
            Some(test) => Some(test.clone()),
            None => context.expect(witness)?.ok(),
        });
    }
    let answers = vote::hold(context, &trials, voters)?;
    let Some(answer) = answers.iter().rev().max_by_key(|answer| answer.agreeing) else {
        return Ok(None);
    };
    let advice = match &answer.trial.test {
        Some(name) => {
            format!("they fail test `{name}` for it, so check the reference and that test")
        }
        None => format!(
            "the class's pool was frozen without this dispute, so it costs them points; check the reference and {}, \
             and pass `--refreeze` to count the class anew",
            suspicion::origin(context)
        ),
    };
    let asked = voters.iter().map(|(_, students)| students).sum();
    let (lines, evidence) = answer.shown(asked, false);
    let message = format!(
        "{} of {asked} submissions that were tried agree on another answer than the reference's; {advice}\n{lines}",
        answer.agreeing
    );
    Ok(Some(Remark::Backed { message, evidence }))
}
