//! Finds cells that may be a time or an extension, in columns whose headings are not known.
//!
//! They cannot be read without a guess, so the rows whose scores they might change get `attention`.

use super::extension::{self, Unit};
use super::headings::Columns;
use super::{Unapplied, stated};
use crate::load::moment::Moment;
use crate::{Line, Sheet, letters, words};

/// Columns of an LMS whose times say nothing about the submission.
const OTHER_TIMES: [&str; 2] = ["lastaccess", "lastmodifiedgrade"];

pub struct UnreadColumns<'s> {
    due: Moment,
    /// The unread columns, each with its heading and whether a bare number in it may be an
    /// extension.
    columns: Vec<(usize, &'s str, bool)>,
}

fn is_about_extensions(heading: &str) -> bool {
    let is_telling = |word: &String| {
        word.starts_with("exten") || ["ext", "grace", "slip", "days"].contains(&word.as_str())
    };
    words(heading).iter().any(is_telling)
}

impl<'s> UnreadColumns<'s> {
    pub fn of(sheet: &'s Sheet, read: &Columns, due: Moment) -> Self {
        let mut columns = read.unread(sheet);
        columns.retain(|(_, heading)| !OTHER_TIMES.contains(&letters(heading).as_str()));
        let columns = columns.into_iter().map(|(column, heading)| {
            // Not everybody has an extension, while everybody has a section. A column of grades has a number in its heading.
            let is_sparse = sheet.lines.iter().any(|it| granted(it, column).is_none());
            let may_hold_days = read.extensions.is_empty()
                && is_sparse
                && !heading.contains(|c: char| c.is_ascii_digit());
            (column, heading, may_hold_days)
        });
        Self {
            due,
            columns: columns.collect(),
        }
    }

    pub fn on(&self, line: &Line, has_extension: bool) -> Vec<Unapplied> {
        let unread = |&(column, heading, may_hold_days): &(usize, &str, bool)| {
            let cell = granted(line, column)?;
            let is_date = self.due.may_precede(cell);
            let is_length = extension::length(cell, Unit::Day).is_some()
                && (may_hold_days || Sheet::number(cell).is_none());
            let is_doubtful =
                is_date || is_length || is_about_extensions(heading) && !has_extension;
            is_doubtful.then(|| Unapplied {
                sentence: format!(
                    "The roster's column `{heading}` is not read, and may hold its time or its extension. If so, call it `handed_in` or `extension`."
                ),
                may_be_time: is_date,
            })
        };
        self.columns.iter().filter_map(unread).collect()
    }
}

fn granted(line: &Line, column: usize) -> Option<&str> {
    stated(line, column).filter(|cell| Sheet::number(cell) != Some(0.0))
}
