//! Shared by the `check` and `proof` jobs: builds the input of the analysis, and sends it requests that have a budget.

mod target;

use std::sync::LazyLock;
use std::time::Duration;

use proofmark_ir::Unit;
use proofmark_model::{Files, Input};
use proofmark_plan::digest_of;
use proofmark_search::request::ReferenceIsFaulty;
use proofmark_search::{AnalysisInput, Authored, Request};
use regex::bytes::Regex;

use crate::ask::Died;
use crate::layout::Project;
use crate::layout::base_name;
use crate::{JobContext, JobError, PROVIDED_FOLDER, Trial};

/// Budgets count work. The clock only stops an analysis that has escaped its budget.
const BACKSTOP_FACTOR: f64 = 15.0;
const BACKSTOP_SECONDS: f64 = 20.0;

static SPLICE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(\\|\?\?/)[ \t\f\v\x00]*(\r\n?|\n)").expect("a valid pattern")
});
/// Matches `#line` in any spelling, and after any comments. It can disguise a student's code as a system header's.
static LINE_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?s-u)(^|^\xef\xbb\xbf|[\r\n]|\*/)[ \t\f\v\x00]*(#|%:|\?\?=)([ \t\f\v\x00]|/\*.*?\*/)*(line\b|\d)";
    Regex::new(pattern).expect("a valid pattern")
});

/// A value, or the `cause` of an `unknown`.
pub(crate) type Known<T> = Result<T, String>;

/// Names the first of `paths` that has a `#line` directive.
pub(crate) fn line_directive<'p>(
    mut paths: impl Iterator<Item = &'p String>,
    project: &Project,
) -> Option<String> {
    let has_one =
        |path: &&String| LINE_DIRECTIVE.is_match(&SPLICE.replace_all(project.text(path), &b""[..]));
    let path = paths.find(has_one)?;
    Some(format!(
        "a #line directive in {path}, which hides whose code is whose"
    ))
}

impl JobContext<'_> {
    pub(crate) fn units(&self, files: &Files) -> Result<Known<Vec<Unit>>, JobError> {
        if let Some(cause) = self.why_opaque(files)? {
            return Ok(Err(cause));
        }
        let units = self
            .preprocess(files)?
            .map_err(|_| "the preprocessor fails on its sources".to_owned());
        Ok(units.map(|units| units.iter().map(crate::Unit::for_analysis).collect()))
    }

    pub(crate) fn authored(&self, units: Vec<Unit>) -> Authored {
        let settings = &self.assignment.settings;
        Authored {
            units,
            flags: settings.build.flags.clone(),
            with_main: settings.function.is_none(),
        }
    }

    pub(crate) fn analysis_input(
        &self,
        files: &Files,
        tests: &[Trial],
        pool: &[Trial],
    ) -> Result<Known<AnalysisInput>, JobError> {
        if let Some(cause) = self.target()?.difference() {
            return Ok(Err(cause));
        }
        let reference = match self.units(&self.assignment.reference)? {
            Ok(units) => units,
            Err(cause) => return Ok(Err(cause)),
        };
        let of_reference = self.reference_analysis_input.get_or_init(|| AnalysisInput {
            settings: self.assignment.settings.clone(),
            seed: 0,
            submission: reference.clone(),
            reference,
            grammar: None,
            result_parts: self.result_parts.clone(),
            contract: self.contract().cloned(),
            tests: Vec::new(),
            test_names: Vec::new(),
            pool: Vec::new(),
        });
        let submission = match self.units(files)? {
            Ok(units) => units,
            Err(cause) => return Ok(Err(cause)),
        };
        let project = self.project(files)?.map_err(JobError::internal)?;
        // A Makefile may generate sources, and comes with files that are no C, in which `#` starts a comment.
        let may_be_compiled = |path: &&String| {
            let name = base_name(path);
            let is_plain = name
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
            let marker_end = format!("{name}\"");
            let is_teachers =
                path.starts_with(&format!("{PROVIDED_FOLDER}/")) && !files.contains_key(*path);
            !is_teachers
                && (!is_plain
                    || submission
                        .iter()
                        .any(|unit| unit.text().contains(&marker_end)))
        };
        if let Some(cause) = line_directive(project.paths().filter(may_be_compiled), &project) {
            return Ok(Err(cause));
        }
        let inputs = |trials: &[Trial]| trials.iter().map(|trial| trial.input.clone()).collect();
        Ok(Ok(AnalysisInput {
            seed: digest_of(files).seed(),
            submission,
            tests: inputs(tests),
            test_names: tests
                .iter()
                .filter_map(|trial| trial.test.clone())
                .collect(),
            pool: inputs(pool),
            grammar: self.grammars()?,
            ..of_reference.clone()
        }))
    }

    /// Whether the interpreter finds undefined behaviour of the reference on a generated input, which makes the input
    /// invalid. The sanitizers miss some, such as an uninitialized value. It is asked only of
    /// an input that is about to refute.
    pub(crate) fn reference_has_ub(&self, trial: &Trial) -> Result<bool, JobError> {
        if trial.test.is_some() || self.reference_analysis_input.get().is_none() {
            return Ok(false);
        }
        Ok(self.interpreted_reference_is_faulty(&trial.input)? == Some(true))
    }

    /// Whether the interpreter shows a fault of the reference. `None` if the interpreter cannot finish the run.
    pub(crate) fn interpreted_reference_is_faulty(
        &self,
        input: &Input,
    ) -> Result<Option<bool>, JobError> {
        if self.reference_analysis_input.get().is_none() {
            _ = self.analysis_input(&self.assignment.reference, &[], &[])?;
        }
        let Some(analysis_input) = self.reference_analysis_input.get() else {
            return Ok(None);
        };
        let request = ReferenceIsFaulty {
            analysis_input: analysis_input.clone(),
            input: input.clone(),
        };
        let faulty = self.analyse(request, analysis_input.settings.budget.proof)?;
        Ok(faulty.unwrap_or(None))
    }

    /// Sends the analysis a request that has a budget of `seconds`.
    pub(crate) fn analyse<R: Request>(
        &self,
        request: R,
        seconds: f64,
    ) -> Result<Known<R::Reply>, JobError> {
        let backstop = Duration::try_from_secs_f64(seconds * BACKSTOP_FACTOR + BACKSTOP_SECONDS)
            .unwrap_or(Duration::MAX);
        match self.ask(request, backstop)? {
            Ok(reply) => Ok(Ok(reply)),
            Err(Died::Timeout) => Ok(Err("the analysis ran out of time".into())),
            Err(Died::Memory) => Ok(Err("the analysis ran out of memory".into())),
            Err(Died::Crashed(how)) => {
                Err(JobError::internal(format!("the analysis crashed: {how}")))
            }
        }
    }
}
