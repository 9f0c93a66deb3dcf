//! The tests that a student must not see. A search may find the input of one by itself, so inputs count too.

use std::collections::HashSet;

use proofmark_course::Assignment;
use proofmark_model::{Digest, Input};

pub(super) struct Hidden {
    tests: HashSet<String>,
    /// The inputs of those tests, except those that a visible test has too.
    inputs: HashSet<Key>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Run(Digest, Vec<String>),
    Call(Input),
}

fn key(input: &Input) -> Key {
    match input {
        Input::Program { stdin, argv, .. } => Key::Run(Digest::of(stdin), argv.clone()),
        Input::Call(_) => Key::Call(input.clone()),
    }
}

impl Hidden {
    pub fn of(assignment: &Assignment) -> Self {
        let (settings, names) = (&assignment.settings, assignment.test_names());
        let standings = settings.tests.standings(names.clone()).into_iter();
        let tests: HashSet<_> = standings
            .filter_map(|(name, it)| it.is_hidden.then_some(name))
            .collect();
        let runs = assignment.tests.iter();
        let runs = runs.map(|test| Key::Run(test.stdin, test.argv.clone()));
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
        Self { tests, inputs }
    }

    pub fn has_test(&self, name: &str) -> bool {
        self.tests.contains(name)
    }

    /// `test` is the one that the witness comes from.
    pub fn has_witness(&self, witness: &Input, test: &Option<String>) -> bool {
        self.inputs.contains(&key(witness)) || test.iter().any(|test| self.has_test(test))
    }
}
