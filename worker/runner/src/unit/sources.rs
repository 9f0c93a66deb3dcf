//! Lays the files of `unit/` out for gcc, beside a submission's headers.
//!
//! gcc reads copies. In those of the tests, each call that prints goes to `harness.c`, and a function that calls the
//! test of a given number is appended. A submission's header may define whatever the reference's headers name, but its
//! other macros and functions must not change what the tests mean, so they are undone or renamed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofmark_model::{Digest, Files, is_header};
use regex::bytes::Regex;

use super::tokens::{self, regex};
use super::{FOLDER, Names, Source, Suite, Visibility, has_name};
use crate::layout::{Project, Tree, base_name, defined_functions};
use crate::{Built, JobContext, JobError, PROVIDED_FOLDER};

/// The start of every name that the harness defines.
pub(super) const PREFIX: &str = "proofmark_unit_";
pub(super) const PRELUDE: &str = "proofmark-prelude.h";

/// The functions that `prelude.h` replaces.
const PRINTING: &str =
    "printf fprintf dprintf vprintf vfprintf puts fputs putchar putc fputc fwrite write";
/// No header of a submission may leave these redefined, even if the reference's headers name them.
const FIXED: &str = "assert NDEBUG NULL true false break case char const continue default do double else enum float \
    for goto if int long return short signed sizeof static struct switch typedef union unsigned void volatile while";
/// The tests may count on a submission's header to define these.
const STANDARD_MACROS: &str = "#ifndef true\n#define true 1\n#endif\n#ifndef false\n#define false 0\n#endif\n\
    #ifndef NULL\n#define NULL ((void *)0)\n#endif\n";

static EMPTY_CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)^\s*\(\s*\)\s*;"));

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The tests with the provided files, and perhaps with a submission's.
pub(super) struct Layout {
    pub project: Project,
    /// The submission's files among them.
    own: Names,
}

impl Layout {
    /// `project` is that of a submission. Only its `files` are kept, less its copies of the tests' own.
    pub fn new(context: &JobContext, project: &Project, files: &Files) -> Result<Self, JobError> {
        let assignment = &context.assignment;
        let mut implemented = Names::new();
        for &digest in assignment
            .unit
            .values()
            .chain(assignment.reference.values())
        {
            implemented.extend(defined_functions(&context.blobs.get(digest)?));
        }
        let goes_to_the_harness = |before: &[u8], word: &str, after: &[u8]| {
            let before = before.trim_ascii_end();
            let is_call = after.trim_ascii_start().starts_with(b"(")
                && !(before.ends_with(b".") || before.ends_with(b"->"));
            is_call && is_among(PRINTING, word) && !implemented.contains(word)
                || word == "TEST_IGNORE" && EMPTY_CALL.is_match(after)
        };
        let mut tests = BTreeMap::new();
        for (path, &digest) in &assignment.unit {
            let text = tokens::prefixed(&context.source_text(digest)?, PREFIX, goes_to_the_harness);
            tests.insert(format!("{FOLDER}{path}"), text);
        }
        let own = files.keys().filter(|path| !has_name(assignment, path));
        let own: Names = own.cloned().collect();
        let provided = |path: &str| {
            let name = path
                .strip_prefix(PROVIDED_FOLDER)
                .and_then(|it| it.strip_prefix('/'));
            name.is_some_and(|name| assignment.provided.contains_key(name))
        };
        let keeps = |path: &str| own.contains(path) || provided(path);
        Ok(Self {
            project: project.with_files(keeps, tests, &assignment.settings.build.flags),
            own,
        })
    }

    /// The submission's files that a source of the tests includes.
    pub fn own_includes(&self, path: &String) -> impl Iterator<Item = &str> {
        let included = self.project.included_by([path]).into_iter();
        included.filter(|path| self.own.contains(*path))
    }

    pub fn write(&self, context: &JobContext, suite: &Suite) -> Result<Built<Tree>, JobError> {
        let mut copies = vec![(PRELUDE.to_owned(), include_bytes!("prelude.h").to_vec())];
        for (index, source) in suite.sources.iter().enumerate() {
            let text = [
                self.project.text(&source.path),
                ending(suite, index).as_bytes(),
            ]
            .concat();
            copies.push((source.path.clone(), text));
        }
        let sources = suite.sources.iter();
        let headers: Names = (sources.flat_map(|it| self.own_includes(&it.path)))
            .map(String::from)
            .collect();
        if !headers.is_empty() {
            copies.extend(self.guarded(context, suite, &headers)?);
        }
        context.write_files(&self.project, copies)
    }

    /// Replaces each of a submission's `headers` with a file that includes it, and then restores the tests' macros.
    fn guarded(
        &self,
        context: &JobContext,
        suite: &Suite,
        headers: &Names,
    ) -> Result<Vec<(String, Vec<u8>)>, JobError> {
        let assignment = &context.assignment;
        let given = assignment.reference.iter().chain(&assignment.provided);
        let interface = words_in(context, given.filter(|(path, _)| is_header(path)))?;
        let of_tests = words_in(context, &assignment.unit)?;
        let texts = || headers.iter().map(|path| self.project.text(path));

        let is_protected = |name: &String| {
            // A header may supply `bool` and `M_PI` where the system's headers do not.
            let is_tests_own = of_tests.contains(name)
                && !interface.contains(name)
                && !(name == "bool" || name.starts_with("M_"));
            is_tests_own
                || is_among(FIXED, name)
                || name.starts_with("__")
                || name.starts_with("_ASSERT")
                || suite.needed.contains(name)
                || suite.library.contains(name)
        };
        let mut macros: Names = texts()
            .flat_map(tokens::macros)
            .filter(is_protected)
            .collect();
        let mut defaults = String::new();
        if ["true", "false", "NULL"]
            .iter()
            .any(|it| macros.contains(*it))
        {
            defaults += STANDARD_MACROS;
        }
        if macros.contains("NDEBUG") || macros.contains("assert") {
            macros.insert("assert".into());
            defaults += "#ifndef assert\n#include <assert.h>\n#endif\n";
        }
        let pragmas = |verb: &str| -> String {
            let pragma = |name| format!("#pragma {verb}_macro(\"{name}\")\n");
            macros.iter().map(pragma).collect()
        };

        let functions: Names = texts().flat_map(defined_functions).collect();
        let is_taken = |_: &[u8], word: &str, _: &[u8]| {
            let is_private = matches!(
                suite.defined.get(word),
                Some(Visibility::Source | Visibility::Tests)
            );
            let is_unitys = ["TEST_", "UNITY_"].iter().any(|it| word.starts_with(it));
            (is_private || is_unitys && of_tests.contains(word)) && !interface.contains(word)
                || suite.library.contains(word) && functions.contains(word)
                || word.starts_with(PREFIX)
                || is_among("push_macro pop_macro redefine_extname", word)
        };
        let mut copies = Vec::new();
        for path in headers {
            let include = format!("#include \"{}.own\"\n", base_name(path));
            let (push, pop) = (pragmas("push"), pragmas("pop"));
            let guard = format!(
                "#ifdef {PREFIX}guard\n{include}#else\n#define {PREFIX}guard\n\
                 {push}{include}{pop}{defaults}#undef {PREFIX}guard\n#endif\n"
            );
            let text = self.project.text(path);
            let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
            let line = format!("#line 1 \"{}\"\n", path.replace('\\', "\\\\"));
            let text = [line.into(), tokens::prefixed(text, "submission_", is_taken)].concat();
            copies.extend([(path.clone(), guard.into()), (format!("{path}.own"), text)]);
        }
        Ok(copies)
    }
}

pub(super) fn words_in<'f>(
    context: &JobContext,
    files: impl IntoIterator<Item = (&'f String, &'f Digest)>,
) -> Result<Names, JobError> {
    let mut words = Names::new();
    for (_, &digest) in files {
        words.extend(tokens::words(&context.blobs.get(digest)?));
    }
    Ok(words)
}

/// The text to append to a source: a function that runs a test of its own, or passes the number to the next source.
pub(super) fn ending(suite: &Suite, index: usize) -> String {
    let has_tests = |source: &&Source| !source.functions.is_empty();
    let (earlier, source) = (&suite.sources[..index], &suite.sources[index]);
    if !has_tests(&source) {
        return String::new();
    }
    let link = earlier.iter().filter(has_tests).count();
    let first: usize = earlier.iter().map(|it| it.functions.len()).sum();
    let case = |(number, name): (usize, &String)| match source.uses_unity {
        true => format!(
            "case {number}: UnityBegin(__FILE__); Unity.CurrentTestName = \"{name}\";\n\
             if (TEST_PROTECT()) {{ setUp(); {name}(); }}\n\
             if (TEST_PROTECT()) tearDown();\n\
             {PREFIX}conclude(Unity.CurrentTestFailed, Unity.CurrentTestIgnored); return;\n"
        ),
        false => format!("case {number}: {name}(); return;\n"),
    };
    let cases: String = (first..).zip(&source.functions).map(case).collect();
    let next = match suite.sources[index + 1..].iter().any(|it| has_tests(&it)) {
        true => format!(
            "{{ extern void {PREFIX}run_{0}(unsigned); {PREFIX}run_{0}({PREFIX}test); }}",
            link + 1
        ),
        false => String::new(),
    };
    format!(
        "\n\nvoid {PREFIX}run_{link}(unsigned {PREFIX}test) {{ switch ({PREFIX}test) {{\n{cases}}} {next} }}\n"
    )
}
