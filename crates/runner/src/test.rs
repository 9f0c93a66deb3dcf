//! The `test` job: the build, and each of the teacher's tests.

use proofmark_plan::verdict::{Build, Case, CaseStatus, Tests, TestsStatus};
use proofmark_plan::{Outcome, Subject};

use crate::{Binary, Failure, JobError, Prepared, Variant, Workbench};

pub(crate) fn run(
    bench: &Workbench,
    subject: &Subject,
    with_tests: bool,
) -> Result<Outcome, JobError> {
    let (build, tests) = match bench.build(&subject.files, Variant::Plain)? {
        Ok(binary) if with_tests => (Build::Ok, run_tests(bench, subject, &binary)?),
        Ok(_) => (Build::Ok, Tests::default()),
        Err(failure) => (failure.into(), Tests::default()),
    };
    Ok(Outcome::Test { build, tests })
}

fn run_tests(bench: &Workbench, subject: &Subject, binary: &Binary) -> Result<Tests, JobError> {
    let mut cases = Vec::new();
    for trial in Prepared::load(bench.blobs, subject.prepared)?.tests(bench)? {
        let failure = bench.attempt(binary, &trial, bench.limits(Variant::Plain))?;
        cases.push(case(trial.test.unwrap_or_default(), failure));
    }
    Ok(Tests {
        status: TestsStatus::Ran,
        passed: cases
            .iter()
            .filter(|case| case.status == CaseStatus::Pass)
            .count(),
        total: cases.len(),
        cases,
    })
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
    }
}
