//! Builds the shell commands that reproduce a failure without proofmark.

use std::path::Path;

use proofmark_local::pair::Pair;
use proofmark_model::{Args, Input};
use proofmark_plan::Row;
use proofmark_report::shell::{self, MOST_BYTES, path, printf};

pub struct Failure<'f> {
    pub input: &'f Input,
    /// The teacher's test that it comes from.
    pub test: Option<&'f str>,
    pub needs_sanitizers: bool,
    /// A file that holds the input.
    pub saved: Option<&'f Path>,
}

/// Lines for a POSIX shell. Each line is a command or a comment.
pub fn commands(pair: &Pair, row: &Row, failure: &Failure) -> String {
    let (stdin, argv) = match failure.input {
        Input::Program { stdin, argv, .. } => (stdin, argv),
        Input::Call(_) if failure.test.is_some() => return "# it is one of the `cases`".into(),
        Input::Call(args) if !args.earlier.is_empty() => {
            return "# make the earlier calls and then this one, all in one run of a program"
                .into();
        }
        Input::Call(args) => {
            return format!(
                "# add it to the `cases` under [function], and verify again\ncases = [{}]",
                table(args)
            );
        }
    };
    let names = pair.files().into_iter().flat_map(|files| files.keys());
    let sources: Vec<_> = names
        .filter(|name| !row.provenance.not_compiled.contains(name))
        .map(|name| (name.as_str(), pair.path_of(name)))
        .collect();
    let mut lines = shell::build(
        pair.assignment(),
        &sources,
        &pair.provided,
        failure.needs_sanitizers,
    );
    let test = pair
        .assignment()
        .tests
        .iter()
        .find(|test| Some(&*test.name) == failure.test);
    let of_test =
        |extension| test.map(|test| pair.tests.join(format!("{}.{extension}", test.name)));
    if let Some(folder) = of_test("files").filter(|folder| folder.is_dir()) {
        lines.push(format!("cp -R {} .", path(&folder.join("."))));
    }
    let run = shell::run(argv);
    let file = of_test("in").filter(|file| file.is_file());
    lines.push(match failure.saved.or(file.as_deref()) {
        Some(file) => format!("{run} < {}", path(file)),
        None if stdin.len() <= MOST_BYTES => format!("{} | {run}", printf(stdin)),
        None => format!(
            "# the input is long: write it out with --save-input input.txt\n{run} < input.txt"
        ),
    });
    lines.join("\n")
}

/// Arguments as `cases` writes them.
pub fn table(args: &Args) -> String {
    // TOML has no integers past 2^63.
    toml::Value::try_from(args).map_or_else(
        |_| serde_json::json!(args).to_string(),
        |table| table.to_string(),
    )
}
