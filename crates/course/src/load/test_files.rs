//! The `tests/` folder: all files that share a name before their extension make one test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::error::{LoadError, Place};
use super::folder;
use crate::settings::{Compare, Output};
use crate::{Blobs, Files, Test};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

enum Part<'a> {
    Stdin,
    Stdout,
    Argv,
    Exit,
    /// With its name inside `NAME.files/`.
    File(&'a str),
    Expect(&'a str),
}

/// Each file by its name below `folder`.
pub fn list(folder: &Path) -> Result<Vec<(String, PathBuf)>, LoadError> {
    folder::walk(folder, is_system_junk)
}

/// In natural order, so that `2` comes before `10`.
pub fn load(
    files: Vec<(String, PathBuf)>,
    output: &Output,
    blobs: &dyn Blobs,
    warnings: &mut Vec<String>,
) -> Result<Vec<Test>, LoadError> {
    let exact = output.compare == Compare::Exact && output.pattern.is_none();
    let empty = blobs.put(b"")?;
    let mut tests = BTreeMap::new();
    let (mut strays, mut from_windows) = (Vec::new(), Vec::new());
    for (file, path) in files {
        let Some((name, part)) = classify(&file) else {
            if might_be_a_test(&file) {
                strays.push(file);
            }
            continue;
        };
        let test = tests.entry(natural_key(name)).or_insert_with(|| Test {
            name: name.into(),
            stdin: empty,
            stdout: None,
            argv: Vec::new(),
            exit: None,
            files: Files::new(),
            expect: Files::new(),
        });
        let mut store = |keep_bytes: bool| -> Result<_, LoadError> {
            let bytes = folder::read(&path)?;
            let clean = without_windows_marks(&bytes);
            if keep_bytes && clean != bytes {
                from_windows.push(file.clone());
            }
            Ok(blobs.put(if keep_bytes { &bytes } else { &clean })?)
        };
        match part {
            Part::Stdin => test.stdin = store(true)?,
            Part::Stdout => {
                let digest = store(exact)?;
                if test
                    .stdout
                    .replace(digest)
                    .is_some_and(|other| other != digest)
                {
                    let problem = format!("test {name} has two expected outputs, which differ");
                    return Err(Place::of(&path).mistake(problem, "keep either .out or .ans"));
                }
            }
            Part::Argv => test.argv = argv(&path)?,
            Part::Exit => test.exit = Some(exit(&path)?),
            Part::File(inner) => {
                test.files
                    .insert(inner.into(), blobs.put(&folder::read(&path)?)?);
            }
            Part::Expect(inner) => {
                test.expect
                    .insert(inner.into(), blobs.put(&folder::read(&path)?)?);
            }
        }
    }
    warnings.extend(about(
        &strays,
        "ignored, since a test's files end in .in, .out, .ans, .args, .exit, .files/ or .expect/",
    ));
    warnings.extend(about(
        &from_windows,
        "Windows line ends or a byte order mark, which count here byte for byte; \
         unless that is meant, save it with LF line ends as plain UTF-8",
    ));
    Ok(tests.into_values().collect())
}

fn about(files: &[String], remark: &str) -> Option<String> {
    let (first, rest) = files.split_first()?;
    Some(match rest.len() {
        0 => format!("tests/{first}: {remark}"),
        more => format!("tests/{first} and {more} more: {remark}"),
    })
}

/// A test may well hand the program a hidden file such as `.config`.
fn is_system_junk(name: &str) -> bool {
    let of_a_tool = name.starts_with("._") || name.starts_with(".git") || name == ".DS_Store";
    of_a_tool || (folder::is_junk(name) && !name.starts_with('.'))
}

fn might_be_a_test(file: &str) -> bool {
    let is_other =
        |name: &str| folder::is_junk(name) || name == "Makefile" || name.starts_with("README");
    !file.split('/').any(is_other)
}

fn classify(file: &str) -> Option<(&str, Part<'_>)> {
    let (name, part) = if let Some((name, inner)) = file.split_once(".files/") {
        (name, Part::File(inner))
    } else if let Some((name, inner)) = file.split_once(".expect/") {
        (name, Part::Expect(inner))
    } else {
        let (name, extension) = file.rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "in" => (name, Part::Stdin),
            "out" | "ans" => (name, Part::Stdout),
            "args" => (name, Part::Argv),
            "exit" => (name, Part::Exit),
            _ => return None,
        }
    };
    (!name.is_empty() && !name.split('/').any(folder::is_junk)).then_some((name, part))
}

/// Orders runs of digits by their value, and settles ties such as `01` and `1` by the name.
fn natural_key(name: &str) -> (Vec<(u128, Vec<u8>)>, String) {
    let runs = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = runs.map(|run| match str::from_utf8(run).map(str::parse) {
        Ok(Ok(number)) => (number, Vec::new()),
        _ => (u128::MAX, run.to_vec()),
    });
    (key.collect(), name.into())
}

fn without_windows_marks(bytes: &[u8]) -> Vec<u8> {
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let kept = (0..text.len()).filter(|&at| !text[at..].starts_with(b"\r\n"));
    kept.map(|at| text[at]).collect()
}

fn argv(path: &Path) -> Result<Vec<String>, LoadError> {
    let text = folder::read_text(path)?;
    shlex::split(&text)
        .filter(|_| !text.contains('\0'))
        .ok_or_else(|| {
            Place::at(path, 1).mistake(
                "this is not a command line: a quote is left open, or it holds a zero byte",
                "write the arguments as in a shell, such as `-n 3 'two words'`",
            )
        })
}

fn exit(path: &Path) -> Result<u8, LoadError> {
    folder::read_text(path)?.trim().parse().map_err(|_| {
        Place::at(path, 1).mistake(
            "this is not an exit status",
            "write one number from 0 to 255; `return -1` exits with 255",
        )
    })
}
