//! What the teacher's page says of the class as a whole.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};
use proofmark_course::Fate;
use proofmark_model::verdict::Proof;
use proofmark_plan::Row;

use crate::Heading;
use crate::grades::FileLine;

const COMMONEST: usize = 8;
/// The most submissions that one list names. The table's filter finds them all.
const NAMED: usize = 40;

/// Whether it passes every test, and is known to be wrong.
pub(crate) fn is_caught(row: &Row) -> bool {
    row.passes_tests()
        && row
            .proofs()
            .filter_map(Proof::refutation)
            .any(|it| !it.disputed)
}

/// The keys that most rows have, each with its first row and their number.
fn commonest<'r, K: Ord, I: IntoIterator<Item = K>>(
    rows: &'r [Row],
    keys: impl Fn(&'r Row) -> I,
) -> Vec<(K, &'r Row, usize)> {
    let mut counts = BTreeMap::new();
    for row in rows {
        for key in BTreeSet::from_iter(keys(row)) {
            counts.entry((&row.assignment, key)).or_insert((row, 0)).1 += 1;
        }
    }
    let mut all: Vec<_> = counts
        .into_iter()
        .map(|((_, key), (row, count))| (key, row, count))
        .collect();
    all.sort_by_key(|&(.., count)| Reverse(count));
    all.truncate(COMMONEST);
    all
}

fn link(row: &Row) -> Value {
    context! { assignment => row.assignment, submission => row.submission }
}

/// A failed test by its name, and any other input as JSON.
fn failing_inputs(row: &Row) -> Vec<(bool, String)> {
    let failed = row.tests.failed().map(|case| (true, case.name.clone()));
    let refuting = row.proofs().filter_map(|proof| match proof {
        Proof::Refuted(it) if it.test.is_none() && !it.disputed => {
            serde_json::to_value(&it.witness).ok()
        }
        _ => None,
    });
    let shown = |witness: serde_json::Value| {
        (
            false,
            witness
                .get("stdin")
                .filter(|_| witness.as_object().is_some_and(|parts| parts.len() == 1))
                .or(witness.get("args"))
                .unwrap_or(&witness)
                .to_string(),
        )
    };
    failed.chain(refuting.map(shown)).collect()
}

pub(crate) fn of(rows: &[Row], headings: &[Heading], files: &[FileLine]) -> Value {
    let mut doubted = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        for sentence in &row.attention {
            doubted.entry(sentence).or_default().push(row);
        }
    }
    let mut bins = [0; 11];
    rows.iter()
        .filter_map(|row| row.score)
        .for_each(|score| bins[(score as usize / 10).min(10)] += 1);
    let bugs = commonest(rows, |row| {
        row.check.findings.iter().map(|finding| finding.kind)
    });
    let inputs = commonest(rows, failing_inputs);
    let caught = rows.iter().filter(|row| is_caught(row));
    let listed = |rows: &[&Row]| context! { count => rows.len(), named => Value::from_iter(rows.iter().take(NAMED).map(|row| link(row))) };
    let files = |fate| files.iter().filter(|file| file.fate == fate).count();
    let absent = headings.iter().filter(|it| !it.absent.is_empty());
    let inferred = headings.iter().filter_map(|it| {
        Some(context! { assignment => it.assignment, grammar => it.inferred.as_ref()? })
    });
    context! {
        bins,
        bugs => Value::from_iter(bugs.into_iter().map(|(kind, row, count)| context! { kind, count, example => link(row) })),
        inputs => Value::from_iter(inputs.into_iter().map(|((is_test, text), row, count)| context! { is_test, text, count, example => link(row) })),
        caught => listed(&Vec::from_iter(caught)),
        doubts => Value::from_iter(doubted.iter().map(|(doubt, rows)| context! { doubt => doubt.trim_end_matches('.'), ..listed(rows) })),
        absent => Value::from_iter(absent.map(|it| context! { assignment => it.assignment, students => it.absent })),
        inferred => Value::from_iter(inferred),
        files => [Fate::Graded, Fate::Ignored, Fate::Rejected].map(files),
    }
}
