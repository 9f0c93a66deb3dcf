//! Looks for memory errors, undefined behaviour, leaks and races in the runs of the unit tests.

use proofmark_model::Files;
use proofmark_model::verdict::{Check, CheckStatus, Finding};

use super::Suite;
use crate::check::leaks::{self, Leaks, Scope};
use crate::check::races::{self, Races};
use crate::sanitize::{self, Enough, Sanitized};
use crate::{JobContext, JobError, Trial, Variant};

pub(crate) fn check(context: &JobContext, suite: &Suite, files: &Files) -> Result<Check, JobError> {
    let (sanitized, leaks, races) = search(context, suite, files, &suite.trials())?;
    let findings = [sanitized.findings, leaks.findings, races.findings].concat();
    let leak_bound = match leaks.scope {
        Scope::Searched => ", and no leak in those that it passes",
        Scope::NeverAllocates => ", and it calls nothing that allocates",
        Scope::NotSearched => "; leaks were not checked",
    };
    Ok(Check {
        status: match sanitized.exits {
            _ if !findings.is_empty() => CheckStatus::Bugs,
            0 => CheckStatus::Unknown {
                cause: "no unit test ran to its end under the sanitizers".into(),
            },
            _ => CheckStatus::Clean {
                bound: format!(
                    "no fault that the sanitizers can see on the unit tests{leak_bound}{}",
                    races.bound
                ),
            },
        },
        findings,
        warnings: [sanitized.warnings, leaks.warnings, races.warnings].concat(),
    })
}

/// The findings on one test.
pub(crate) fn findings(
    context: &JobContext,
    suite: &Suite,
    files: &Files,
    trial: &Trial,
) -> Result<Vec<Finding>, JobError> {
    let (sanitized, leaks, races) = search(context, suite, files, std::slice::from_ref(trial))?;
    Ok([sanitized.findings, leaks.findings, races.findings].concat())
}

fn search(
    context: &JobContext,
    suite: &Suite,
    files: &Files,
    trials: &[Trial],
) -> Result<(Sanitized, Leaks, Races), JobError> {
    suite.enter(context, |context| {
        let Ok(binary) = context.build(files, Variant::Plain)? else {
            return Ok(Default::default());
        };
        let sanitize =
            |trials: &[&Trial]| sanitize::search(context, files, trials, Enough::FOR_CHECK);
        let sanitized = sanitize(&Vec::from_iter(trials))?;
        // A test that fails ends before it frees what it was given.
        let (mut passed, mut timeouts) = (Vec::new(), 0);
        for trial in trials {
            match context.attempt(&binary, trial, context.limits(Variant::Plain))? {
                None => passed.push(trial),
                Some(failure) => timeouts += usize::from(failure.passed_a_limit()),
            }
            if timeouts == Enough::FOR_CHECK.timeouts {
                break;
            }
        }
        let leaks = leaks::search(context, files, &passed, |trial| {
            Ok(sanitized.findings.is_empty() || sanitize(&[trial])?.findings.is_empty())
        })?;
        let races = races::search(context, files, &Vec::from_iter(trials))?;
        Ok((sanitized, leaks, races))
    })
}
