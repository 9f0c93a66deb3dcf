//! Adjusts the score that the verdicts give: broken rules, the late penalty, `--never-lower` and overrides.

use std::collections::BTreeSet;

use proofmark_course::{Late, Override};

use crate::score::rounded;
use crate::{Cause, Row};

/// The most rules that a reason names.
const MOST_NAMED: usize = 5;

/// Takes `percent` off the score, however many rules are broken.
pub(crate) fn charge_rules(row: &mut Row, percent: f64) {
    let Some(score) = row.score.filter(|_| !row.rules.is_empty() && percent > 0.0) else {
        return;
    };
    let names = BTreeSet::from_iter(row.rules.iter().map(|it| &*it.name));
    let mut listed = Vec::from_iter(names.iter().copied().take(MOST_NAMED)).join(", ");
    listed.extend((names.len() > MOST_NAMED).then_some(" and more"));
    let rules = if names.len() == 1 { "rule" } else { "rules" };
    let reason = format!("breaks the {rules} about {listed}, which costs {percent}%");
    row.adjust(
        Cause::Rules,
        rounded(score * (100.0 - percent) / 100.0),
        reason,
    );
}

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
