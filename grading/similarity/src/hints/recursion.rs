//! Recursion against a loop is no fault, but it explains a low score, and the exercise may be about one of them.

use super::{Models, Remark, name};
use crate::outline::Outline;
use crate::source::Role;

pub(super) fn remark(outline: &Outline, models: &Models) -> Option<Remark> {
    if models
        .all
        .iter()
        .any(|model| model.recursive.is_some() == outline.recursive.is_some())
    {
        return None;
    }
    match outline.recursive {
        Some(at) => Some((
            at,
            format!(
                "`{}` is recursive, and nothing in the reference is",
                name(outline, at)
            ),
        )),
        None if outline.count(Role::Loop) > models.reference().count(Role::Loop) => Some((
            *outline.nests.first()?,
            "loops, where the reference has recursion".into(),
        )),
        None => None,
    }
}
