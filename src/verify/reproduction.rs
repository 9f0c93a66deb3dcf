//! Builds the shell commands that reproduce a failure without proofmark.

use std::path::{Path, PathBuf};

use proofmark_course::Test;
use proofmark_local::pair::Pair;
use proofmark_model::{Args, FileContents, Input};
use proofmark_plan::Row;
use proofmark_report::shell::{self, MOST_BYTES, path, printf};

pub struct Failure<'f> {
    pub input: &'f Input,
    /// The teacher's test that it equals or was shrunk from.
    pub test: Option<&'f str>,
    pub sanitizers: Option<&'f str>,
    /// A file that holds the input.
    pub saved: Option<&'f Path>,
}

/// The folder for the files of an input whose standard input is saved as `file`.
pub fn saved_files(file: &Path) -> PathBuf {
    file.with_added_extension("files")
}

/// Lines for a POSIX shell. Each line is a command or a comment.
pub fn commands(pair: &Pair, row: &Row, failure: &Failure) -> String {
    let (stdin, argv, files, large_files) = match failure.input {
        Input::Program {
            stdin,
            argv,
            files,
            large_files,
        } => (stdin, argv, files, large_files),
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
        failure.sanitizers,
    );
    let assignment = pair.assignment();
    let path_of = |test: &Test, extension| pair.tests.join(format!("{}.{extension}", test.name));
    let test = assignment
        .tests
        .iter()
        .find(|test| test.has_input(failure.input));
    let of_test = |extension| test.map(|test| path_of(test, extension));
    let copy = |folder: PathBuf| format!("cp -R {} .", path(&folder.join(".")));
    let with_large_files = (assignment.tests.iter()).find(|test| {
        !large_files.is_empty()
            && large_files
                .iter()
                .all(|(name, text)| test.files.get(name) == Some(text))
    });
    let folder = test.or(with_large_files).map(|test| path_of(test, "files"));
    let folder = folder.filter(|folder| folder.is_dir());
    let none = FileContents::new();
    let files = if test.is_some() && folder.is_some() {
        &none
    } else {
        files
    };
    lines.extend(folder.map(copy));
    match shell::write_files(assignment, files) {
        Some(writes) => lines.extend(writes),
        None => {
            if failure.saved.is_none() {
                lines.push("# a file is long: write it out with --save-input input.txt".into());
            }
            lines.extend(shell::write_files(assignment, &none).unwrap_or_default());
            lines.push(copy(saved_files(
                failure.saved.unwrap_or(Path::new("input.txt")),
            )));
        }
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
