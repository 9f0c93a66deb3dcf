//! Canvas's gradebook: `Student, ID, SIS User ID, SIS Login ID, Section, Title (123)`, with a line of `Points Possible`.

use proofmark_course::{Line, Sheet, letters};

use super::{Column, Layout, Notation, columns, named, students};

const IDS: [&str; 4] = ["id", "sis user id", "sis login id", "integration id"];

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let id = sheet.header.column(&["id"])?;
    sheet.header.column(&["section", "sis login id"])?;
    let is_labelled = |line: &&Line| line.cells.iter().any(|it| letters(it) == "pointspossible");
    // Lines on posting and muting are above the students too, and have no number.
    let has_number = |line: &&Line| {
        line.cells
            .iter()
            .any(|it| Sheet::number(it.trim()).is_some())
    };
    let mut notes = sheet
        .lines
        .iter()
        .take_while(|it| it.cell(Some(id)).is_none());
    let points = sheet.lines.iter().find(is_labelled);
    let points = points.or_else(|| notes.find(has_number));
    let column = |position, heading: &str| {
        let (title, number) = heading.strip_suffix(')')?.rsplit_once('(')?;
        number.parse::<u64>().ok()?;
        let most = points.and_then(|line| line.cell(Some(position)));
        Some(Column::new(position, title, most))
    };
    Some(Layout {
        has_titles: true,
        notation: Notation::TwoDecimals,
        students: students(sheet, id),
        ids: named(sheet, &IDS),
        name: named(sheet, &["student", "last name", "first name"]),
        groups: None,
        columns: columns(sheet, column),
    })
}
