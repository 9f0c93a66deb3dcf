//! Far more branches or loops than the models have suggest special cases, or passes, that the task does not need.

use super::{Models, Remark};
use crate::in_words;
use crate::outline::Outline;
use crate::source::Role;

pub(super) fn branches(outline: &Outline, models: &Models) -> Option<Remark> {
    let count = |outline: &Outline| {
        let choices = outline
            .statements
            .iter()
            .flat_map(|statement| &statement.tokens);
        let choices = choices.filter(|&&token| token == b"?").count();
        outline.count(Role::If) + outline.count(Role::Label) + choices
    };
    let at = outline.positions(Role::If).next()?;
    (count(outline) >= 2 * models.most(count) + 3).then(|| {
        (
            at,
            compared("branches", count(outline), count(models.reference())),
        )
    })
}

pub(super) fn loops(outline: &Outline, models: &Models) -> Option<Remark> {
    let count = |outline: &Outline| outline.count(Role::Loop);
    let at = *outline.nests.first()?;
    (count(outline) >= 3 * models.most(count) / 2 + 2).then(|| {
        (
            at,
            compared("loops", count(outline), count(models.reference())),
        )
    })
}

fn compared(things: &str, ours: usize, theirs: usize) -> String {
    format!(
        "{} {things}, where the reference needs {}",
        in_words(ours),
        in_words(theirs)
    )
}
