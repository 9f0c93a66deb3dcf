//! Which inputs of a whole program are valid: what the grammars describe, together with what the tests pass besides.
//!
//! A part that no grammar describes is never varied. It is the same in every generated input, and there are no such
//! inputs unless the tests show what it should be.

use std::collections::BTreeMap;

use proofmark_ctd::{arguments_text, string_literal};
use proofmark_model::{BlobError, Blobs, Digest, Files, Grammars, Input, InputSource};

use crate::{Assignment, Test};

/// The text of each part's grammar.
pub type GrammarTexts = BTreeMap<InputSource, Digest>;

/// The arguments and files that have no grammar.
#[derive(Debug, Default, PartialEq)]
pub struct Undescribed {
    pub argv: Vec<String>,
    pub files: Files,
}

impl Undescribed {
    fn new(argv: &[String], mut files: Files, described: &GrammarTexts) -> Self {
        files.retain(|path, _| !described.contains_key(&InputSource::File(path.clone())));
        let argv = match described.contains_key(&InputSource::Arguments) {
            true => Vec::new(),
            false => argv.to_vec(),
        };
        Self { argv, files }
    }

    fn first(self) -> Option<InputSource> {
        let arguments = (!self.argv.is_empty()).then_some(InputSource::Arguments);
        arguments.or(self.files.into_keys().next().map(InputSource::File))
    }
}

impl Test {
    pub fn undescribed(&self, described: &GrammarTexts) -> Undescribed {
        Undescribed::new(&self.argv, self.files.clone(), described)
    }

    pub fn has_input(&self, input: &Input) -> bool {
        matches!(input, Input::Program { stdin, argv, .. }
            if self.argv == *argv && self.stdin == Digest::of(stdin) && self.files == input.file_digests())
    }
}

impl Assignment {
    /// The grammars that the teacher wrote.
    pub fn stated_grammars(&self) -> GrammarTexts {
        let stdin = self.grammar.map(|text| (InputSource::Stdin, text));
        self.other_grammars
            .clone()
            .into_iter()
            .chain(stdin)
            .collect()
    }

    /// The first test that passes arguments or a file that none of the teacher's grammars describes, with that part.
    pub fn first_undescribed(&self) -> Option<(&Test, InputSource)> {
        let first = |test: &Test| test.undescribed(&self.other_grammars).first();
        self.tests
            .iter()
            .find_map(|test| Some((test, first(test)?)))
    }

    /// What every generated input holds besides the `described` parts: what all tests share. `None` unless the tests
    /// show that a program must work with no more than that.
    fn fixed_parts(&self, described: &GrammarTexts) -> Option<Undescribed> {
        let all = Vec::from_iter(self.tests.iter().map(|test| test.undescribed(described)));
        let Some(first) = all.first() else {
            return Some(Undescribed::default());
        };
        let mut shared = Undescribed::default();
        if all.iter().all(|it| it.argv == first.argv) {
            shared.argv.clone_from(&first.argv);
        }
        for (path, &digest) in &first.files {
            if all.iter().all(|it| it.files.get(path) == Some(&digest)) {
                shared.files.insert(path.clone(), digest);
            } else if all.iter().all(|it| it.files.contains_key(path)) {
                return None;
            }
        }
        // A file that only some tests have is named on their command lines, and `args.ctd` says which those may be.
        let is_enough = all.contains(&shared) || described.contains_key(&InputSource::Arguments);
        let has_newline = shared.argv.iter().any(|word| word.contains('\n'));
        (is_enough && !has_newline).then_some(shared)
    }

    /// The `described` parts, completed with the fixed ones. `None` if no input can be generated.
    pub fn grammars(
        &self,
        described: &GrammarTexts,
        blobs: &dyn Blobs,
    ) -> Result<Option<Grammars>, BlobError> {
        let Some(fixed) = self
            .fixed_parts(described)
            .filter(|_| !described.is_empty())
        else {
            return Ok(None);
        };
        let mut texts = BTreeMap::new();
        for (part, &text) in described {
            texts.insert(part.clone(), blobs.get(text)?.to_vec());
        }
        if !fixed.argv.is_empty() {
            let text = format!("STRING({})", string_literal(&arguments_text(&fixed.argv)));
            texts.insert(InputSource::Arguments, text.into());
        }
        let (fixed_files, large_files) = self.read_files(&fixed.files, blobs)?;
        Ok(Some(Grammars {
            texts,
            fixed_files,
            large_files,
            states_arguments: self.other_grammars.contains_key(&InputSource::Arguments),
        }))
    }

    /// Whether the input has the parts that the teacher's grammars describe, and otherwise the fixed ones. A witness
    /// that does not is a test, or has a command line that `check` made up.
    pub fn has_usual_parts(&self, input: &Input) -> bool {
        let (described, files) = (&self.other_grammars, input.file_digests());
        let is_there = |part: &InputSource| match part {
            InputSource::File(path) => files.contains_key(path),
            InputSource::Arguments | InputSource::Stdin => true,
        };
        described.keys().all(is_there)
            && self.fixed_parts(described) == Some(Undescribed::new(input.argv(), files, described))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each test is a command line, and then files as `NAME=CONTENT`. So is the result.
    fn fixed(described: &[&str], tests: &[&str]) -> Option<String> {
        let content = |text: &str| Digest::of(text.as_bytes());
        let test = |words: &&str| {
            let (files, argv): (Vec<_>, Vec<_>) =
                words.split_whitespace().partition(|it| it.contains('='));
            let files = files.iter().filter_map(|it| it.split_once('='));
            Test {
                name: String::new(),
                stdin: content(""),
                stdout: None,
                stderr: None,
                argv: argv.into_iter().map(String::from).collect(),
                exit: None,
                files: files
                    .map(|(path, text)| (path.into(), content(text)))
                    .collect(),
                expect: Files::new(),
            }
        };
        let assignment = Assignment {
            tests: tests.iter().map(test).collect(),
            ..Assignment::default()
        };
        let part = |path: &&str| (path.to_string().try_into().unwrap(), content(""));
        let Undescribed { mut argv, files } =
            assignment.fixed_parts(&described.iter().map(part).collect())?;
        argv.extend(files.into_keys().map(|path| path + "="));
        Some(argv.join(" "))
    }

    #[test]
    fn a_part_without_a_grammar_is_what_the_tests_share() {
        for (described, tests, expected) in [
            (&["input.ctd"][..], &["-r d=1", "-r d=1"][..], Some("-r d=")),
            (&["input.ctd"], &["-r", ""], Some("")),
            (&["input.ctd"], &["-r", "-s"], None),
            (&["input.ctd"], &["a=1", "b=1"], None),
            (&["files/a.ctd"], &["a a=1", "a a=2"], Some("a")),
            (&["args.ctd"], &["a a=1", "a a=2"], None),
            (&["args.ctd"], &["a a=1 d=1", "b b=2 d=1"], Some("d=")),
        ] {
            assert_eq!(fixed(described, tests).as_deref(), expected, "{tests:?}");
        }
    }
}
