//! How a package judges an output: by its own validator or the default one, with the arguments of each test.

use std::collections::BTreeMap;
use std::path::PathBuf;

use proofmark_model::settings::{Compare, Output};
use proofmark_model::{Blobs, DefaultValidator, Files, is_cpp_source};

use super::Package;
use crate::error::LoadError;
use crate::folder;

const STAND_IN: &str = "checker.c";

/// What judges the outputs.
pub enum Validator {
    Default,
    /// A program in C or C++, with the path of its first source in the assignment's folder.
    Custom(String, Files),
    /// The validator cannot be used, for this reason.
    Unusable(String),
}

impl Package {
    pub(super) fn find_validator(&self, blobs: &dyn Blobs) -> Result<Validator, LoadError> {
        let (current, legacy) = (
            self.home.join("output_validator"),
            self.home.join("output_validators"),
        );
        let is_custom = self.problem.validation.has("custom");
        let mut programs: Vec<PathBuf> = Vec::new();
        if current.is_dir() {
            programs.push(current);
        } else if legacy.is_dir() && (is_custom || !self.is_legacy()) {
            programs = folder::children(&legacy)?;
            // Some packages keep the files of one validator side by side.
            if programs.iter().all(|path| path.is_file()) {
                programs = vec![legacy];
            }
            programs.retain(|path| path.is_dir() || !is_note(&path.to_string_lossy()));
        } else if !is_custom {
            return Ok(Validator::Default);
        }
        let problem = match &programs[..] {
            [] => "is missing",
            [path] => {
                let mut files = self.program(path, blobs)?;
                files.retain(|name, _| !is_note(name));
                let is_code = |name: &&String| name.ends_with(".c") || is_cpp_source(name);
                let is_script =
                    |name: &String| matches!(name.rsplit('/').next(), Some("build" | "run"));
                match files.keys().find(is_code) {
                    _ if files.keys().any(is_script) => "has a `build` or `run` script",
                    None => "is not written in C or C++",
                    Some(first) => {
                        let place = path.strip_prefix(&self.home).unwrap_or(path);
                        let place = folder::text_of(place.as_os_str());
                        let name = match path.is_dir() {
                            true => format!("{place}/{first}"),
                            false => place,
                        };
                        return Ok(Validator::Custom(name, files));
                    }
                }
            }
            _ => "is several programs",
        };
        let stand_in = self.home.join(STAND_IN);
        Ok(match stand_in.is_file() {
            true => Validator::Custom(STAND_IN.into(), self.program(&stand_in, blobs)?),
            false => Validator::Unusable(format!(
                "the package's output validator {problem}, so it cannot be built; write a {STAND_IN} that stands in for it"
            )),
        })
    }

    /// The validator's arguments, by the name of the test.
    pub(super) fn validator_args<'t>(
        &self,
        tests: impl Iterator<Item = &'t str>,
    ) -> Result<BTreeMap<String, Vec<String>>, LoadError> {
        let of_test = |test: &str| {
            let mut lineage = self.lineage(test)?.into_iter().rev();
            let own = lineage.find_map(|(_, group)| group.output_validator_args);
            let all = [
                &self.problem.validator_flags.0[..],
                &own.unwrap_or_default().0,
            ]
            .concat();
            Ok((test.into(), all))
        };
        tests.map(of_test).collect()
    }
}

fn is_note(name: &str) -> bool {
    name.ends_with(".md") || name.ends_with(".txt") || name.ends_with("README")
}

/// Sets the strictest `[output]` rule that accepts whatever the default validator does with any of
/// these arguments. It judges generated inputs, which belong to no group. Returns whether that rule
/// also judges every test correctly.
pub fn set_common_rule<'a>(
    output: &mut Output,
    arguments: impl Iterator<Item = &'a Vec<String>>,
) -> Result<bool, String> {
    let all = arguments.map(|it| DefaultValidator::new(it));
    let all = all.collect::<Result<Vec<_>, _>>()?;
    let rules: Vec<_> = all.iter().map(DefaultValidator::nearest_rule).collect();
    output.compare = match rules.iter().all(|it| it.compare == Compare::Exact) {
        true => Compare::Exact,
        false => Compare::Tokens,
    };
    output.ignore_case = rules.iter().any(|it| it.ignore_case);
    let tolerances = rules.iter().filter_map(|it| it.float_tolerance);
    output.float_tolerance = tolerances.reduce(f64::max);
    Ok(all
        .iter()
        .all(|it| *it == all[0] && it.is_its_nearest_rule()))
}
