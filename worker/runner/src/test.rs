//! The `test` job: the build, the rules, and each of the teacher's tests.

mod processes;
mod prompts;

use proofmark_model::verdict::{Build, Case, CaseStatus, Tests, TestsStatus};
use proofmark_model::{Channel, Input};
use proofmark_plan::{Outcome, Subject, TestNotes};
use proofmark_sandbox::{Folder, Run};

use crate::{Binary, Failure, JobContext, JobError, Prepared, Trial, Variant, rules};
use prompts::Openings;

pub(crate) fn run(
    context: &JobContext,
    subject: &Subject,
    with_tests: bool,
) -> Result<Outcome, JobError> {
    let prepared = Prepared::load(context.blobs, subject.prepared)?;
    let work = |context: &JobContext| build_and_test(context, subject, &prepared, with_tests);
    match &prepared.unit {
        Some(suite) if context.assignment.has_only_unit_tests() => suite.enter(context, work),
        _ => work(context),
    }
}

fn build_and_test(
    context: &JobContext,
    subject: &Subject,
    prepared: &Prepared,
    with_tests: bool,
) -> Result<Outcome, JobError> {
    let (mut build, binary) = match context.build(&subject.files, Variant::Plain)? {
        Ok(binary) => (Build::Ok, Some(binary)),
        Err(failure) => (failure.into(), None),
    };
    let mut notes = context.build_notes(&subject.files, &mut build)?;
    if binary.is_some() {
        rules::judge(context, &subject.files, &mut notes)?;
    }
    let (tests, slowest) = match &binary {
        Some(binary) if with_tests => run_tests(context, prepared, binary, &mut notes)?,
        _ => Default::default(),
    };
    let binary = match (binary, context.made(&subject.files)?) {
        (Some(_), Some(Ok(made))) => Some(context.store_made(&made)?),
        (Some(binary), _) if prepared.has_pool() => context.store_build(&binary)?,
        _ => None,
    };
    Ok(Outcome::Test {
        build,
        tests,
        slowest,
        notes,
        binary,
    })
}

/// Also returns the CPU seconds of the slowest test that passed or narrowly missed the limit.
fn run_tests(
    context: &JobContext,
    prepared: &Prepared,
    binary: &Binary,
    notes: &mut TestNotes,
) -> Result<(Tests, f64), JobError> {
    let (mut cases, mut slowest, limits) = (Vec::new(), 0.0_f64, context.limits(Variant::Plain));
    let (mut failed, mut lacked_processes) = (Vec::new(), false);
    for trial in prepared.tests(context)? {
        let judge = |run: &Run, folder: &Folder| context.judge(run, folder, &trial, limits);
        let (failure, time) = context.run_repeatedly(binary, &trial, limits, judge)?;
        // A wrong answer fails however long it takes.
        if failure.as_ref().is_none_or(Failure::passed_a_limit) {
            slowest = slowest.max(time.unwrap_or_default().as_secs_f64());
        }
        lacked_processes |= failure.as_ref().is_some_and(|it| it.lacked_processes);
        failed.extend(failure.iter().map(|failure| openings(&trial, failure)));
        cases.push(case(trial.test.unwrap_or_default(), failure));
    }
    if let Some(suite) = &prepared.unit {
        let (verdicts, time) = match context.unit {
            Some(_) => suite.run_all(context, binary)?,
            None => suite.run_submission(context, &binary.files)?,
        };
        slowest = slowest.max(time);
        failed.extend(verdicts.iter().filter(|it| it.1.is_some()).map(|_| None));
        cases.extend(
            verdicts
                .into_iter()
                .map(|(name, failure)| case(name, failure)),
        );
    }
    notes.fails_by_prompts = prompts::explain_all(&failed);
    if !failed.is_empty() {
        (notes.attention).extend(processes::attention(context, binary, lacked_processes)?);
    }
    let tests = Tests {
        status: TestsStatus::Ran,
        passed: cases
            .iter()
            .filter(|case| case.status == CaseStatus::Pass)
            .count(),
        total: cases.len(),
        cases,
    };
    Ok((tests, slowest))
}

fn openings(trial: &Trial, failure: &Failure) -> Option<Openings> {
    let is_program = matches!(trial.input, Input::Program { .. });
    let output = failure
        .output
        .as_ref()
        .filter(|it| is_program && it.channel == Channel::Stdout)?;
    Openings::of(&trial.expected.stdout, &output.text)
}

fn case(name: String, failure: Option<Failure>) -> Case {
    let (status, message, excerpts) = match failure {
        Some(failure) => (failure.status, Some(failure.message), failure.excerpts),
        None => (CaseStatus::Pass, None, None),
    };
    let (expected, actual) = excerpts.unzip();
    Case {
        name,
        status,
        message,
        expected,
        actual,
        weight: None,
        hidden: false,
    }
}
