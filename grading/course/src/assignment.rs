//! A loaded course. It holds digests and no path of the teacher's machine, so it can be sent to
//! another machine.

use std::collections::BTreeMap;

use proofmark_model::{
    BlobError, Blobs, Digest, FileContents, Files, Input, ResultParts, Settings, SourceRule,
};
use serde::{Deserialize, Serialize};

use crate::{GrammarTexts, Register};

/// The largest file of a test that is copied into its input.
const HELD_FILE_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub name: String,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

/// One assignment and who handed it in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub assignment: Assignment,
    /// Sorted by id.
    pub submissions: Vec<Submission>,
    /// Submissions from earlier years, which are compared but not graded. Each id starts with
    /// [`EARLIER`](crate::EARLIER).
    pub earlier: Vec<Submission>,
    pub register: Register,
    /// What the teacher should know about its files, such as one that nobody is graded on.
    pub warnings: Vec<String>,
}

/// All that the teacher supplies for one assignment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub settings: Settings,
    /// The reference's files. This is empty only if similarity alone was requested.
    pub reference: Files,
    pub tests: Vec<Test>,
    /// The text of `input.ctd`, which is known to parse.
    pub grammar: Option<Digest>,
    /// The texts of `args.ctd` and of the grammars in `files/`, which are known to parse too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_grammars: GrammarTexts,
    /// Whether one of those grammars, or the `[function]` table, still has the line `# draft`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_draft: bool,
    /// The tests that are written in C, with their framework.
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub unit: Files,
    pub provided: Files,
    pub starter: Files,
    pub alternatives: Files,
    /// The source that `[output] checker` names.
    pub checker: Option<Digest>,
    #[serde(default, skip_serializing_if = "Packaged::is_default")]
    pub package: Packaged,
    /// What may be wrong with the teacher's files. Every row repeats it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attention: Vec<String>,
}

/// The parts of a Kattis package that settings cannot express.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Packaged {
    /// Why the package cannot be graded, if it cannot.
    pub refusal: Option<String>,
    /// All the files of the checker, unless it is one C source.
    pub validator: Files,
    /// The arguments for each test. They go to the checker if there is one, and otherwise to the
    /// default validator, which then judges that test in place of the `[output]` rule.
    pub validator_args: BTreeMap<String, Vec<String>>,
    /// The name of the grammar, if it is one of several input validators. It then counts as a draft.
    pub partial_grammar: Option<String>,
}

impl Packaged {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Assignment {
    /// Every file that it names.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let folders = [
            &self.reference,
            &self.unit,
            &self.provided,
            &self.starter,
            &self.alternatives,
            &self.package.validator,
        ];
        let tests = self.tests.iter().flat_map(|test| {
            let files = test.files.values().chain(test.expect.values());
            files
                .chain([&test.stdin])
                .chain(&test.stdout)
                .chain(&test.stderr)
        });
        let files = folders.into_iter().flat_map(Files::values);
        files
            .chain(tests)
            .chain(&self.grammar)
            .chain(self.other_grammars.values())
            .chain(&self.checker)
            .copied()
    }

    /// Whether the teacher says which inputs are valid. Otherwise they are inferred.
    pub fn states_inputs(&self) -> bool {
        self.grammar.is_some()
            || !self.other_grammars.is_empty()
            || self.settings.function.is_some()
    }

    pub fn result_parts(&self) -> ResultParts {
        let files = self.tests.iter().flat_map(|test| test.expect.keys());
        ResultParts {
            stderr: self.tests.iter().any(|test| test.stderr.is_some()),
            files: files.cloned().collect(),
        }
    }

    /// Each provided source by the flag that would link it as a library: `-lcs50` for `cs50.c` or `libcs50.c`.
    pub fn provided_libraries(&self) -> BTreeMap<String, String> {
        let library = |path: &String| {
            let stem = path.rsplit('/').next()?.strip_suffix(".c")?;
            Some((
                format!("-l{}", stem.strip_prefix("lib").unwrap_or(stem)),
                path.clone(),
            ))
        };
        let mut libraries: BTreeMap<_, _> = self.provided.keys().filter_map(library).collect();
        libraries.remove("-lm");
        libraries
    }

    /// Whether a submission is built with `unit/` alone, and so need not be a program.
    pub fn has_only_unit_tests(&self) -> bool {
        !self.unit.is_empty() && self.tests.is_empty() && !self.states_inputs()
    }

    pub fn source_rule(&self) -> SourceRule {
        SourceRule::new(&self.settings.build.sources).expect("the globs were tried when read")
    }

    /// The input of the test that [`Self::test_names`] calls `name`, or else of the unit test.
    pub fn test_input(&self, name: &str, blobs: &dyn Blobs) -> Result<Option<Input>, BlobError> {
        if !self.unit.is_empty() && !self.test_names().iter().any(|it| it == name) {
            return Ok(Some(Input::unit_test(name)));
        }
        if let Some(function) = &self.settings.function {
            let index = name.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
            let case = index.and_then(|index| function.cases.get(index));
            return Ok(case.cloned().map(Input::Call));
        }
        let test = self.tests.iter().find(|test| test.name == name);
        test.map(|test| self.input_of(test, blobs)).transpose()
    }

    pub fn input_of(&self, test: &Test, blobs: &dyn Blobs) -> Result<Input, BlobError> {
        let (files, large_files) = self.read_files(&test.files, blobs)?;
        Ok(Input::Program {
            stdin: blobs.get(test.stdin)?.to_vec(),
            argv: test.argv.clone(),
            files,
            large_files,
        })
    }

    /// Splits a test's files into those that an input holds, and the large ones that it only names.
    pub fn read_files(
        &self,
        files: &Files,
        blobs: &dyn Blobs,
    ) -> Result<(FileContents, Files), BlobError> {
        let (mut held, mut large) = (FileContents::new(), Files::new());
        for (path, &digest) in files {
            let bytes = blobs.get(digest)?;
            if bytes.len() <= HELD_FILE_BYTES {
                held.insert(path.clone(), bytes.to_vec());
            } else {
                large.insert(path.clone(), digest);
            }
        }
        Ok((held, large))
    }

    /// The names of the tests, or the numbers of a function assignment's `cases`.
    pub fn test_names(&self) -> Vec<String> {
        match &self.settings.function {
            Some(function) => (1..=function.cases.len())
                .map(|number| number.to_string())
                .collect(),
            None => self.tests.iter().map(|test| test.name.clone()).collect(),
        }
    }

    /// The number of its tests, or of its `cases` if it is a function assignment.
    pub fn test_count(&self) -> usize {
        let function = self.settings.function.as_ref();
        function.map_or(self.tests.len(), |function| function.cases.len())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    pub stdin: Digest,
    /// The expected output. `None` means the reference's output.
    pub stdout: Option<Digest>,
    /// The expected standard error. `None` means the reference's, if another test has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<Digest>,
    pub argv: Vec<String>,
    pub exit: Option<u8>,
    /// The files that are copied into the program's folder before the run.
    pub files: Files,
    /// The files that the program must leave in that folder.
    pub expect: Files,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub id: String,
    /// Its sources and headers, or why it is rejected.
    pub files: Result<Files, String>,
}
