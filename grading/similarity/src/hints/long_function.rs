//! One function does the work that the models divide among several.

use super::{Models, Remark, name};
use crate::in_words;
use crate::outline::Outline;
use crate::source::Role;

const SHORTEST: usize = 20;

pub(super) fn remark(outline: &Outline, models: &Models) -> Option<Remark> {
    let (length, at) = longest(outline)?;
    let allowed = models.most(|model| longest(model).map_or(0, |(length, _)| length));
    let (theirs, functions) = (
        longest(models.reference())?.0,
        models.reference().functions.len(),
    );
    let message = format!(
        "`{}` has {length} statements, where the reference divides the work among {} functions of at most {theirs}",
        name(outline, at),
        in_words(functions)
    );
    let is_long = length >= SHORTEST && 2 * length > 3 * allowed;
    (is_long && outline.functions.len() < functions).then_some((at, message))
}

/// The longest function's number of statements, and its position.
fn longest(outline: &Outline) -> Option<(usize, usize)> {
    let mut lengths = vec![0; outline.statements.len()];
    for (statement, &root) in outline.statements.iter().zip(&outline.roots) {
        let counts = matches!(
            statement.role,
            Role::Expression | Role::If | Role::Loop | Role::Switch | Role::Jump
        );
        lengths[root] += usize::from(counts);
    }
    outline
        .positions(Role::Function)
        .map(|at| (lengths[at], at))
        .max()
}
