//! Groups the submissions that build but fail, by the input on which they fail.
//!
//! Those that fail the same tests, or the same generated input, are a family. A family that is too
//! small to be worth reading is merged with the others that fail the same first test, or fail for
//! the same reason.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proofmark_model::verdict::{Proof, Reason};
use proofmark_model::{Input, readable};

use proofmark_plan::Row;

/// A family stays separate if it holds at least one in this many of the failing submissions.
const SMALLEST: usize = 30;
const LONGEST_QUOTE: usize = 40;
const TESTS_NAMED: usize = 8;

pub(super) struct Failure<'a> {
    pub title: String,
    pub members: Vec<&'a Row>,
    pub example: &'a Row,
}

/// A family's title, and what tells it from another with that title.
type Key = (String, String);

struct Symptom<'a> {
    row: &'a Row,
    exact: Key,
    rough: Key,
    /// What it printed, or why it stopped.
    outcome: Option<&'a String>,
}

/// The failure families, the largest first.
pub(super) fn failures(rows: &[Row]) -> Vec<Failure<'_>> {
    let symptoms: Vec<_> = rows.iter().filter_map(Symptom::of).collect();
    let sizes = counts(symptoms.iter().map(|symptom| &symptom.exact));
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for symptom in &symptoms {
        let is_common = sizes[&symptom.exact] * SMALLEST >= symptoms.len();
        let key = if is_common {
            &symptom.exact
        } else {
            &symptom.rough
        };
        families.entry(key).or_default().push(symptom);
    }
    let mut failures = Vec::new();
    for ((title, _), members) in families {
        let outcomes = counts(members.iter().map(|symptom| symptom.outcome));
        let commonest = members
            .iter()
            .min_by_key(|symptom| Reverse(outcomes[&symptom.outcome]));
        failures.extend(commonest.map(|example| Failure {
            title: title.clone(),
            members: members.iter().map(|symptom| symptom.row).collect(),
            example: example.row,
        }));
    }
    failures.sort_by_key(|failure| Reverse(failure.members.len()));
    failures
}

fn counts<T: Ord>(all: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    all.for_each(|one| *counts.entry(one).or_default() += 1);
    counts
}

/// The input itself, where it fits into a title.
fn in_brief(witness: &Input) -> String {
    if let Some(name) = witness.unit_test_name() {
        return proofmark_plan::UnitTest::describe(name);
    }
    let text = match witness {
        _ if !witness.argv().is_empty() || !witness.file_digests().is_empty() => String::new(),
        Input::Program { stdin, .. } => readable(stdin.trim_ascii()).replace('\n', " ⏎ "),
        Input::Call(args) => serde_json::to_string(args).unwrap_or_default(),
    };
    match text.len() {
        1..=LONGEST_QUOTE => format!("“{text}”"),
        _ => "one input".into(),
    }
}

impl<'a> Symptom<'a> {
    fn of(row: &'a Row) -> Option<Self> {
        Self::in_tests(row).or_else(|| Self::beyond_tests(row))
    }

    fn in_tests(row: &'a Row) -> Option<Self> {
        let failed: Vec<_> = row.tests.failed().collect();
        let names: Vec<_> = failed.iter().map(|case| case.name.as_str()).collect();
        let first = failed.first()?;
        let title = match names[..] {
            [name] => format!("Fails test {name}"),
            _ if names.len() == row.tests.total => "Fails every test".into(),
            _ if names.len() > TESTS_NAMED => {
                format!("Fails {} tests, from test {} on", names.len(), first.name)
            }
            _ => format!("Fails tests {}", names.join(", ")),
        };
        Some(Self {
            row,
            exact: (title, names.join("\n")),
            rough: (
                format!("Fails test {} first, in rarer patterns", first.name),
                String::new(),
            ),
            outcome: first.actual.as_ref().or(first.message.as_ref()),
        })
    }

    fn beyond_tests(row: &'a Row) -> Option<Self> {
        let refuted = row.proofs().find_map(|proof| match proof {
            Proof::Refuted(it) => {
                let what = match it.reason {
                    Reason::WrongOutput => "A wrong answer",
                    Reason::Crash => "A crash",
                    Reason::UndefinedBehaviour => "Undefined behaviour",
                    Reason::Timeout => "A timeout",
                };
                Some((what, &it.witness, it.actual.as_ref()))
            }
            _ => None,
        });
        let found = row
            .check
            .findings
            .first()
            .map(|it| ("A bug", &it.witness, Some(&it.message)));
        let (what, witness, outcome) = refuted.or(found)?;
        Some(Self {
            row,
            exact: (
                format!("{what} on {}", in_brief(witness)),
                serde_json::to_string(witness).ok()?,
            ),
            rough: (format!("{what} on various inputs"), String::new()),
            outcome,
        })
    }
}
