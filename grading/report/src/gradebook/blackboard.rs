//! Blackboard's Grade Center: `Last Name, First Name, Username, ..., Title [Total Pts: 100 Score] |123`.

use std::sync::LazyLock;

use proofmark_course::Sheet;
use regex::Regex;

use super::{Column, Layout, Notation, columns, named, students};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(.*)\[([^\[\]0-9]*)((?:[0-9](?:[0-9.,'’\s]*[0-9])?)?)([^\[\]]*)\]\s*\|[0-9]+$";
    Regex::new(pattern).expect("it is a regex")
});

/// What marks a column that is calculated, or that shows something else than points.
const NOT_POINTS: [&str; 5] = ["up to", "percentage", "letter", "text", "complete"];

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let column = |position, heading: &str| {
        let (_, [title, before, most, after]) = HEADING.captures(heading)?.extract();
        let kind = format!("{before}{after}").to_lowercase();
        let is_in_points = !most.is_empty() && !NOT_POINTS.iter().any(|word| kind.contains(word));
        Some(Column::new(position, title, is_in_points.then_some(most)))
    };
    let columns = columns(sheet, column);
    let first = columns.first()?.position;
    // Translated headings keep their order.
    let (user, name) = match sheet.header.column(&["username"]) {
        Some(user) => (user, named(sheet, &["last name", "first name"])),
        None => (Some(2).filter(|&user| user < first)?, vec![0, 1]),
    };
    let mut ids = Vec::from_iter((0..first).filter(|it| !name.contains(it)));
    ids.extend((user > first).then_some(user));
    Some(Layout {
        has_titles: true,
        notation: Notation::NoTrailingZeros,
        students: students(sheet, user),
        ids,
        name,
        groups: None,
        columns,
    })
}
