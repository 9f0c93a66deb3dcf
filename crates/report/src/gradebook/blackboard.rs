//! Blackboard's Grade Center: `Last Name, First Name, Username, ..., Title [Total Pts: 100 Score] |123`.

use std::sync::LazyLock;

use proofmark_course::Sheet;
use regex::Regex;

use super::{Column, Layout, columns, students};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*?) *\[[^\]0-9]*([0-9.,]+)[^\]]*\] *\|[0-9]+$").expect("it is a regex")
});

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let user = sheet.header.column(&["username"])?;
    let column = |position, heading: &str| {
        let (_, [title, most]) = HEADING.captures(heading.trim())?.extract();
        Some(Column {
            position,
            title: title.into(),
            most: most.into(),
        })
    };
    let columns = columns(sheet, column);
    Some(Layout {
        has_titles: true,
        students: students(sheet, user),
        names: (0..columns.first()?.position).collect(),
        columns,
    })
}
