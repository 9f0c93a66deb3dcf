//! The `test` job: the build, and each of the teacher's tests.

use proofmark_plan::verdict::{Build, Case, CaseStatus, Tests, TestsStatus};
use proofmark_plan::{Outcome, Subject};
use proofmark_sandbox::{Folder, Run};

use crate::{Binary, Failure, JobError, Prepared, Variant, Workbench};

pub(crate) fn run(
    bench: &Workbench,
    subject: &Subject,
    with_tests: bool,
) -> Result<Outcome, JobError> {
    let (build, (tests, slowest)) = match bench.build(&subject.files, Variant::Plain)? {
        Ok(binary) if with_tests => (Build::Ok, run_tests(bench, subject, &binary)?),
        Ok(_) => (Build::Ok, Default::default()),
        Err(failure) => (failure.into(), Default::default()),
    };
    Ok(Outcome::Test {
        build,
        tests,
        slowest,
    })
}

/// Also returns the CPU seconds of the slowest test that passed or narrowly missed the limit.
fn run_tests(
    bench: &Workbench,
    subject: &Subject,
    binary: &Binary,
) -> Result<(Tests, f64), JobError> {
    let (mut cases, mut slowest, limits) = (Vec::new(), 0.0_f64, bench.limits(Variant::Plain));
    for trial in Prepared::load(bench.blobs, subject.prepared)?.tests(bench)? {
        let judge = |run: &Run, folder: &Folder| bench.judge(run, folder, &trial, limits);
        let (failure, time) = bench.run_repeatedly(binary, &trial, limits, judge)?;
        // A wrong answer fails however long it takes.
        if failure.as_ref().is_none_or(Failure::passed_a_limit) {
            slowest = slowest.max(time.unwrap_or_default().as_secs_f64());
        }
        cases.push(case(trial.test.unwrap_or_default(), failure));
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
