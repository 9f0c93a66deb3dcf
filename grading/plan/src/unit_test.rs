//! The tests of `unit/`. Only the `Prepare` job can name them, since that takes a compiler.

use std::collections::BTreeMap;

use proofmark_course::Assignment;
use proofmark_model::TestPattern;
use proofmark_model::settings::{Standing, Tests};
use serde::{Deserialize, Serialize};

use crate::plan::Planned;
use crate::{Outcome, Plan, Preparation, Results};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitTest {
    pub name: String,
    /// The path of its source in `unit/`. It is empty under TAP.
    pub file: String,
}

impl UnitTest {
    /// The name of the one run of a suite that prints TAP.
    pub const WHOLE_SUITE: &str = "unit/";

    /// Names a witness in a sentence.
    pub fn describe(name: &str) -> String {
        match name {
            Self::WHOLE_SUITE => "the unit tests".into(),
            _ => format!("the unit test {name}"),
        }
    }
}

/// The weight and the visibility of each test. A unit test is also hidden if its source is.
pub fn standings(
    settings: &Tests,
    mut names: Vec<String>,
    unit_tests: &[UnitTest],
) -> BTreeMap<String, Standing> {
    names.extend(unit_tests.iter().map(|test| test.name.clone()));
    let mut all = settings.standings(names);
    let files = settings.standings(unit_tests.iter().map(|it| it.file.clone()).collect());
    for test in unit_tests {
        let is_hidden = !test.file.is_empty() && files[&test.file].is_hidden;
        (all.entry(test.name.clone())).and_modify(|it| it.is_hidden |= is_hidden);
    }
    all
}

/// The globs of `[tests]` that can only be meant for unit tests, since they match no other test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnitGlobs(Vec<String>);

fn matches<'n>(glob: &str, mut names: impl Iterator<Item = &'n String>) -> bool {
    TestPattern::new(glob).is_ok_and(|pattern| names.any(|name| pattern.matches(name)))
}

impl UnitGlobs {
    pub fn of(assignment: &Assignment) -> Self {
        if assignment.unit.is_empty() {
            return Self::default();
        }
        let (Tests { hidden, weights }, names) =
            (&assignment.settings.tests, assignment.test_names());
        let hidden = hidden
            .iter()
            .filter(|it| !matches(it, assignment.unit.keys()));
        let globs = hidden.chain(weights.iter().map(|(glob, _)| glob));
        Self(
            globs
                .filter(|it| !matches(it, names.iter()))
                .cloned()
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A warning for each glob that matches no test. It is probably a typo, which exposes a test or changes the scores.
    pub fn warnings(&self, tests: &[UnitTest]) -> Vec<String> {
        let Some(UnitTest { name, .. }) = tests.first() else {
            return Vec::new();
        };
        let idle = self
            .0
            .iter()
            .filter(|glob| !matches(glob, tests.iter().map(|it| &it.name)));
        idle.map(|glob| {
            format!(
                "`{glob}` under [tests] matches no test; a unit test has a name such as `{name}`"
            )
        })
        .collect()
    }
}

impl Plan {
    /// An assignment's unit tests, once it is prepared.
    pub(crate) fn unit_tests<'r>(&self, entry: &Planned, results: &'r Results) -> &'r [UnitTest] {
        let prepare = self.prepare(entry.assignment);
        match results.get(&prepare.id()).map(|it| &it.outcome) {
            Some(Outcome::Prepare(Preparation::Ready { unit_tests, .. })) => unit_tests,
            _ => &[],
        }
    }
}
