//! Testing one value against constant after constant spells out what a table or a formula holds.
//!
//! ```c
//! if (zone == 1) fare = 150; else if (zone == 2) fare = 210; else if (zone == 3) ...
//! ```

use std::collections::BTreeMap;

use super::{Models, Remark};
use crate::in_words;
use crate::outline::Outline;
use crate::source::Role;
use crate::source::Symbol::{Fixed, Name};

const SHORTEST: usize = 5;

pub(super) fn remark(outline: &Outline, models: &Models) -> Option<Remark> {
    let (tests, at) = longest(outline)?;
    let allowed = models.most(|model| longest(model).map_or(0, |(tests, _)| tests));
    let ours = match outline.statements[at].role {
        Role::Switch => format!("a `switch` of {} cases", in_words(tests)),
        _ => format!("a chain of {} comparisons of one variable", in_words(tests)),
    };
    let theirs = match models.reference().has_table() {
        true => "looks the answer up in a table",
        false => "does not list the cases",
    };
    (tests >= SHORTEST && tests > 2 * allowed)
        .then(|| (at, format!("{ours}, where the reference {theirs}")))
}

/// The longest chain's number of constants, and its start.
fn longest(outline: &Outline) -> Option<(usize, usize)> {
    // Chains are keyed by the position of their `switch`, or by their variable.
    let mut chains = BTreeMap::<_, (Vec<_>, usize)>::new();
    for (at, statement) in outline.statements.iter().enumerate() {
        let (key, start) = match (statement.role, &statement.symbols[..], statement.parent) {
            (Role::Label, [Fixed(b"case"), ..], Some(switch)) => (Ok(switch), switch),
            // Normalization has removed the constant from a test against 0.
            (Role::If, [Fixed(_), Fixed(b"=="), Name(name)] | [Name(name)], _) => (Err(*name), at),
            _ => continue,
        };
        chains
            .entry(key)
            .or_insert((Vec::new(), start))
            .0
            .push(&statement.symbols);
    }
    let lengths = chains.into_values().map(|(mut tests, start)| {
        tests.sort_unstable();
        tests.dedup();
        (tests.len(), start)
    });
    lengths.max()
}
