//! Canvas's gradebook: `Student, ID, SIS User ID, SIS Login ID, Section, Title (123)`, with a line of `Points Possible`.

use proofmark_course::Sheet;

use super::{Column, Layout, columns, students};

const NAMES: [&str; 5] = [
    "student",
    "id",
    "sis user id",
    "sis login id",
    "integration id",
];

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let id = sheet
        .header
        .column(&["id"])
        .filter(|_| sheet.header.column(&["section"]).is_some())?;
    // Lines on posting and muting have no id either, and no number.
    let mut notes = sheet
        .lines
        .iter()
        .filter(|line| line.cell(Some(id)).is_none());
    let points = notes.find(|line| {
        line.cells
            .iter()
            .any(|cell| Sheet::number(cell.trim()).is_some())
    })?;
    let column = |position, heading: &str| {
        let (title, number) = heading.trim().strip_suffix(')')?.rsplit_once(" (")?;
        number.parse::<u64>().ok()?;
        Some(Column {
            position,
            title: title.into(),
            most: points.cell(Some(position))?.into(),
        })
    };
    let columns = columns(sheet, column);
    Some(Layout {
        has_titles: true,
        students: students(sheet, id),
        names: NAMES
            .iter()
            .filter_map(|name| sheet.header.column(&[name]))
            .collect(),
        columns,
    })
}
