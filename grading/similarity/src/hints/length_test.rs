//! `strlen` in a loop's condition reads the whole string again on every round.
//!
//! ```c
//! for (i = 0; i < strlen(s); i++)    // in place of: for (i = 0; s[i]; i++)
//! ```

use super::{Models, Remark};
use crate::outline::Outline;
use crate::source::Role;

pub(super) fn remark(outline: &Outline, models: &Models) -> Option<Remark> {
    let at = loops(outline).next()?;
    let message = "`strlen` in a loop's condition measures the string again on every round; \
        stop at the terminator, or measure it once";
    (models.most(|model| loops(model).count()) == 0).then(|| (at, message.into()))
}

fn loops(outline: &Outline) -> impl Iterator<Item = usize> {
    let loops = outline.positions(Role::Loop);
    loops.filter(|&at| outline.statements[at].calls().any(|name| name == b"strlen"))
}
