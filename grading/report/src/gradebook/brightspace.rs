//! Brightspace's grades: `OrgDefinedId, Username, Last Name, First Name, Title Points Grade <Numeric MaxPoints:10>,
//! End-of-Line Indicator`, with `#` before each id.

use std::sync::LazyLock;

use proofmark_course::Sheet;
use regex::Regex;

use super::{Column, Layout, Notation, columns, named, students};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^(.*) Points Grade(?: <Numeric MaxPoints:([0-9.,]+)[^>]*>| <[^>]*>)?$";
    Regex::new(pattern).expect("it is a regex")
});

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let key = sheet.header.column(&["username", "org defined id"])?;
    let column = |position, heading: &str| {
        let parts = HEADING.captures(heading)?;
        let most = parts.get(2).map(|it| it.as_str());
        Some(Column::new(position, &parts[1], most))
    };
    Some(Layout {
        has_titles: true,
        notation: Notation::NoTrailingZeros,
        students: students(sheet, key),
        ids: named(sheet, &["org defined id", "username", "email"]),
        name: named(sheet, &["last name", "first name"]),
        groups: None,
        columns: columns(sheet, column),
    })
}
