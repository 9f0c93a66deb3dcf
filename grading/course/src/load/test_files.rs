//! The files of the tests, read into tests.

mod naming;
mod saved;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proofmark_ctd::Grammar;
use proofmark_model::settings::Compare;
use proofmark_model::{Blobs, Files, InputSource, TestPattern};

use super::Remarks;
use super::settings::Merged;
use crate::error::{LoadError, Place};
use crate::{Test, folder};
use naming::{Part, Reading, split_extension};
pub use naming::{by_folder as in_folder_of_a_test, could_be_read as is_part_of_a_test};

/// The extensions of notes, of scripts, and of what a run of the tests leaves behind.
const NO_TEST_DATA: [&str; 20] = [
    "md", "pdf", "png", "jpg", "desc", "hint", "sh", "bat", "ps1", "py", "c", "h", "o", "exe",
    "bak", "orig", "diff", "log", "actual", "myout",
];

/// Each file by its name below `folder`.
pub fn list(folder: &Path) -> Result<Vec<(String, PathBuf)>, LoadError> {
    folder::walk(folder, is_system_junk)
}

/// Reads the tests of one assignment.
pub struct Reader<'a> {
    /// The assignment's folder.
    pub home: &'a Path,
    pub settings: &'a Merged,
    pub grammars: &'a BTreeMap<InputSource, Grammar>,
    pub blobs: &'a dyn Blobs,
}

/// One test's files. Each part has one file, unless the expected output is there twice.
type Parts<'a> = Vec<(Part, &'a Path)>;

/// The files that the teacher is told about.
#[derive(Default)]
struct Noted<'a> {
    converted: Vec<&'a Path>,
    with_returns: Vec<&'a Path>,
    wide: Vec<&'a Path>,
}

impl Reader<'_> {
    /// Loads the tests in natural order, so that `2` comes before `10`.
    pub fn load(
        &self,
        files: &[(String, PathBuf)],
        remarks: &mut Remarks,
    ) -> Result<Vec<Test>, LoadError> {
        let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
        let readings = naming::read(&names);
        let (mut parts, mut strays) = (BTreeMap::<_, Parts>::new(), Vec::new());
        for ((file, path), reading) in files.iter().zip(&readings) {
            match reading {
                Some((name, part)) => {
                    let test = parts.entry(natural_key(name)).or_default();
                    test.push((part.clone(), path));
                }
                None if might_be_a_test(file) => strays.push((file.as_str(), path.as_path())),
                None => {}
            }
        }
        self.review_strays(strays, &readings, remarks)?;

        let mut noted = Noted::default();
        let test = |((_, name), parts)| self.test(name, parts, &mut noted);
        let tests = parts.into_iter().map(test).collect::<Result<_, _>>()?;
        remarks.warnings.extend(self.about(
            &noted.converted,
            "Windows line ends, UTF-16 or a byte order mark, which the program gets as plain UTF-8 with LF; \
             if the bytes are meant as they are, list the test in `verbatim` under [tests]",
        ));
        remarks.warnings.extend(self.about(
            &noted.with_returns,
            "Windows line ends or a byte order mark, which count here byte for byte; \
             unless that is meant, save it with LF line ends as plain UTF-8",
        ));
        let wide = "this looks like text in UTF-16 or UTF-32, but is used byte for byte; \
                    save it as UTF-8, or list the test in `verbatim` under [tests]";
        if let Some(wide) = self.about(&noted.wide, wide) {
            remarks.doubt(wide);
        }
        Ok(tests)
    }

    fn test<'p>(
        &self,
        name: String,
        parts: Parts<'p>,
        noted: &mut Noted<'p>,
    ) -> Result<Test, LoadError> {
        let output = &self.settings.settings.output;
        let exact = output.compare == Compare::Exact && output.pattern.is_none();
        let is_named = |glob: &String| TestPattern::new(glob).is_ok_and(|it| it.matches(&name));
        let is_verbatim = self.settings.verbatim.iter().any(is_named);
        let mut contents = Vec::new();
        for (part, path) in parts {
            contents.push((part, path, folder::read(path)?));
        }
        // A test that demands a CR in its result, as that of a copying program may, needs those of its input.
        let expects_returns = contents.iter().any(|(part, _, bytes)| {
            exact && matches!(part, Part::Stdout | Part::Expect(_)) && bytes.contains(&b'\r')
        });
        let mut test = Test {
            name,
            stdin: self.blobs.put(b"")?,
            stdout: None,
            stderr: None,
            argv: Vec::new(),
            exit: None,
            files: Files::new(),
            expect: Files::new(),
        };
        let mut seen = BTreeMap::new();
        for (part, path, bytes) in contents {
            let grammar = match &part {
                Part::Stdin => self.grammars.get(&InputSource::Stdin),
                Part::File(inner) => self.grammars.get(&InputSource::File(inner.clone())),
                _ => None,
            };
            let mut clean = match part {
                _ if is_verbatim => bytes.clone(),
                Part::Stdin | Part::File(_) if expects_returns => saved::output(&bytes, true),
                Part::Stdin | Part::File(_) => saved::input(&bytes),
                Part::Stdout | Part::Stderr | Part::Expect(_) => saved::output(&bytes, exact),
                Part::Argv | Part::Exit => saved::output(&bytes, false),
            };
            if clean != bytes && grammar.is_some_and(|it| it.validate(&bytes).is_ok()) {
                clean = bytes;
            } else if clean != bytes && matches!(part, Part::Stdin | Part::File(_)) {
                noted.converted.push(path);
            } else if !is_verbatim && saved::is_wide_text(&clean) {
                noted.wide.push(path);
            } else if !is_verbatim
                && matches!(part, Part::Stdout | Part::Stderr)
                && saved::output(&clean, false) != clean
            {
                noted.with_returns.push(path);
            }
            let digest = self.blobs.put(&clean)?;
            if let Some((other, other_digest)) = seen.insert(part.clone(), (path, digest))
                && other_digest != digest
            {
                let problem = format!(
                    "this and `{}` are the same part of test {}, and they differ",
                    self.shown(other),
                    test.name
                );
                return Err(Place::of(path).mistake(problem, "keep one of the two"));
            }
            match part {
                Part::Stdin => test.stdin = digest,
                Part::Stdout => test.stdout = Some(digest),
                Part::Stderr => test.stderr = Some(digest),
                Part::Argv => test.argv = argv(path)?,
                Part::Exit => test.exit = Some(exit(path)?),
                Part::File(inner) => _ = test.files.insert(inner, digest),
                Part::Expect(inner) => _ = test.expect.insert(inner, digest),
            }
        }
        Ok(test)
    }

    /// Reports the files that belong to no test, and fails if one may be a missing part of a test.
    fn review_strays(
        &self,
        strays: Vec<(&str, &Path)>,
        readings: &[Option<Reading>],
        remarks: &mut Remarks,
    ) -> Result<(), LoadError> {
        let ignored = "ignored, since a test's files end in .in, .out, .ans, .err, .args, .exit, .files/ or .expect/";
        let has = |name: &str, part| readings.contains(&Some((name.into(), part)));
        let (mut harmless, mut doubtful) = (Vec::new(), Vec::new());
        for (file, path) in strays {
            let (stem, extension) = split_extension(file);
            let extension = extension.to_ascii_lowercase();
            if NO_TEST_DATA.contains(&&*extension) {
                harmless.push(path);
                continue;
            }
            let is_near = |known| strsim::damerau_levenshtein(&extension, known) <= 1;
            let is_other_half = match (has(stem, Part::Stdin), has(stem, Part::Stdout)) {
                (true, false) => is_near("out") || is_near("ans"),
                (false, true) => is_near("in"),
                _ => false,
            };
            if is_other_half || readings.iter().all(Option::is_none) {
                return Err(Place::of(path).mistake(
                    "this may be a test's input or its expected output, but its name does not say which",
                    "name the files of a test like `1.in` and `1.out`; if it is something else, move it away",
                ));
            }
            doubtful.push(path);
        }
        remarks.warnings.extend(self.about(&harmless, ignored));
        if let Some(doubt) = self.about(&doubtful, ignored) {
            remarks.doubt(doubt);
        }
        Ok(())
    }

    fn shown(&self, path: &Path) -> String {
        folder::text_of(path.strip_prefix(self.home).unwrap_or(path).as_os_str())
    }

    fn about(&self, files: &[&Path], remark: &str) -> Option<String> {
        let (first, rest) = files.split_first()?;
        Some(match (self.shown(first), rest.len()) {
            (first, 0) => format!("{first}: {remark}"),
            (first, more) => format!("{first} and {more} more: {remark}"),
        })
    }
}

/// Like `is_junk`, but keeps most hidden files, since a test may give the program a file such as
/// `.config`.
pub fn is_system_junk(name: &str) -> bool {
    let of_a_tool = name.starts_with("._") || name.starts_with(".git") || name == ".DS_Store";
    of_a_tool || (folder::is_junk(name) && !name.starts_with('.'))
}

fn might_be_a_test(file: &str) -> bool {
    let is_other = |name: &str| {
        let name = name.to_ascii_lowercase();
        let starts = ["makefile", "cmakelists", "readme", "license"];
        folder::is_junk(&name) || starts.iter().any(|start| name.starts_with(start))
    };
    !file.split('/').any(is_other)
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

fn argv(path: &Path) -> Result<Vec<String>, LoadError> {
    let text = folder::read_text(path)?;
    shlex::split(&text).ok_or_else(|| {
        Place::at(path, 1).mistake(
            "this is not a command line: a quote is left open",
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
