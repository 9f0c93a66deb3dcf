//! Moodle's grading worksheet: `Identifier, Full name, ..., Status, Group, Marker, Grade, Maximum Grade, ...`.
//!
//! Where its headings are translated, its columns are known by what they hold: first `Participant 123`, and the grade
//! just before the maximum, which is one number on every line, and has a word after it.

use std::collections::BTreeMap;

use proofmark_course::{Line, Sheet, folded, letters};

use super::{Column, Layout, Notation, is_excused, named};

/// The lines whose cell is the most common word followed by a number. Any others, such as totals,
/// were added by hand.
fn participants(sheet: &Sheet, column: usize) -> Option<Vec<(usize, String)>> {
    let mut by_word = BTreeMap::<_, Vec<_>>::new();
    for (number, line) in sheet.lines.iter().enumerate() {
        let cell = line.cell(Some(column)).unwrap_or_default();
        let word = cell.trim_end_matches(|c: char| c.is_ascii_digit());
        if !word.is_empty() && word != cell {
            let id = cell[word.len()..].to_owned();
            by_word.entry(letters(word)).or_default().push((number, id));
        }
    }
    by_word.into_values().max_by_key(Vec::len)
}

/// The value of this column, if all the lines have the same one.
fn constant<'s>(lines: &[&'s Line], column: usize) -> Option<&'s str> {
    let first = lines.first()?.cell(Some(column))?;
    let is_same = |line: &&Line| line.cell(Some(column)).map(folded) == Some(folded(first));
    lines.iter().all(is_same).then_some(first)
}

/// The position of the maximum, if only one column can be it.
fn translated_maximum(lines: &[&Line], width: usize) -> Option<usize> {
    let is_grade = |cell: &str| Sheet::number(cell).is_some() || cell == "-" || is_excused(cell);
    let is_word = |cell: &str| cell.starts_with(char::is_alphabetic);
    let is_maximum = |&column: &usize| {
        constant(lines, column).and_then(Sheet::number).is_some()
            && lines.iter().all(|line| {
                line.cell(Some(column - 1)).is_none_or(is_grade)
                    && line.cell(Some(column + 1)).is_some_and(is_word)
            })
    };
    let mut candidates = Vec::from_iter((3..width).filter(is_maximum));
    if candidates.len() > 1 {
        // A student's number or a group's has no decimals.
        candidates.retain(|&it| lines[0].cells[it].contains(['.', ',']));
    }
    candidates.pop().filter(|_| candidates.is_empty())
}

pub(super) fn layout(sheet: &Sheet) -> Option<Layout> {
    let heading = |name| sheet.header.column(&[name]);
    let english = heading("identifier").zip(heading("grade"));
    let students = participants(sheet, english.map_or(0, |(identifier, _)| identifier))?;
    let lines = Vec::from_iter(students.iter().map(|&(line, _)| &sheet.lines[line]));
    let (position, maximum, name, groups, ids);
    if let Some((_, grade)) = english {
        (position, maximum) = (grade, heading("maximum grade"));
        (name, groups) = (named(sheet, &["full name"]), named(sheet, &["group"]));
        ids = named(sheet, &["email address", "id number", "username"]);
    } else {
        let found = translated_maximum(&lines, sheet.header.cells.len())?;
        (position, maximum) = (found - 1, Some(found));
        // A marker may stand between the group and the grade.
        (name, groups) = (vec![1], Vec::from_iter((2..position).rev().take(2)));
        ids = Vec::from_iter(2..position);
    }
    let most = maximum.and_then(|column| constant(&lines, column));
    let title = sheet.header.cell(Some(position))?;
    Some(Layout {
        has_titles: false,
        notation: Notation::Ungrouped,
        students,
        ids,
        name,
        groups: Some(groups),
        columns: vec![Column::new(position, title, most)],
    })
}
