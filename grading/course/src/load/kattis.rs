//! Loads a Kattis or DOMjudge problem package, legacy or current, as an assignment.
//!
//! An unsupported feature causes a refusal, which stops the grading of this assignment only.

mod config;
mod data;
mod scoring;
mod solutions;
mod validator;

use std::path::{Path, PathBuf};

use proofmark_model::settings::{ExitCode, Output};
use proofmark_model::{Blobs, Files, Settings, is_header, is_source};

use super::{Remarks, names};
use crate::error::{LoadError, Place};
use crate::{Assignment, Sheet, Submission, folder};
use config::{Constants, Problem};
use validator::Validator;

pub const MARK: &str = "problem.yaml";

pub struct Package {
    home: PathBuf,
    problem: Problem,
    constants: Constants,
}

/// How a package judges outputs, before `assignment.toml` is applied.
pub struct Judging {
    validator: Validator,
    output: Output,
    /// Whether the `[output]` rule is not enough to judge each test.
    needs_arguments: bool,
}

impl Package {
    pub fn at(folder: &Path) -> Result<Option<Self>, LoadError> {
        let path = names::locate(folder, MARK);
        if !path.is_file() {
            return Ok(None);
        }
        let problem = Constants::default().read(&path)?;
        Ok(Some(Self {
            home: folder.into(),
            constants: Constants::of(&problem),
            problem,
        }))
    }

    fn path(&self, name: &str) -> PathBuf {
        names::locate(&self.home, name)
    }

    fn is_legacy(&self) -> bool {
        let version = self.problem.problem_format_version.as_deref();
        version.is_none_or(|version| version.starts_with("legacy"))
    }

    /// A file of code, with the package's constants filled in.
    pub fn read_code(&self, path: &Path) -> Result<Vec<u8>, LoadError> {
        Ok(self.constants.fill_in(folder::read_code(path)?))
    }

    /// The files of a program, which is one file or a folder.
    fn program(&self, path: &Path, blobs: &dyn Blobs) -> Result<Files, LoadError> {
        let files = match path.is_file() {
            true => vec![(folder::name(path)?, path.to_owned())],
            false => folder::walk(path, folder::is_junk)?,
        };
        let store = |(name, path): (_, PathBuf)| Ok((name, blobs.put(&self.read_code(&path)?)?));
        files.into_iter().map(store).collect()
    }

    /// What the folder holds for C, or else for all languages.
    fn for_c(&self, folder: &Path, blobs: &dyn Blobs) -> Result<Files, LoadError> {
        let own = Some(folder.join("c")).filter(|own| own.is_dir());
        self.program(&own.unwrap_or(folder.join("default")), blobs)
    }

    /// The first `.ctd` among the input validators, with its name if there are others. An input must pass them all,
    /// so it may then admit inputs that the package does not.
    pub fn grammar(&self) -> Result<Option<(PathBuf, Option<String>)>, LoadError> {
        let mut files = Vec::new();
        for name in ["input_validators", "input_format_validators"] {
            files.extend(folder::walk(&self.path(name), folder::is_junk)?);
        }
        files.retain(|(name, _)| !name.ends_with(".md") && !name.starts_with("README"));
        let grammar = files.iter().find(|(name, _)| name.ends_with(".ctd"));
        Ok(grammar.map(|(name, path)| (path.clone(), (files.len() > 1).then(|| name.clone()))))
    }

    /// Applies the package's settings, which `assignment.toml` may then change.
    pub fn configure(
        &self,
        settings: &mut Settings,
        test_files: &[(String, PathBuf)],
        blobs: &dyn Blobs,
    ) -> Result<Judging, LoadError> {
        let (stated, limits) = (&self.problem.limits, &mut settings.limits);
        let number = |key: &str| {
            let value = &stated[key];
            let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
            let read = || limit(number, key, &self.path(MARK));
            (!value.is_null()).then(read).transpose()
        };
        let seconds = match number("time_limit")? {
            None => self.time_limit()?,
            stated => stated,
        };
        if let Some(seconds) = seconds {
            limits.cpu_seconds = seconds.clamp(0.01, 3600.0);
        }
        if let Some(mib) = number("memory")? {
            limits.memory_mib = mib.clamp(1.0, 65_536.0) as u64;
        }
        if let Some(mib) = number("output")? {
            limits.output_kib = (mib.clamp(1.0, 256.0) as u64) << 10;
        }

        let output = &mut settings.output;
        output.exit_code = ExitCode::Zero;
        let (mut validator, mut needs_arguments) = (self.find_validator(blobs)?, true);
        match &validator {
            Validator::Custom(name, _) => {
                output.checker = Some(name.clone());
                // Only the display of a difference uses these.
                _ = validator::set_common_rule(output, [Vec::new()].iter());
            }
            Validator::Default => {
                let inputs = test_files.iter().map(|(name, _)| name);
                let mut tests: Vec<_> = inputs.filter_map(|it| it.strip_suffix(".in")).collect();
                if tests.is_empty() {
                    tests.push("secret/1");
                }
                let arguments = self.validator_args(tests.into_iter())?;
                match validator::set_common_rule(output, arguments.values()) {
                    Ok(is_enough) => needs_arguments = !is_enough,
                    Err(problem) => validator = Validator::Unusable(problem),
                }
            }
            Validator::Unusable(_) => {}
        }
        Ok(Judging {
            validator,
            output: output.clone(),
            needs_arguments,
        })
    }

    /// Adds the rest of the package to an assignment that has its tests and its final settings.
    pub fn complete(
        &self,
        assignment: &mut Assignment,
        judging: Judging,
        blobs: &dyn Blobs,
        remarks: &mut Remarks,
    ) -> Result<(), LoadError> {
        let is_code = |name: &str| is_source(name) || is_header(name);
        let included = self.for_c(&self.path("include"), blobs)?;
        let (code, data): (Files, Files) = included.into_iter().partition(|it| is_code(&it.0));
        for (name, digest) in code {
            assignment.provided.entry(name).or_insert(digest);
        }
        let templates = self.for_c(&self.path("attachments").join("templates"), blobs)?;
        (assignment.starter).extend(templates.into_iter().filter(|it| is_code(&it.0)));
        for test in &mut assignment.tests {
            let mut lineage = self.lineage(&test.name)?.into_iter().rev();
            if let Some(args) = lineage.find_map(|(_, group)| group.args) {
                test.argv = args.0;
            }
            for (name, digest) in &data {
                test.files.entry(name.clone()).or_insert(*digest);
            }
        }
        let has_own_validator = !matches!(judging.validator, Validator::Default);
        self.set_validator(assignment, judging)?;

        let says = |word| self.problem.kinds.has(word) || self.problem.validation.has(word);
        if says("scoring") && assignment.settings.tests.weights.is_empty() {
            let (weights, is_exact) = self.weights(&assignment.tests)?;
            assignment.settings.tests.weights = weights;
            if !is_exact || says("score") || has_own_validator && !self.is_legacy() {
                remarks.doubt(
                    "the package is a scoring problem whose groups or validator may award other points than \
                     proofmark, which counts each test that passes; `weights` under [tests] settles what each is worth",
                );
            }
        }
        if self.home.join("static_validator").exists() {
            remarks.doubt("the package's static_validator/ is not run");
        }
        let kinds = ["interactive", "multi-pass", "submit-answer"];
        if let Some(kind) = kinds.into_iter().find(|kind| says(kind)) {
            let article = if kind == "interactive" { "an" } else { "a" };
            assignment.package.refusal = Some(format!(
                "{article} {kind} problem cannot be graded; use one whose program reads a fixed input once"
            ));
        }
        Ok(())
    }

    fn set_validator(
        &self,
        assignment: &mut Assignment,
        judging: Judging,
    ) -> Result<(), LoadError> {
        let output = Output {
            exit_code: judging.output.exit_code,
            ..assignment.settings.output.clone()
        };
        let is_replaced = output.checker != judging.output.checker;
        match judging.validator {
            // If the teacher has set an `[output]` rule, it applies to every test.
            Validator::Default if output != judging.output => return Ok(()),
            Validator::Unusable(_) if output.pattern.is_some() => return Ok(()),
            Validator::Unusable(problem) if !is_replaced => {
                assignment.package.refusal = Some(problem);
                return Ok(());
            }
            Validator::Custom(name, files) if !is_replaced => {
                assignment.checker = (files.iter())
                    .find(|(file, _)| name.ends_with(*file))
                    .map(|(_, digest)| *digest);
                if files.len() > 1 || !name.ends_with(".c") {
                    assignment.package.validator = files;
                }
            }
            _ => {}
        }
        let tests = assignment.tests.iter().map(|test| test.name.as_str());
        let arguments = self.validator_args(tests)?;
        if judging.needs_arguments && arguments.values().any(|it| !it.is_empty()) {
            assignment.package.validator_args = arguments;
        }
        Ok(())
    }

    /// Fills the constants into the package's own solutions, where those are what is graded.
    pub fn fill_in(&self, examples: &mut [Submission], blobs: &dyn Blobs) -> Result<(), LoadError> {
        let files = examples.iter_mut().flat_map(|it| &mut it.files);
        for digest in files.flat_map(Files::values_mut) {
            *digest = blobs.put(&self.constants.fill_in(blobs.get(*digest)?.to_vec()))?;
        }
        Ok(())
    }

    /// The time limit from DOMjudge's own files.
    fn time_limit(&self) -> Result<Option<f64>, LoadError> {
        for (name, key) in [(".timelimit", ""), ("domjudge-problem.ini", "timelimit")] {
            let path = self.home.join(name);
            if path.is_file() {
                let text = folder::read_text(&path)?;
                let mut lines = text.lines().map(str::trim).filter(|it| !it.is_empty());
                if let Some(value) = lines.find_map(|line| line.strip_prefix(key)) {
                    let seconds = Sheet::number(value.trim_matches([' ', '\t', '=', '\'', '"']));
                    return limit(seconds, "timelimit", &path).map(Some);
                }
            }
        }
        Ok(None)
    }
}

/// Checks a limit that the file at `path` states under `key`. `number` is `None` if it could not be read.
fn limit(number: Option<f64>, key: &str, path: &Path) -> Result<f64, LoadError> {
    number.filter(|it| *it > 0.0).ok_or_else(|| {
        let problem = format!("`{key}` is not a number above 0");
        Place::of(path).mistake(problem, "write a number without a unit, such as 2 or 1.5")
    })
}
