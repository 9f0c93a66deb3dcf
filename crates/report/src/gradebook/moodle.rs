//! Moodle's grading worksheet. Its headings are translated, so its columns are known by what they hold: first
//! `Participant 123`, and the grade just before the maximum, which is one number on every line, and has a word after it.

use proofmark_course::{Line, Sheet};

use super::{Column, Layout};

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let participant = |(number, line): (usize, &Line)| {
        let cell = line.cell(Some(0))?;
        let word = cell.trim_end_matches(|c: char| c.is_ascii_digit());
        (!word.is_empty() && word != cell).then(|| (number, cell[word.len()..].to_owned()))
    };
    let students = sheet
        .lines
        .iter()
        .enumerate()
        .map(participant)
        .collect::<Option<_>>()?;
    let maximum = |column: usize| {
        let most = sheet
            .lines
            .first()?
            .cell(Some(column))
            .filter(|cell| Sheet::number(cell).is_some_and(|most| most > 0.0))?;
        let is_followed_by_word = sheet.lines[0]
            .cell(Some(column + 1))
            .is_some_and(|next| next.starts_with(char::is_alphabetic));
        (is_followed_by_word
            && sheet
                .lines
                .iter()
                .all(|line| line.cell(Some(column)) == Some(most)))
        .then_some((column - 1, most))
    };
    let (position, most) = (3..sheet.header.cells.len()).rev().find_map(maximum)?;
    let title = sheet.header.cell(Some(position))?.into();
    Some(Layout {
        has_titles: false,
        students,
        names: (1..position).collect(),
        columns: vec![Column {
            position,
            title,
            most: most.into(),
        }],
    })
}
