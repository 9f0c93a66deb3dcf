//! Finds the teacher's files under the names that they were really saved with.
//!
//! A name that can mean only one thing is read: `Tests/`, `test/`, `assignment.toml.txt`. A name that is merely close,
//! such as `asignment.toml`, is never read. It stops the load if the file that it resembles is missing and could
//! change a score.

use std::path::{Path, PathBuf};

use proofmark_ctd::Grammar;
use proofmark_model::{is_header, is_source};

use super::{Remarks, grammars, settings, test_files};
use crate::error::{LoadError, Place};
use crate::{EARLIER, folder};

/// What proofmark reads in an assignment's folder. A name without an extension is a folder's.
pub(super) const IN_ASSIGNMENT: [&str; 17] = [
    "reference.c",
    "reference",
    "tests",
    "unit",
    "input.ctd",
    "args.ctd",
    "files",
    "assignment.toml",
    "problem.yaml",
    "provided",
    "starter",
    "alternatives",
    "submissions",
    "submissions.zip",
    EARLIER,
    "roster.csv",
    "overrides.csv",
];
/// What it reads in the course's folder for every assignment.
pub(super) const IN_COURSE: [&str; 3] = ["course.toml", "roster.csv", "overrides.csv"];
/// What proofmark reads in the course's folder for an assignment without submissions of its own.
pub(super) const SHARED_CLASS: [&str; 3] = ["submissions", "submissions.zip", EARLIER];

const NEVER_SCORED: [&str; 3] = ["starter", "alternatives", EARLIER];
const SYNONYMS: [(&str, &str); 6] = [
    ("testcases", "tests"),
    ("testdata", "tests"),
    ("argv.ctd", "args.ctd"),
    ("arguments.ctd", "args.ctd"),
    ("startercode", "starter"),
    ("problem.yml", "problem.yaml"),
];
/// Words in a file's name that show that the teacher has set it aside.
const SET_ASIDE: [&str; 9] = [
    "old", "bak", "backup", "orig", "off", "disabled", "unused", "example", "template",
];
const ARCHIVES: [&str; 7] = ["zip", "rar", "7z", "tar", "tgz", "tar.gz", "tar.xz"];
const SHEETS: [&str; 7] = ["xlsx", "xls", "ods", "numbers", "tsv", "txt", "cvs"];
const DOCUMENTS: [&str; 4] = ["rtf", "doc", "docx", "odt"];

#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    /// The name differs only by case, a plural, blanks, or an extension that an editor added.
    Same,
    /// A letter or two are wrong, or it may hold more of the same, as `hidden_tests/` may.
    Close,
    /// The name has further words, or another format. That is normal if the expected file is there
    /// too.
    Related,
}

/// The path of the entry of `folder` that proofmark reads as `name`. If there is none, this is the
/// path at which to create it.
pub fn locate(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    if folder::is_present(&exact) {
        return exact;
    }
    let is_it = |child: &PathBuf| is_same(child, name) && !is_assignment(child);
    children(folder).into_iter().find(is_it).unwrap_or(exact)
}

/// Whether the loader would read this path under some name of its own, or would ask about it.
pub fn is_recognised(path: &Path) -> bool {
    let mut names = IN_ASSIGNMENT.iter().chain(&IN_COURSE);
    names.any(|name| likeness(path, name).is_some()) || unread_kind(path).is_some()
}

/// Reports each entry of `folder` that resembles one of `names` but is spelled differently.
pub(super) fn review(
    folder: &Path,
    names: &[&str],
    remarks: &mut Remarks,
) -> Result<(), LoadError> {
    for child in children(folder) {
        if names.iter().any(|name| child.ends_with(name)) || is_assignment(&child) {
            continue;
        }
        let shown = shown(&folder::name(&child)?, child.is_dir());
        let alike = |name: &&'_ str| Some((name.to_string(), likeness(&child, name)?));
        let Some((name, likeness)) = names.iter().find_map(alike) else {
            let unread = unread_kind(&child).filter(|(name, _)| names.contains(name));
            if let Some((name, kind)) = unread.filter(|(name, _)| !locate(folder, name).exists()) {
                remarks.doubt(format!(
                    "`{shown}` looks like {kind}, but is not read; if it should count, rename it to `{name}`"
                ));
            }
            continue;
        };
        let wanted = self::shown(&name, !name.contains('.'));
        let is_scored = !NEVER_SCORED.contains(&&*name);
        // `reference.c` and `reference/` stand for each other, and so do `submissions/` and `submissions.zip`.
        let mut peers = names.iter().filter(|peer| parts(peer).0 == parts(&name).0);
        let is_missing = !peers.any(|peer| folder::is_present(&locate(folder, peer)));
        let ignored = format!(
            "`{shown}` is ignored, although its name is close to `{wanted}`; merge or rename it"
        );
        match likeness {
            Likeness::Same if locate(folder, &name) == child => {
                remarks.warn(format!("`{shown}` is read as `{wanted}`"));
            }
            _ if is_missing && is_scored => {
                return Err(Place::of(&child).mistake(
                    format!("this looks like `{wanted}`, and ignoring it could change the scores"),
                    format!(
                        "{} `{wanted}`; if it is something else, move it away",
                        match name.contains('.') {
                            true => "save it as",
                            false => "put its files in",
                        }
                    ),
                ));
            }
            Likeness::Related if !is_missing => {}
            _ if is_scored && parts(&name).0 != "reference" => remarks.doubt(ignored),
            _ => remarks.warn(ignored),
        }
    }
    let is_missing = |name| names.contains(&name) && !locate(folder, name).exists();
    if is_missing("tests")
        && is_missing("problem.yaml")
        && let Some(file) = misplaced_test(folder)
    {
        remarks.doubt(format!(
            "`{file}` looks like a part of a test, but is not read; if it should count, put it in `tests/`"
        ));
    }
    Ok(())
}

/// The file of a numbered test in the assignment's folder itself, or in a folder there that is not read.
fn misplaced_test(home: &Path) -> Option<String> {
    let unread = children(home).into_iter().filter(|it| !is_recognised(it));
    let inner = |child: PathBuf| match child.is_dir() {
        true => children(&child),
        false => vec![child],
    };
    let name = |path: PathBuf| Some(folder::text_of(path.strip_prefix(home).ok()?.as_os_str()));
    let mut files = unread.flat_map(inner).filter_map(name);
    files.find(|file| file.contains(char::is_numeric) && test_files::is_part_of_a_test(file))
}

/// Lists a folder and ignores errors, since the parent of a lone assignment need not be readable.
fn children(folder: &Path) -> Vec<PathBuf> {
    let listed = folder::children(&Path::new(".").join(folder)).unwrap_or_default();
    let names = listed.iter().filter_map(|child| child.file_name());
    names.map(|name| folder.join(name)).collect()
}

fn shown(name: &str, is_folder: bool) -> String {
    format!("{name}{}", if is_folder { "/" } else { "" })
}

/// An assignment may have any name, `test` and `submission` included.
fn is_assignment(path: &Path) -> bool {
    let holds = |names: &[&str]| names.iter().any(|name| path.join(name).exists());
    holds(&["reference.c", "reference", "problem.yaml"])
        && holds(&["tests", "submissions", "assignment.toml", "data"])
}

/// The stem, and all of the extensions.
fn parts(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or((name, ""))
}

fn lowercase_name(path: &Path) -> String {
    let name = path.file_name().map(folder::text_of).unwrap_or_default();
    let name = name.to_lowercase();
    let pieces = name.split('.').map(str::trim).filter(|it| !it.is_empty());
    let mut pieces: Vec<_> = pieces.collect();
    // Windows hides extensions, so people type them twice, and Notepad adds its own.
    while pieces.len() > 2 && pieces.last() == Some(&"txt") {
        pieces.pop();
    }
    pieces.dedup();
    pieces.join(".")
}

fn is_same(path: &Path, known: &str) -> bool {
    let name = lowercase_name(path).replace([' ', '_', '-'], "");
    let ((stem, extension), (known_stem, known_extension)) = (parts(&name), parts(known));
    // `references/` is more often a reading list, and `problems.yaml` lists a contest's packages.
    let is_plural = !["reference", "problem"].contains(&known_stem)
        && stem.trim_end_matches('s') == known_stem.trim_end_matches('s');
    let is_spelled_so = extension == known_extension && (stem == known_stem || is_plural);
    (is_spelled_so || SYNONYMS.contains(&(&name, known)))
        && path.is_dir() == known_extension.is_empty()
}

fn likeness(path: &Path, known: &str) -> Option<Likeness> {
    if is_same(path, known) {
        return Some(Likeness::Same);
    }
    let name = lowercase_name(path);
    let ((stem, extension), (known_stem, known_extension)) = (parts(&name), parts(known));
    let words: Vec<_> = name.split(|c: char| !c.is_alphabetic()).collect();
    if words.iter().any(|word| SET_ASIDE.contains(word)) {
        return None;
    }
    let most_slips = if known_stem.len() < 8 { 1 } else { 2 };
    let is_close = strsim::damerau_levenshtein(stem, known_stem) <= most_slips;
    if extension != known_extension || path.is_dir() != known_extension.is_empty() {
        let is_other_format = match known_extension {
            _ if path.is_dir() || known == "files" => false,
            "" => ARCHIVES.contains(&extension),
            _ if parts(extension).0 == known_extension => DOCUMENTS.contains(&parts(extension).1),
            "csv" => SHEETS.contains(&extension),
            _ => has_content(path, known_extension),
        };
        return (is_close && is_other_format).then_some(Likeness::Related);
    }
    let could_be_it = || {
        let files = folder::walk(path, folder::is_junk).unwrap_or_default();
        let mut files = files.iter().map(|(name, _)| name);
        match known {
            "tests" => files.any(|file| test_files::is_part_of_a_test(file)),
            "files" => files.any(|file| grammars::described_file(file).is_some()),
            "submissions" | EARLIER => files.next().is_some(),
            _ if path.is_dir() => files.any(|file| is_source(file) || is_header(file)),
            _ => true,
        }
    };
    // As in `submissions (1).zip` and `public_tests/`. A course may keep rosters of all kinds beside the one that counts.
    let has_more_words = words.contains(&known_stem)
        && match known_extension {
            "toml" | "ctd" => has_content(path, known_extension),
            _ => !["roster.csv", "problem.yaml"].contains(&known),
        };
    let adds_to_it = has_more_words && ["tests", "submissions", "overrides"].contains(&known_stem);
    match (is_close || adds_to_it, has_more_words) {
        (true, _) => could_be_it().then_some(Likeness::Close),
        (_, true) => could_be_it().then_some(Likeness::Related),
        _ => None,
    }
}

/// Whether a file's content is of the kind that this extension stands for.
fn has_content(path: &Path, extension: &str) -> bool {
    let text = || folder::read_text(path).ok();
    match extension {
        "toml" => text().is_some_and(|text| settings::has_a_known_key(&text)),
        "ctd" => text().is_some_and(|text| Grammar::parse(text.as_bytes()).is_ok()),
        _ => false,
    }
}

/// Recognises settings or a grammar under any file name. Returns the name that would be read, and a
/// description of the file.
fn unread_kind(path: &Path) -> Option<(&'static str, &'static str)> {
    let name = lowercase_name(path);
    let mut words = name.split(|c: char| !c.is_alphabetic());
    match parts(&name).1 {
        _ if words.any(|word| SET_ASIDE.contains(&word)) => None,
        "toml" if has_content(path, "toml") => Some(("assignment.toml", "settings")),
        "ctd" => Some(("input.ctd", "a grammar")),
        _ => None,
    }
}
