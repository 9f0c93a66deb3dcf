//! `course.toml` and `assignment.toml`, merged key by key.

mod description;
mod keys;
mod rules;
mod setting;

use std::collections::BTreeMap;
use std::path::Path;

use proofmark_model::settings::{Description, Function, Property};
use proofmark_model::{Args, OutputRule, Rule, Settings, SourceRule, TestPattern, is_source};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Remarks;
use crate::error::{LoadError, Place};
use crate::{StudentRule, folder};
use description::is_identifier;
use setting::Setting;

const MOST_SECONDS: f64 = 3600.0;
const MOST_DAYS: u32 = 3650;
const MOST_WEIGHT: f64 = 1e6;
const MOST_MEMORY_MIB: u64 = 65_536;
const MOST_OUTPUT_KIB: u64 = 262_144;
const MOST_PROCESSES: u32 = 1024;

#[derive(Clone, Default)]
pub struct Merged {
    pub settings: Settings,
    /// `[tests] verbatim`, which only the loader needs.
    pub verbatim: Vec<String>,
    /// Where each table and each `table.key` was last set.
    places: BTreeMap<String, Place>,
}

impl Merged {
    /// Merges the file's keys over these settings, if the file exists.
    pub fn with_file(mut self, path: &Path) -> Result<Self, LoadError> {
        if !folder::is_present(path) {
            return Ok(self);
        }
        let text = folder::read_text(path)?;
        let document = DeTable::parse(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            Place::at_byte(path, text.as_bytes(), offset).mistake(
                format!("this is not TOML: {}", error.message()),
                "write `key = value`, once for each key, with text in straight quotes and `.` in \
                 decimals; backslashes need 'single quotes'",
            )
        })?;
        let document = Spanned::new(0..0, DeValue::Table(document.into_inner()));
        for table in Setting::root(path, &text, &document).known_keys()? {
            self.places.insert(table.name.clone(), table.place());
            match table.key() {
                "property" => {
                    self.settings.properties = properties(&table)?;
                    continue;
                }
                "function" => _ = self.settings.function.get_or_insert_default(),
                "shape" => _ = self.settings.shape.get_or_insert_default(),
                _ => {}
            }
            for setting in table.known_keys()? {
                self.set(&setting)?;
                self.places.insert(setting.name.clone(), setting.place());
            }
        }
        Ok(self)
    }

    /// Records that this key may have been set by `path`, which is not a settings file.
    pub fn attribute(&mut self, name: &str, path: &Path) {
        self.places.insert(name.into(), Place::of(path));
    }

    /// Where a table or a `table.key` was set. It must have been set.
    pub fn place(&self, name: &str) -> &Place {
        &self.places[name]
    }

    fn set(&mut self, setting: &Setting) -> Result<(), LoadError> {
        let Settings {
            build,
            rules,
            limits,
            budget,
            check,
            output,
            score,
            similarity,
            tests,
            late,
            gradebook,
            function,
            shape,
            ..
        } = &mut self.settings;
        let weight = || setting.within(0.0..=MOST_WEIGHT);
        match setting.name.as_str() {
            "build.flags" => build.flags = setting.each(flag)?,
            "build.sources" => build.sources = setting.each(glob)?,
            "build.make" => {
                build.make =
                    Some(setting.text_that(is_target, "must name one target of the Makefile")?)
            }
            "build.compiler" => build.compiler = setting.get()?,
            "rules.forbid" => rules.forbid = rules::names(setting, Rule::Forbid)?,
            "rules.allow" => rules.allow = Some(rules::names(setting, Rule::Allow)?),
            "rules.require" => rules.require = rules::names(setting, Rule::Require)?,
            "rules.cost" => rules.cost = Some(setting.within(0.0..=100.0)?),
            "limits.cpu_seconds" => limits.cpu_seconds = setting.within(0.01..=MOST_SECONDS)?,
            "limits.memory_mib" => limits.memory_mib = setting.within(1..=MOST_MEMORY_MIB)?,
            "limits.output_kib" => limits.output_kib = setting.within(1..=MOST_OUTPUT_KIB)?,
            "limits.processes" => limits.processes = setting.within(1..=MOST_PROCESSES)?,
            "budget.check" => budget.check = setting.within(0.0..=MOST_SECONDS)?,
            "budget.proof" => budget.proof = setting.within(0.0..=MOST_SECONDS)?,
            "check.strict" => check.strict = setting.get()?,
            "check.free_all" => check.free_all = setting.get()?,
            "output.compare" => output.compare = setting.get()?,
            "output.exit_code" => output.exit_code = setting.get()?,
            "output.ignore_case" => output.ignore_case = setting.get()?,
            "output.float_tolerance" => output.float_tolerance = Some(setting.within(0.0..=1e6)?),
            "output.pattern" => output.pattern = Some(setting.text()?),
            "output.checker" => {
                output.checker = Some(setting.text_that(is_source, "must name a C source")?)
            }
            "score.tests" => score.tests = weight()?,
            "score.check" => score.check = weight()?,
            "score.proof" => score.proof = weight()?,
            "score.structure" => score.structure = weight()?,
            "similarity.student" => similarity.student = Some(student(setting)?),
            "tests.hidden" => tests.hidden = setting.each(|glob| test_glob(glob, &glob.text()?))?,
            "tests.verbatim" => {
                self.verbatim = setting.each(|glob| test_glob(glob, &glob.text()?))?
            }
            "tests.weights" => tests.weights = test_weights(setting)?,
            "late.due" => late.due = Some(setting.moment()?),
            "late.zone" => late.zone = Some(setting.zone()?),
            "late.grace_minutes" => late.grace_minutes = setting.within(0..=MOST_DAYS * 1440)?,
            "late.percent_per_day" => late.percent_per_day = setting.within(0.0..=100.0)?,
            "late.most_days" => late.most_days = Some(setting.within(0..=MOST_DAYS)?),
            "gradebook.points" => gradebook.points = weight()?,
            "gradebook.column" => gradebook.column = Some(setting.text()?),
            "shape.ensures" => shape.get_or_insert_default().ensures = setting.each(shape_fact)?,
            _ => set_in_function(function.get_or_insert_default(), setting)?,
        }
        Ok(())
    }

    /// Warns of each glob that matches no test. It is probably a typo, and could expose a test that
    /// should be hidden. Among the weights of the assignment in `home`, it also changes the scores.
    /// The course's weights need not fit every assignment.
    pub(super) fn review_globs(&self, home: &Path, names: &[String], remarks: &mut Remarks) {
        let tests = &self.settings.tests;
        let is_idle = |glob: &&String| {
            TestPattern::new(glob).is_ok_and(|it| !names.iter().any(|name| it.matches(name)))
        };
        let warning = |glob| {
            format!(
                "`{glob}` under [tests] matches no test; a test's name is its file's, without `.in`"
            )
        };
        for glob in tests.hidden.iter().chain(&self.verbatim).filter(is_idle) {
            remarks.warn(warning(glob));
        }
        for glob in tests.weights.iter().map(|(glob, _)| glob).filter(is_idle) {
            match self.place("tests.weights").path.parent() == Some(home) {
                true => remarks.doubt(warning(glob)),
                false => remarks.warn(warning(glob)),
            }
        }
    }

    /// Runs the checks that are possible only after both files are read.
    pub fn check(&self) -> Result<(), LoadError> {
        self.check_rules()?;
        let Settings {
            output, function, ..
        } = &self.settings;
        if output.pattern.is_some() && output.checker.is_some() {
            return Err(self.place("output.checker").mistake(
                "`checker` and `pattern` are both set, and only one can judge the output",
                "remove one of them, here or in the other settings file",
            ));
        }
        OutputRule::new(output).map_err(|error| {
            let fix =
                r"use Rust's regex syntax in single quotes, as in `pattern = '(-?\d+) is the'`";
            self.place("output.pattern").mistake(error.to_string(), fix)
        })?;
        let name_it = "name the function under test: [function], then `name = \"sum\"`";
        if function
            .as_ref()
            .is_some_and(|function| function.name.is_empty())
        {
            return Err(self
                .place("function")
                .mistake("[function] has no `name`", name_it));
        }
        for table in ["property", "shape"] {
            if let (None, Some(place)) = (function, self.places.get(table)) {
                return Err(place.mistake(format!("`{table}` needs a [function] table"), name_it));
            }
        }
        Ok(())
    }
}

/// Whether this text could be a settings file.
pub fn has_a_known_key(text: &str) -> bool {
    DeTable::parse(text).is_ok_and(|document| {
        document.get_ref().iter().any(|(table, value)| {
            let mut entries = value.get_ref().as_table().into_iter().flatten();
            entries.any(|(key, _)| keys::is_known(table.get_ref(), key.get_ref()))
        })
    })
}

fn set_in_function(function: &mut Function, setting: &Setting) -> Result<(), LoadError> {
    match setting.key() {
        "name" => function.name = setting.text_that(is_identifier, "must be a C name alone")?,
        "requires" => function.requires = Some(setting.text()?),
        "args" => function.args = descriptions(setting)?,
        "cases" => function.cases = setting.each(case)?,
        "returns" => function.returns = Some(description(setting)?),
        _ => unreachable!(
            "`{}` is among the known keys, but is not read",
            setting.name
        ),
    }
    Ok(())
}

fn flag(setting: &Setting) -> Result<String, LoadError> {
    let is_one = |flag: &str| !flag.contains(" -") && !flag.contains('\0');
    setting.text_that(is_one, "must hold one flag in each string")
}

/// make would take a word with `=` for a variable.
fn is_target(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(['-', '/'])
        && !text.contains("..")
        && !text.contains(|c: char| c == '=' || c.is_whitespace() || c.is_control())
}

fn glob(setting: &Setting) -> Result<String, LoadError> {
    let glob = setting.text()?;
    let rule = SourceRule::new(std::slice::from_ref(&glob));
    rule.map_err(|error| setting.wrong(format!("is not a glob: {}", error.kind())))?;
    Ok(glob)
}

fn test_glob(setting: &Setting, glob: &str) -> Result<String, LoadError> {
    TestPattern::new(glob)
        .map_err(|error| setting.wrong(format!("is not a glob: {}", error.kind())))?;
    Ok(glob.into())
}

fn test_weights(setting: &Setting) -> Result<Vec<(String, f64)>, LoadError> {
    let entries = setting.entries()?.into_iter();
    entries
        .map(|(glob, weight)| Ok((test_glob(&weight, glob)?, weight.within(0.0..=MOST_WEIGHT)?)))
        .collect()
}

fn student(setting: &Setting) -> Result<String, LoadError> {
    let pattern = setting.text()?;
    let rule = StudentRule::new(Some(&pattern));
    rule.map_err(|error| setting.wrong(format!("is not a regex: {error}")))?;
    Ok(pattern)
}

fn case(setting: &Setting) -> Result<Args, LoadError> {
    if !setting.is_json() {
        return Err(setting.wrong("cannot hold a date, `inf` or `nan`"));
    }
    setting.get()
}

fn description(setting: &Setting) -> Result<Description, LoadError> {
    let text = setting.text()?;
    let problem = || format!("`{text}` is not a description of an argument or a result");
    description::parse(&text).ok_or_else(|| setting.place().mistake(problem(), description::FORMS))
}

fn descriptions(setting: &Setting) -> Result<BTreeMap<String, Description>, LoadError> {
    let entries = setting.entries()?.into_iter();
    entries
        .map(|(name, value)| Ok((name.into(), description(&value)?)))
        .collect()
}

/// Parses an entry of `[shape] ensures`, and returns it without spaces.
fn shape_fact(setting: &Setting) -> Result<String, LoadError> {
    let text = setting.text()?;
    match description::call(&text).as_ref().map(|(name, fields)| (*name, &fields[..])) {
        Some((name @ ("same_nodes" | "reversed" | "unchanged" | "terminates"), [])) => Ok(name.into()),
        Some((name @ ("sorted" | "visits_all"), [field])) if is_identifier(field) => Ok(format!("{name}({field})")),
        _ => Err(setting.place().mistake(
            format!("a shape cannot ensure `{text}`"),
            "choose from same_nodes, reversed, sorted(FIELD), unchanged, visits_all(FIELD) and terminates",
        )),
    }
}

fn properties(tables: &Setting) -> Result<Vec<Property>, LoadError> {
    let mut names = Vec::new();
    tables.each(|table| {
        let mut property = Property::default();
        for setting in table.known_keys()? {
            match setting.key() {
                "name" => property.name = setting.text()?,
                "forall" => property.forall = setting.text()?,
                "requires" => property.requires = Some(setting.text()?),
                "ensures" => property.ensures = setting.text()?,
                "args" => property.args = descriptions(&setting)?,
                _ => unreachable!(
                    "`{}` is among the known keys, but is not read",
                    setting.name
                ),
            }
        }
        let needed = [
            ("name", &property.name),
            ("forall", &property.forall),
            ("ensures", &property.ensures),
        ];
        if let Some((key, _)) = needed.iter().find(|(_, text)| text.is_empty()) {
            let fix = keys::advice(&format!("property.{key}"));
            return Err(table
                .place()
                .mistake(format!("this property has no `{key}`"), fix));
        }
        if names.contains(&property.name) {
            let problem = format!("there is another property named `{}`", property.name);
            return Err(table.place().mistake(problem, "rename one of them"));
        }
        names.push(property.name.clone());
        Ok(property)
    })
}
