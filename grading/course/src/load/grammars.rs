//! Loads `args.ctd`, the grammars in `files/` and `input.ctd`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proofmark_ctd::{Grammar, SyntaxError};
use proofmark_model::{Blobs, InputSource};

use super::kattis::Package;
use super::names::locate;
use super::{Remarks, draft, test_files};
use crate::error::{LoadError, Place};
use crate::{Assignment, folder};

/// Stores the grammars in `assignment`, and returns each one parsed on its own.
pub(super) fn load(
    assignment: &mut Assignment,
    home: &Path,
    package: Option<&Package>,
    blobs: &dyn Blobs,
    remarks: &mut Remarks,
) -> Result<BTreeMap<InputSource, Grammar>, LoadError> {
    let mut texts = Vec::new();
    for (part, path) in paths(home, remarks)? {
        texts.push((part, folder::read_code(&path)?, path));
    }
    if !texts.iter().any(|(part, ..)| *part == InputSource::Stdin)
        && let Some(package) = package
        && let Some((path, among_others)) = package.grammar()?
    {
        let text = package.read_code(&path)?;
        if among_others.is_none() || Grammar::parse(&text).is_ok() {
            assignment.is_draft = among_others.is_some();
            assignment.package.partial_grammar = among_others;
            texts.push((InputSource::Stdin, text, path));
        }
    }
    let mut grammars = BTreeMap::new();
    for (part, text, path) in texts {
        let grammar = Grammar::parse(&text).map_err(|error| mistake(&path, &error))?;
        assignment.is_draft |=
            assignment.settings.function.is_none() && draft::marks_grammar(&text);
        match part {
            InputSource::Stdin => assignment.grammar = Some(blobs.put(&text)?),
            _ => {
                _ = assignment
                    .other_grammars
                    .insert(part.clone(), blobs.put(&text)?)
            }
        }
        grammars.insert(part, grammar);
    }
    Ok(grammars)
}

fn mistake(path: &Path, error: &SyntaxError) -> LoadError {
    // If the encoding is wrong, report that in place of the syntax error.
    folder::read_text(path).err().unwrap_or_else(|| {
        Place::at(path, error.line).mistake(
            format!("column {}: {}", error.column, error.message),
            "this file is in the Checktestdata language, as in `INT(1, 99, n) NEWLINE`",
        )
    })
}

/// The file that a grammar with this name in `files/` describes. Notepad may have added its own extension.
pub(super) fn described_file(name: &str) -> Option<&str> {
    let is_end = |at: usize, end: &str| {
        name.get(at..)
            .is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    let start = |end: &str| {
        name.len()
            .checked_sub(end.len())
            .filter(|&at| is_end(at, end))
    };
    let file = &name[..[".ctd.ctd", ".ctd", ".ctd.txt"]
        .into_iter()
        .find_map(start)?];
    Some(file).filter(|file| !matches!(file.rsplit('/').next(), Some("" | "." | "..")))
}

fn paths(home: &Path, remarks: &mut Remarks) -> Result<BTreeMap<InputSource, PathBuf>, LoadError> {
    let mut paths = BTreeMap::new();
    for part in [InputSource::Arguments, InputSource::Stdin] {
        let path = locate(home, &part.grammar_path());
        paths.extend(folder::is_present(&path).then_some((part, path)));
    }
    let folder = locate(home, "files");
    let listed = match folder.is_dir() {
        true => test_files::list(&folder)?,
        false => Vec::new(),
    };
    let mut files: Vec<&str> = Vec::new();
    for (name, path) in &listed {
        let Some(file) = described_file(name) else {
            if folder::read_text(path).is_ok_and(|text| Grammar::parse(text.as_bytes()).is_ok()) {
                remarks.doubt(format!(
                    "`files/{name}` looks like a grammar, but is not read; if it should count, rename it to `files/{name}.ctd`"
                ));
            }
            continue;
        };
        let clashes = |other: &&&str| {
            Path::new(file).starts_with(other) || Path::new(other).starts_with(file)
        };
        if let Some(other) = files.iter().find(clashes) {
            return Err(Place::of(path).mistake(
                format!("this describes `{file}`, and another grammar describes `{other}`"),
                "keep one of the two",
            ));
        }
        files.push(file);
        paths.insert(InputSource::File(file.into()), path.clone());
    }
    Ok(paths)
}
