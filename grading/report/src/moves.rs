//! Lists the scores that differ from those of an earlier grading.

use std::collections::BTreeMap;
use std::fmt::Write;

use proofmark_plan::{Cause, Row};

use crate::grades::status;
use crate::printable;

fn shown(score: Option<f64>) -> String {
    score.map_or("none".into(), |score| format!("{score:.2}"))
}

fn reasons(old: &Row, new: &Row) -> Vec<String> {
    let parts = |row: &Row| {
        [
            ("build", status(&row.build)),
            (
                "tests",
                Some(format!("{}/{}", row.tests.passed, row.tests.total)),
            ),
            ("check", status(&row.check.status)),
            ("proof", status(&row.proof)),
            ("shape", status(&row.shape)),
            ("broken rules", Some(row.rules.len().to_string())),
        ]
    };
    let changed = parts(old)
        .into_iter()
        .zip(parts(new))
        .filter(|(old, new)| old != new);
    let changed = changed.map(|((name, old), (_, new))| {
        format!(
            "{name} {} -> {}",
            old.unwrap_or_default(),
            new.unwrap_or_default()
        )
    });
    let is_new = old.provenance.sources != new.provenance.sources;
    let adjusted = new
        .adjustments
        .iter()
        .filter(|it| !old.adjustments.contains(it))
        .map(|it| it.reason.clone());
    is_new
        .then(|| "a new upload".into())
        .into_iter()
        .chain(changed)
        .chain(adjusted)
        .collect()
}

/// A line for each score that moves, and one that counts them.
pub fn moves<'r>(
    earlier: impl Iterator<Item = &'r Row>,
    rows: impl Iterator<Item = &'r Row>,
) -> String {
    let mut earlier: BTreeMap<_, _> = earlier.map(|row| (row.key(), row)).collect();
    let (mut text, [mut rising, mut falling, mut held, mut same, mut new]) =
        (String::new(), [0; 5]);
    for row in rows {
        let Some(old) = earlier.remove(&row.key()) else {
            new += 1;
            continue;
        };
        held += usize::from(
            row.adjustments
                .iter()
                .any(|it| it.cause == Cause::NeverLower),
        );
        *match row.score.partial_cmp(&old.score) {
            Some(order) if order.is_gt() => &mut rising,
            Some(order) if order.is_lt() => &mut falling,
            _ => &mut same,
        } += 1;
        if row.score != old.score {
            let line = format!(
                "{}/{}: {} -> {}  {}",
                row.assignment,
                row.submission,
                shown(old.score),
                shown(row.score),
                reasons(old, row).join(", ")
            );
            writeln!(text, "{}", line.trim_end().replace('\n', " "))
                .expect("a string takes any text");
        }
    }
    text += &format!("against the earlier grading: {rising} up, {falling} down, {same} the same");
    for (count, what) in [
        (held, "of them kept from falling"),
        (new, "new"),
        (earlier.len(), "gone"),
    ] {
        text.extend((count > 0).then(|| format!(", {count} {what}")));
    }
    printable(&text)
}
