//! Loops that nest deeper than the models' do more work than the task needs.
//!
//! ```c
//! for (i = 0; i < n; i++) for (j = 0; j < n; j++) if (i == j) sum += m[i][j];
//! ```

use std::collections::BTreeSet;

use super::{Models, Remark};
use crate::in_words;
use crate::outline::Outline;
use crate::source::{Role, Token};

pub(super) fn remark(outline: &Outline, models: &Models) -> Option<Remark> {
    let reference = models.reference();
    let height = (2..=tallest(outline)).rev().find(|&height| {
        nests(outline, height).count() > models.most(|model| nests(model, height).count())
    })?;
    // Both may read a matrix, say. So prefer to report a nest whose library calls differ from the
    // reference's.
    let known: Vec<_> = nests(reference, height)
        .map(|at| library_calls(reference, at))
        .collect();
    let novel = nests(outline, height)
        .take(known.len() + 1)
        .find(|&at| !known.contains(&library_calls(outline, at)));
    let at = novel.or_else(|| nests(outline, height).last())?;

    let lower = reference.nests.iter().map(|&at| reference.heights[at]);
    let lower = lower.filter(|&other| other < height).max();
    let takes_its_place = known.is_empty() || outline.nests.len() <= reference.nests.len();
    let theirs = match lower.filter(|_| takes_its_place) {
        Some(1) => "where the reference needs only one".into(),
        Some(lower) => format!("where the reference nests only {}", in_words(lower)),
        None if known.is_empty() => "where the reference has no loop".into(),
        None => format!(
            "and it nests that deep in {} places where the reference does in {}",
            in_words(nests(outline, height).count()),
            in_words(known.len())
        ),
    };
    let ours = in_words(if known.is_empty() {
        outline.heights[at]
    } else {
        height
    });
    let is_visible = |inner: usize| {
        let around = outline.ancestors(inner).chain([inner]);
        around
            .filter(|&at| outline.statements[at].role == Role::Loop)
            .count()
            >= outline.heights[at]
    };
    let how = if inside(outline, at).any(is_visible) {
        ""
    } else {
        " (counting those in called functions)"
    };
    Some((at, format!("{ours} nested loops{how}, {theirs}")))
}

fn tallest(outline: &Outline) -> usize {
    outline.heights.iter().copied().max().unwrap_or(0)
}

/// The loop nests of at least this height.
fn nests(outline: &Outline, height: usize) -> impl Iterator<Item = usize> {
    outline
        .nests
        .iter()
        .copied()
        .filter(move |&at| outline.heights[at] >= height)
}

fn inside(outline: &Outline, nest: usize) -> impl Iterator<Item = usize> {
    (nest + 1..outline.statements.len())
        .take_while(move |&at| outline.ancestors(at).any(|outer| outer == nest))
}

fn library_calls<'a>(outline: &Outline<'a>, nest: usize) -> BTreeSet<Token<'a>> {
    let calls = inside(outline, nest).flat_map(|at| outline.statements[at].calls());
    calls
        .filter(|name| !outline.functions.contains_key(name))
        .collect()
}
