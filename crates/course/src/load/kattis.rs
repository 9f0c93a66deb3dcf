//! A Kattis or DOMjudge problem package as an assignment.

use std::path::{Path, PathBuf};

use serde_yaml_ng::Value;

use super::error::{LoadError, Place};
use super::folder;
use crate::settings::Compare;
use crate::{Settings, is_source};

pub const MARK: &str = "problem.yaml";
/// The folders of `submissions/` that hold the package's own solutions.
pub const VERDICTS: [&str; 7] = [
    "accepted",
    "partially_accepted",
    "wrong_answer",
    "time_limit_exceeded",
    "run_time_error",
    "rejected",
    "brute_force",
];

pub struct Package<'p>(&'p Path);

impl<'p> Package<'p> {
    pub fn at(folder: &'p Path) -> Option<Self> {
        folder.join(MARK).is_file().then_some(Self(folder))
    }

    fn files(&self, folders: &[&str]) -> Result<Vec<(String, PathBuf)>, LoadError> {
        let mut all = Vec::new();
        for name in folders {
            let files = folder::walk(&self.0.join(name), folder::is_junk)?.into_iter();
            all.extend(files.map(|(file, path)| (format!("{name}/{file}"), path)));
        }
        Ok(all)
    }

    /// Named `sample/1.in` and so on.
    pub fn tests(&self) -> Result<Vec<(String, PathBuf)>, LoadError> {
        let files = self.files(&["data/sample", "data/secret"])?.into_iter();
        let files = files.filter(|(name, _)| name.ends_with(".in") || name.ends_with(".ans"));
        Ok(files
            .map(|(name, path)| (name["data/".len()..].into(), path))
            .collect())
    }

    /// The accepted solutions of one C file.
    pub fn solutions(&self) -> Result<Vec<PathBuf>, LoadError> {
        let files = self.files(&["submissions/accepted"])?.into_iter();
        let single = files.filter(|(name, _)| is_source(name) && name.matches('/').count() == 2);
        Ok(single.map(|(_, path)| path).collect())
    }

    /// Beside another validator, it may admit inputs that the package does not.
    pub fn grammar(&self) -> Result<Option<PathBuf>, LoadError> {
        Ok(
            match &self.files(&["input_validators", "input_format_validators"])?[..] {
                [(name, path)] if name.ends_with(".ctd") => Some(path.clone()),
                _ => None,
            },
        )
    }

    /// What the package says, which `assignment.toml` may then change. Gives what cannot be followed exactly.
    pub fn configure(&self, settings: &mut Settings) -> Result<Vec<String>, LoadError> {
        let path = self.0.join(MARK);
        let problem: Value =
            serde_yaml_ng::from_str(&folder::read_text(&path)?).map_err(|error| {
                let line = error.location().map_or(1, |at| at.line());
                Place::at(&path, line).mistake(format!("this is not YAML: {error}"), "correct it")
            })?;
        let text = |key: &str| problem[key].as_str().unwrap_or_default();
        if [text("validation"), text("type")]
            .iter()
            .any(|it| it.contains("interactive") || it.contains("multi-pass"))
        {
            return Err(Place::of(&path).mistake(
                "an interactive problem cannot be graded",
                "use one that reads a fixed input",
            ));
        }
        let limits = &problem["limits"];
        let seconds = limits["time_limit"]
            .as_f64()
            .or(self.time_limit()?)
            .filter(|it| (0.01..=3600.0).contains(it));
        settings.limits.cpu_seconds = seconds.unwrap_or(settings.limits.cpu_seconds);
        let mib = |key: &str, most| limits[key].as_u64().filter(|it| (1..=most).contains(it));
        settings.limits.memory_mib = mib("memory", 65_536).unwrap_or(settings.limits.memory_mib);
        settings.limits.output_kib =
            mib("output", 256).map_or(settings.limits.output_kib, |mib| mib << 10);

        let flags: Vec<_> = text("validator_flags").split_whitespace().collect();
        let output = &mut settings.output;
        output.compare = if flags.contains(&"space_change_sensitive") {
            Compare::Exact
        } else {
            Compare::Tokens
        };
        output.ignore_case = !flags.contains(&"case_sensitive");
        let mut warnings = Vec::new();
        for pair in flags
            .windows(2)
            .filter(|pair| pair[0].starts_with("float_"))
        {
            let tolerance = pair[1].parse().ok().filter(|it| (0.0..=1e6).contains(it));
            output.float_tolerance = Some(tolerance.ok_or_else(|| {
                Place::of(&path).mistake(
                    format!("`{}` is not a tolerance", pair[1]),
                    "write it like 1e-6",
                )
            })?);
            warnings.extend((pair[0] != "float_tolerance").then(|| {
                format!(
                    "{MARK}: `{}` is taken as `float_tolerance`, which is absolute or relative",
                    pair[0]
                )
            }));
        }
        let mut validator = self.files(&["output_validators", "output_validator"])?;
        validator.retain(|(name, _)| !name.ends_with(".md") && !name.ends_with(".txt"));
        if text("validation").starts_with("custom") || self.0.join("output_validator").is_dir() {
            output.checker = Some(match &validator[..] {
                [(name, _)] if is_source(name) => name.clone(),
                _ => {
                    warnings.push("the package's output validator is not one C file, so checker.c must stand in for it".into());
                    "checker.c".into()
                }
            });
        }
        Ok(warnings)
    }

    /// As DOMjudge keeps it.
    fn time_limit(&self) -> Result<Option<f64>, LoadError> {
        for (name, key) in [(".timelimit", ""), ("domjudge-problem.ini", "timelimit")] {
            let path = self.0.join(name);
            if path.is_file() {
                let value = |line: &str| {
                    line.trim()
                        .strip_prefix(key)?
                        .trim_matches([' ', '=', '\'', '"'])
                        .parse()
                        .ok()
                };
                return Ok(folder::read_text(&path)?.lines().find_map(value));
            }
        }
        Ok(None)
    }
}
