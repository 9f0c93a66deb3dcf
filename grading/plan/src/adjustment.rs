//! Adjusts the score that the verdicts give: the late penalty, `--never-lower` and overrides.

use proofmark_course::{Late, Override};

use crate::score::rounded;
use crate::{Cause, Row};

/// `floor` is the score from an earlier grading, and is given if no score may be lowered.
pub(crate) fn apply(row: &mut Row, floor: Option<f64>, manual: Option<&Override>) {
    if let (
        Some(score),
        Some(Late {
            days: Some(days),
            percent,
        }),
    ) = (row.score, row.receipt.late)
        && percent > 0.0
    {
        let reason = format!(
            "{days} {} late, which costs {percent}%",
            if days == 1 { "day" } else { "days" }
        );
        row.adjust(
            Cause::Late,
            rounded(score * (100.0 - percent) / 100.0),
            reason,
        );
    }
    row.floor = floor.filter(|_| row.score.is_none());
    if let Some(floor) = floor.filter(|&floor| row.score.is_some_and(|score| score < floor)) {
        row.adjust(
            Cause::NeverLower,
            floor,
            "an earlier grading gave this, and the regrade lowers no score".into(),
        );
    }
    if let Some(Override { score, reason }) = manual {
        row.adjust(Cause::Override, *score, reason.clone());
    }
}
