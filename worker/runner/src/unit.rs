//! Tests written in C: the files of `unit/`, built with a submission.
//!
//! `Prepare` finds the tests and stores them as a [`Suite`]. The other jobs work on them in a context of their own, in
//! which a build gives the program of tests and a run is one test. So the sanitizers and the search for leaks treat
//! them as they treat any program.
//!
//! A submission cannot pass a test but by letting it return. Its symbols are kept apart from the tests' (`build.rs`),
//! its headers cannot change the tests' meaning (`sources.rs`), and the result travels in a file that it cannot open
//! (`harness.c`).

mod build;
mod check;
mod object;
mod prepare;
mod report;
mod sources;
mod tap;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use proofmark_course::Assignment;
use proofmark_model::verdict::CaseStatus;
use proofmark_model::{Files, Input, Settings};
use proofmark_plan::UnitTest;
use proofmark_sandbox::{Folder, Limits, Run};
use serde::{Deserialize, Serialize};

use crate::layout::base_name;
use crate::{Binary, Failure, JobContext, JobError, Trial, Variant};
pub(crate) use build::{STAND_IN, build};
pub(crate) use check::{check, findings};
pub(crate) use prepare::prepare;
use report::Report;

/// The folder in which gcc finds the tests.
const FOLDER: &str = "unit/";

type Names = BTreeSet<String>;

/// What `Prepare` learns about `unit/` by building and running it with the reference.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Suite {
    /// The tests that count, in order.
    pub tests: Vec<UnitTest>,
    sources: Vec<Source>,
    /// What the reference's run reported, if the suite prints TAP.
    tap: Option<tap::Expected>,
    /// The functions and variables that the tests define.
    defined: BTreeMap<String, Visibility>,
    /// Those that they take from the submission, or from `provided/`.
    needed: Names,
    /// Those that they take from the C library.
    library: Names,
    /// The assignment's provided files, and a source that stands in for the tests when a
    /// submission's sources are selected.
    provided: Files,
}

/// A file of `unit/` that is compiled.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Source {
    path: String,
    /// Its test functions.
    functions: Vec<String>,
    uses_unity: bool,
    /// Whether it includes a header that each student writes. Otherwise one object serves all submissions.
    includes_submission: bool,
}

/// Who sees a symbol that the tests define.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Visibility {
    /// Several sources define it, as with `setUp`, and each keeps its own.
    Source,
    Tests,
    /// A submission may use it.
    Offered,
    /// The reference uses or defines it, so it also replaces a submission's function, as a mock does.
    Replacing,
}

/// Whether a student's file is named like one in `unit/`, and so is taken for a copy of it.
pub(crate) fn has_name(assignment: &Assignment, path: &str) -> bool {
    let mut paths = assignment.unit.keys();
    paths.any(|own| base_name(own) == base_name(path))
}

/// One test with how it failed, if it did.
type Verdict = (String, Option<Failure>);

impl Suite {
    fn functions(&self) -> impl Iterator<Item = &String> {
        self.sources.iter().flat_map(|source| &source.functions)
    }

    pub fn has(&self, name: &str) -> bool {
        self.tests.iter().any(|test| test.name == name)
            || self.tap.is_some() && name == UnitTest::WHOLE_SUITE
    }

    /// The trial that runs this test. Under TAP it runs them all.
    pub fn trial(&self, name: &str) -> Trial {
        Trial {
            test: Some(name.into()),
            ..Trial::generated(Input::unit_test(name), [])
        }
    }

    /// One trial for each process.
    fn trials(&self) -> Vec<Trial> {
        match self.tap {
            Some(_) => vec![self.trial(UnitTest::WHOLE_SUITE)],
            None => self.tests.iter().map(|it| self.trial(&it.name)).collect(),
        }
    }

    /// Runs the program of tests. The run's output is replaced with its [`Report`].
    pub fn run(
        &self,
        context: &JobContext,
        folder: &Folder,
        binary: &Binary,
        input: &Input,
        limits: Limits,
    ) -> Result<Run, JobError> {
        let is_meant = |name: &String| Some(name.as_str()) == input.unit_test_name();
        let file = report::File::create(folder, self.functions().position(is_meant).unwrap_or(0))?;
        let run = context.start(binary, folder, &[], &[], limits)?;
        Ok(Run {
            stdout: file.read()?,
            ..run
        })
    }

    /// The verdict on each test that a run of `trial` covers.
    fn verdicts(
        &self,
        context: &JobContext,
        run: &Run,
        trial: &Trial,
        limits: Limits,
    ) -> Result<Vec<Verdict>, JobError> {
        let (report, name) = (
            Report::of(run, limits),
            trial.test.clone().unwrap_or_default(),
        );
        let Some(expected) = &self.tap else {
            let failure = report.failure(context)?;
            return Ok(vec![(name, failure)]);
        };
        let is_meant = |test: &&UnitTest| name == UnitTest::WHOLE_SUITE || name == test.name;
        let names = self.tests.iter().filter(is_meant).map(|it| &*it.name);
        Ok(expected.verdicts(&report, names))
    }

    /// The first failure in a run of `trial`.
    pub fn judge(
        &self,
        context: &JobContext,
        run: &Run,
        trial: &Trial,
        limits: Limits,
    ) -> Result<Option<Failure>, JobError> {
        let verdicts = self.verdicts(context, run, trial, limits)?;
        Ok(verdicts.into_iter().find_map(|(_, failure)| failure))
    }

    /// Runs every test. Also returns the CPU seconds of the slowest that passed or narrowly missed the limit.
    pub fn run_all(
        &self,
        context: &JobContext,
        binary: &Binary,
    ) -> Result<(Vec<Verdict>, f64), JobError> {
        let (mut all, mut slowest, limits) = (Vec::new(), 0.0_f64, context.limits(Variant::Plain));
        for trial in self.trials() {
            let judge = |run: &Run, _: &Folder| self.verdicts(context, run, &trial, limits);
            let (verdicts, time) = context.run_repeatedly(binary, &trial, limits, judge)?;
            let time_matters = |it: &Verdict| it.1.as_ref().is_none_or(Failure::passed_a_limit);
            if verdicts.iter().any(time_matters) {
                slowest = slowest.max(time.unwrap_or_default().as_secs_f64());
            }
            all.extend(verdicts);
        }
        Ok((all, slowest))
    }

    /// Builds and runs the tests for a submission. If they do not build, they all fail.
    pub fn run_submission(
        &self,
        context: &JobContext,
        files: &Files,
    ) -> Result<(Vec<Verdict>, f64), JobError> {
        self.enter(context, |context| {
            let error = match context.build(files, Variant::Plain)? {
                Ok(binary) => return self.run_all(context, &binary),
                Err(failure) => failure.to_string(),
            };
            let mut lines = error.lines();
            let line = lines.find(|line| line.contains("error: ") || line.contains("undefined"));
            let message = format!("the test does not build: {}", line.unwrap_or(&error));
            let failure = Failure::new(CaseStatus::WrongOutput, message);
            let failed = |test: &UnitTest| (test.name.clone(), Some(failure.clone()));
            Ok((self.tests.iter().map(failed).collect(), 0.0))
        })
    }

    /// Does `work` in a context in which a build gives the program of these tests.
    pub fn enter<T>(
        &self,
        context: &JobContext,
        work: impl FnOnce(&JobContext) -> Result<T, JobError>,
    ) -> Result<T, JobError> {
        let whole = &context.assignment;
        let assignment = Assignment {
            settings: Settings {
                function: None,
                output: Default::default(),
                ..whole.settings.clone()
            },
            reference: whole.reference.clone(),
            starter: whole.starter.clone(),
            alternatives: whole.alternatives.clone(),
            unit: whole.unit.clone(),
            provided: self.provided.clone(),
            ..Assignment::default()
        };
        context.nested(assignment, self.clone(), work)
    }
}
