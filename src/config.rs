//! The TOML file that a server's `--config` names. Its keys become flags, unless a flag or a variable gives them too.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use toml::{Table, Value};

/// The id of `--config`.
const CONFIG: &str = "config";

/// Parses the command line, together with any config file that it names.
pub fn parse(program: Command) -> Result<ArgMatches> {
    let matches = program.clone().get_matches();
    let Some((name, given)) = matches.subcommand() else {
        return Ok(matches);
    };
    let Ok(Some(path)) = given.try_get_one::<PathBuf>(CONFIG) else {
        return Ok(matches);
    };
    let merged = merge(program, name, given, read(path)?, env::args_os().collect());
    merged.with_context(|| path.display().to_string())
}

fn read(path: &Path) -> Result<Table> {
    let shown = path.display();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
    // The parser's full message quotes the faulty line, which may hold a token.
    text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().unwrap_or_default().start);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        anyhow!("{shown}: line {line}: {}", error.message())
    })
}

/// Parses `words` again, with a flag added for each key that the command `name` was not `given`.
fn merge(
    mut program: Command,
    name: &str,
    given: &ArgMatches,
    file: Table,
    mut words: Vec<OsString>,
) -> Result<ArgMatches> {
    for (key, value) in file {
        let flag = key.replace('_', "-");
        let arg = (program.find_subcommand(name).into_iter())
            .flat_map(Command::get_arguments)
            .find(|arg| arg.get_long() == Some(&flag) && arg.get_id() != CONFIG)
            .with_context(|| format!("unknown field `{key}`; the keys are the flags that `proofmark {name} --help` lists"))?;
        let id = arg.get_id().clone();
        if given.value_source(id.as_str()) > Some(ValueSource::DefaultValue) {
            continue;
        }
        let items = match (value, arg.get_value_delimiter()) {
            (Value::Array(items), Some(_)) => items,
            (Value::String(list), Some(comma)) => {
                list.split(comma).map(|item| item.trim().into()).collect()
            }
            (value, _) => vec![value],
        };
        for item in items.into_iter().rev() {
            let text = match item {
                Value::String(text) => text,
                Value::Array(_) | Value::Table(_) => {
                    bail!("`{key}` takes a string or a number here")
                }
                other => other.to_string(),
            };
            // The first two words are the program and the command.
            words.insert(2, format!("--{flag}={text}").into());
        }
        // The items are apart already, and a token may hold a comma.
        program =
            program.mut_subcommand(name, |it| it.mut_arg(id, |arg| arg.value_delimiter(None)));
    }
    program.try_get_matches_from(words).map_err(|error| {
        let text = error.to_string();
        let complaint = text.split("\n\n").next().unwrap_or_default();
        anyhow!("{}", complaint.trim_start_matches("error: "))
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::Cli;

    /// The values of the setting `id`, with `|` between them, or else the error.
    fn setting(line: &str, file: &str, id: &str) -> String {
        let words = Vec::from_iter(line.split(' ').map(OsString::from));
        let first = Cli::command().get_matches_from(&words);
        let (name, given) = first.subcommand().unwrap();
        match merge(Cli::command(), name, given, file.parse().unwrap(), words) {
            Ok(merged) => {
                let values = merged
                    .subcommand()
                    .unwrap()
                    .1
                    .get_raw(id)
                    .unwrap_or_default();
                Vec::from_iter(values.map(|it| it.to_str().unwrap())).join("|")
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_key_goes_over_the_default_and_under_the_flag() {
        for (flags, file, days) in [
            ("", "", "90"),
            ("", "keep_days = 1", "1"),
            ("", "keep-days = '1'", "1"),
            (" --keep-days 90", "keep_days = 1", "90"),
        ] {
            assert_eq!(
                setting(&format!("proofmark coordinator{flags}"), file, "keep_days"),
                days
            );
        }
    }

    #[test]
    fn a_list_is_an_array_or_is_written_as_in_its_flag() {
        for (list, items) in [
            ("['a=x,y', 'b=-z']", "a=x,y|b=-z"),
            ("'a=x, b=y'", "a=x|b=y"),
            ("[]", ""),
        ] {
            let file = format!("course_tokens = {list}");
            assert_eq!(
                setting("proofmark coordinator", &file, "course_tokens"),
                items
            );
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (file, start) in [
            ("config = 'other.toml'", "unknown field `config`"),
            ("redis = ''", "unknown field `redis`"),
            ("slots = 0", "invalid value '0' for '--slots <N>'"),
            ("token = ['a', 'b']", "`token` takes a string or a number"),
        ] {
            let error = setting("proofmark worker", file, "slots");
            assert!(error.starts_with(start), "{error}");
        }
    }
}
