//! The `check` job: the analysis first, and then the sanitizers and the searches for leaks and races on what it could
//! not run.

pub(crate) mod leaks;
pub(crate) mod races;

use proofmark_model::verdict::{Check, CheckStatus, Finding, FindingKind, Warning};
use proofmark_plan::{CheckOutcome, Outcome, Subject};
use proofmark_search::{Checked, Uncharged, check_screens_for_proof, request};

use crate::sanitize::{self, Enough};
use crate::screen::Screened;
use crate::{JobContext, JobError, Prepared, Trial, unit};
use leaks::Scope;

pub(crate) fn run(context: &JobContext, subject: &Subject) -> Result<Outcome, JobError> {
    let prepared = Prepared::load(context.blobs, subject.prepared)?;
    let mut outcome = match context.assignment.has_only_unit_tests() {
        true => CheckOutcome::default(),
        false => check_program(context, subject, &prepared)?,
    };
    if let Some(suite) = &prepared.unit {
        absorb(
            &mut outcome.check,
            unit::check(context, suite, &subject.files)?,
        );
        tidy_warnings(&mut outcome.check, subject);
    }
    Ok(Outcome::Check(outcome))
}

/// Adds the result of the unit tests to that of the program.
fn absorb(check: &mut Check, of_unit_tests: Check) {
    check.findings.extend(of_unit_tests.findings);
    check.warnings.extend(of_unit_tests.warnings);
    tidy_findings(check);
    check.status = match (std::mem::take(&mut check.status), of_unit_tests.status) {
        _ if !check.findings.is_empty() => CheckStatus::Bugs,
        (CheckStatus::Skipped, only) => only,
        (CheckStatus::Clean { bound }, CheckStatus::Clean { bound: more }) => CheckStatus::Clean {
            bound: format!("{bound}; {more}"),
        },
        (of_program, _) => of_program,
    };
}

/// Sorts the findings, and keeps the first for each line and kind.
fn tidy_findings(check: &mut Check) {
    let place = |finding: &Finding| (finding.file.clone(), finding.line, finding.kind);
    check.findings.sort_by_key(place);
    check.findings.dedup_by_key(|finding| place(finding));
}

fn check_program(
    context: &JobContext,
    subject: &Subject,
    prepared: &Prepared,
) -> Result<CheckOutcome, JobError> {
    let (tests, pool) = (prepared.tests(context)?, prepared.pool(context)?);
    let (Checked { mut check, runs }, has_died) = analysed(context, subject, &tests, &pool)?;
    for finding in std::mem::take(&mut check.findings) {
        if context.upholds(&finding, [&tests, &pool])? {
            check.findings.push(finding);
        } else if tests.iter().any(|test| test.input == finding.witness) {
            let why = Uncharged::SharedWithReference;
            (check.warnings).push(why.warning(finding.kind, &finding.file, finding.line));
        }
    }
    if check.status == CheckStatus::Bugs && check.findings.is_empty() {
        check.status = CheckStatus::Unknown {
            cause: "it has faults, but on inputs where the reference fails too".into(),
        };
    }

    let sanitize =
        |trials: &[&Trial]| sanitize::search(context, &subject.files, trials, Enough::FOR_CHECK);
    let mut remaining = sanitize::remaining(&tests, &pool, &runs.ended);
    let mut sanitized = sanitize(&remaining)?;
    let upheld = runs.faults.iter().find(|it| check.findings.contains(it));
    let fault = upheld.or(sanitized.findings.first()).cloned();
    let screened = Screened::new(context, fault, &runs, [&tests, &pool])?;
    // The verdict will rest on the sanitizers alone, so they also run the inputs that the interpreter finished.
    if matches!(check.status, CheckStatus::Unknown { .. }) {
        let mut others = sanitize::remaining(&tests, &pool, &[]);
        others.retain(|trial| !remaining.contains(trial));
        sanitized.absorb(sanitize(&others)?);
        remaining.extend(others);
    }
    let leaks = leaks::search(context, &subject.files, &remaining, |trial| {
        Ok(sanitized.findings.is_empty() || sanitize(&[trial])?.findings.is_empty())
    })?;
    let races = races::search(context, &subject.files, &remaining)?;
    // The interpreter's findings come first, so its fuller sentence is the one that stays.
    check.findings.extend(sanitized.findings);
    check.findings.extend(leaks.findings);
    check.findings.extend(races.findings);
    tidy_findings(&mut check);
    check.warnings.extend(sanitized.warnings);
    check.warnings.extend(leaks.warnings);
    check.warnings.extend(races.warnings);
    tidy_warnings(&mut check, subject);
    check.status = match check.status {
        _ if !check.findings.is_empty() => CheckStatus::Bugs,
        CheckStatus::Unknown { cause } if sanitized.exits > 0 => {
            let inputs = match (tests.is_empty(), pool.is_empty()) {
                (_, true) => "the tests",
                (true, _) => "generated inputs",
                _ => "the tests and generated inputs",
            };
            CheckStatus::Clean {
                bound: native_bound(inputs, leaks.scope, &cause),
            }
        }
        status => status,
    };
    if let CheckStatus::Clean { bound } = &mut check.status {
        *bound += &races.bound;
    }
    if let CheckStatus::Clean { bound } = &mut check.status
        && check.warnings.iter().any(|it| fault_kind(it).is_some())
    {
        *bound = format!("apart from the warnings, {bound}");
    }
    let serves_proof = !has_died && check_screens_for_proof(&context.assignment.settings.budget);
    let screened = serves_proof.then(|| context.blobs.put_json(&screened));
    Ok(CheckOutcome {
        check,
        screened: screened.transpose()?,
    })
}

/// What native runs on `inputs` have checked, where the analysis stopped for this `cause`.
fn native_bound(inputs: &str, leaks: Scope, cause: &str) -> String {
    let (checked, unchecked) = match leaks {
        Scope::Searched => (", and no leak in those that exited", ""),
        Scope::NeverAllocates => (", and it calls nothing that allocates", ""),
        Scope::NotSearched => ("", "leaks, "),
    };
    format!(
        "no fault that the sanitizers can see in the runs that ended on {inputs}{checked}; {unchecked}uninitialized \
         values, missing return values, formats, and overruns from one row or field into the next were not checked, \
         since the full analysis stopped: {cause}"
    )
}

/// `None` for advice that is not about a fault in a run.
fn fault_kind(warning: &Warning) -> Option<FindingKind> {
    serde_json::from_value(warning.kind.as_str().into()).ok()
}

/// Leaves one warning for each line and kind in the student's files, unless there is such a finding.
fn tidy_warnings(check: &mut Check, subject: &Subject) {
    check.warnings.retain(|warning| {
        let place = (&warning.file, warning.line, fault_kind(warning));
        let is_charged = |it: &Finding| (&it.file, it.line, Some(it.kind)) == place;
        subject.files.contains_key(&warning.file) && !check.findings.iter().any(is_charged)
    });
    let place = |warning: &Warning| (warning.file.clone(), warning.line, warning.kind.clone());
    check.warnings.sort_by_cached_key(place);
    check.warnings.dedup_by_key(|warning| place(warning));
}

/// Also says whether the analysis ran out of time or memory, in which case its runs are lost.
fn analysed(
    context: &JobContext,
    subject: &Subject,
    tests: &[Trial],
    pool: &[Trial],
) -> Result<(Checked, bool), JobError> {
    let mut unknown = Checked::default();
    let (cause, has_died) = match context.analysis_input(&subject.files, tests, pool)? {
        Ok(analysis_input) => {
            let units = analysis_input.submission.clone();
            let seconds = context.assignment.settings.budget.check;
            match context.analyse(request::Check { analysis_input }, seconds)? {
                Ok(checked) => return Ok((checked, false)),
                Err(cause) => {
                    let warnings = context.analyse(request::Warnings { units }, 0.0)?;
                    unknown.check.warnings = warnings.unwrap_or_default();
                    (cause, true)
                }
            }
        }
        Err(cause) => (cause, false),
    };
    unknown.check.status = CheckStatus::Unknown { cause };
    Ok((unknown, has_died))
}
