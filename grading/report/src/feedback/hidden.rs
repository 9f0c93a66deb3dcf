//! The tests that a student must not see. A search may find the input of one by itself, so inputs count too.

use std::collections::HashSet;

use proofmark_model::{Digest, Files, Input};
use proofmark_plan::{AssignmentMetadata, UnitTest, standings};

pub(super) struct Hidden {
    tests: HashSet<String>,
    /// The inputs of those tests, except those that a visible test has too.
    inputs: HashSet<Key>,
    /// The files without a grammar that only those tests have. `check` and the generator pass them on as they are.
    files: HashSet<(String, Digest)>,
    open_unit_tests: HashSet<String>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Run(Digest, Vec<String>, Files),
    Call(Input),
}

fn key(input: &Input) -> Key {
    match input {
        Input::Program { stdin, argv, .. } => {
            Key::Run(Digest::of(stdin), argv.clone(), input.file_digests())
        }
        Input::Call(_) => Key::Call(input.clone()),
    }
}

impl Hidden {
    pub fn of(metadata: &AssignmentMetadata) -> Self {
        let (assignment, unit_tests) = (&metadata.assignment, &metadata.unit_tests);
        let (settings, names) = (&assignment.settings, assignment.test_names());
        let standings = standings(&settings.tests, names.clone(), unit_tests).into_iter();
        let tests: HashSet<_> = standings
            .filter_map(|(name, it)| it.is_hidden.then_some(name))
            .collect();
        let runs = assignment.tests.iter();
        let runs = runs.map(|test| Key::Run(test.stdin, test.argv.clone(), test.files.clone()));
        let cases = settings.function.iter().flat_map(|it| &it.cases);
        let calls = cases.map(|args| Key::Call(Input::Call(args.clone())));
        let (hidden, open): (Vec<_>, Vec<_>) = runs
            .chain(calls)
            .zip(names)
            .partition(|(_, name)| tests.contains(name));
        let mut inputs: HashSet<_> = hidden.into_iter().map(|(key, _)| key).collect();
        for (key, _) in &open {
            inputs.remove(key);
        }
        let files_of = |is_hidden| -> HashSet<_> {
            let those = assignment
                .tests
                .iter()
                .filter(|test| tests.contains(&test.name) == is_hidden);
            those
                .flat_map(|test| test.undescribed(&assignment.other_grammars).files)
                .collect()
        };
        let files = &files_of(true) - &files_of(false);
        let unit_names = unit_tests.iter().map(|test| test.name.clone());
        let mut open_unit_tests: HashSet<_> = unit_names.filter(|it| !tests.contains(it)).collect();
        if open_unit_tests.len() == unit_tests.len() {
            open_unit_tests.insert(UnitTest::WHOLE_SUITE.into());
        }
        Self {
            tests,
            inputs,
            open_unit_tests,
            files,
        }
    }

    pub fn has_test(&self, name: &str) -> bool {
        self.tests.contains(name)
    }

    /// `test` is the one that the witness comes from.
    pub fn has_witness(&self, witness: &Input, test: &Option<String>) -> bool {
        // A row that a regrade kept may name a unit test that is gone, and that may have been hidden.
        if let Some(name) = witness.unit_test_name() {
            return !self.open_unit_tests.contains(name);
        }
        self.inputs.contains(&key(witness))
            || witness
                .file_digests()
                .into_iter()
                .any(|file| self.files.contains(&file))
            || test.iter().any(|test| self.has_test(test))
    }
}
