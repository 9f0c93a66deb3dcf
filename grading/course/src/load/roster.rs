//! `roster.csv`: who is in the course, with teams, times and extensions.

mod enrolment;
mod extension;
mod headings;
mod stray;
mod unread;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use jiff::civil::Time;
use regex::Regex;

use super::lateness::Extension;
use super::moment::{DateOrder, END_OF_DAY, Moment, Unclear};
use super::scope::Scope;
use crate::error::{LoadError, Place};
use crate::{Line, LostZeros, People, Sheet, Student, folded, letters};
pub use enrolment::{Terms, enrol};
use headings::Columns;
use unread::UnreadColumns;

const TIME_FIX: &str = "write it year first, like 2030-01-31 23:59 or 2030-01-31T23:59+01:00";
const EXTENSION_FIX: &str =
    "write it like `2`, `2 days` or `36 hours`, or give the new deadline, like 2030-01-31 23:59";

/// The texts that stand for an empty cell, without case and punctuation.
const NOTHING: [&str; 4] = ["na", "none", "no", "null"];
/// The labels of the lines that an LMS or a teacher adds, which are not students.
const NOT_STUDENTS: [&str; 5] = ["pointspossible", "total", "totals", "grandtotal", "average"];

/// A long number that a spreadsheet has rounded.
static ROUNDED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[0-9][.,][0-9]+E\+[0-9]+$").expect("it is a regex"));

#[derive(Clone, Default)]
pub struct Enrolled {
    /// The number of the line, or of the general line where a student has two.
    line: usize,
    lines: Lines,
    student: Student,
    /// Further ids, such as a login.
    other_ids: Vec<String>,
    team: Option<String>,
    /// A group may be a whole lab section, so its members share a submission only if that has the
    /// group's name.
    group: Option<String>,
    submission: Option<String>,
    handed_in: Option<Moment>,
    extensions: Vec<Extension>,
    unread: Vec<Unapplied>,
}

/// Which lines a student has: a general one, one that names the assignment, or both.
#[derive(Clone, Copy, Default, PartialEq)]
enum Lines {
    #[default]
    General,
    Own,
    Both,
}

/// Something on the roster that may be a submission's extension or time, and that only a guess could apply.
#[derive(Clone)]
struct Unapplied {
    /// What the row's `attention` says, if applying it might change the score.
    sentence: String,
    may_be_time: bool,
}

fn stated(line: &Line, column: usize) -> Option<&str> {
    let cell = line.cell(Some(column))?;
    // Other signs do say something: `✓` is a yes, and `####` a value that did not fit its column.
    let is_dash = cell.chars().all(|sign| "-‐–—−_./ ".contains(sign));
    (!is_dash && !NOTHING.contains(&letters(cell).as_str())).then_some(cell)
}

struct Reader<'s> {
    sheet: &'s Sheet,
    columns: Columns,
    /// The date order of each column that may hold dates.
    orders: BTreeMap<usize, DateOrder>,
    unread: Option<UnreadColumns<'s>>,
}

/// Reads the students of one assignment. A line that names the assignment completes the same
/// student's line that names none.
pub fn read(path: &Path, scope: &Scope, due: Option<Moment>) -> Result<Vec<Enrolled>, LoadError> {
    let fix = "start the file with a line such as `id,name,team,handed_in,extension`";
    let sheet = Sheet::read(path, headings::rank, fix)?;
    let mut columns = Columns::of(&sheet, due.is_some());
    columns.assignment = scope.column(&sheet, &columns.all());
    sheet.require_distinct(columns.all())?;
    let dated = columns.extensions.iter().map(|(column, _)| column);
    let dated = dated.chain(&columns.handed_in);
    let reader = Reader {
        sheet: &sheet,
        orders: dated
            .map(|&it| (it, DateOrder::of(sheet.cells(it))))
            .collect(),
        unread: due.map(|due| UnreadColumns::of(&sheet, &columns, due)),
        columns,
    };
    let (mut general, mut own, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for line in &sheet.lines {
        let only = line.cell(reader.columns.assignment);
        if let Some(name) = only
            && !scope.is_meant(name, &sheet, line)?
        {
            continue;
        }
        let Some(enrolled) = reader.enrolled(line)? else {
            continue;
        };
        let key = enrolled.student.key();
        if !seen.insert((folded(key), only.is_some())) {
            return Err(sheet.mistake(
                line,
                format!("`{key}` has another line further up"),
                "keep one line for each student, and give namesakes an `id`",
            ));
        }
        match only {
            Some(_) => own.push(enrolled),
            None => general.push(enrolled),
        }
    }
    for lines in [&mut general, &mut own] {
        lines.sort_by_cached_key(|enrolled| folded(enrolled.student.key()));
    }
    merged(general, own, path)
}

impl Reader<'_> {
    fn enrolled(&self, line: &Line) -> Result<Option<Enrolled>, LoadError> {
        let columns = &self.columns;
        let text = |column: Option<usize>| {
            let cell = stated(line, column?).filter(|cell| !letters(cell).is_empty());
            cell.map(String::from)
        };
        let ids = columns.ids.iter().filter_map(|&it| line.id(Some(it)));
        let mut ids = ids.filter(|id| id.contains(char::is_alphanumeric));
        let student = Student {
            id: ids.next().map(String::from),
            name: line.joined(&columns.name, ", "),
            email: text(columns.email),
            // Moodle writes `Participant 123`.
            lms_id: line
                .id(columns.lms_id)
                .and_then(|cell| cell.split_whitespace().next_back())
                .map(String::from),
        };
        let has_terms = || {
            let extensions = columns.extensions.iter().map(|(column, _)| column);
            extensions
                .chain(&columns.handed_in)
                .any(|&it| stated(line, it).is_some())
        };
        if student.names().next().is_none() && has_terms() {
            return Err(self.sheet.mistake(
                line,
                "this line has a time or an extension, but names no student",
                "write a student's id; for a team, write that of any member",
            ));
        }
        if student
            .names()
            .all(|name| NOT_STUDENTS.contains(&letters(name).as_str()))
        {
            return Ok(None);
        }
        if let Some(id) = student.id.as_ref().filter(|id| ROUNDED.is_match(id)) {
            return Err(self.sheet.mistake(
                line,
                format!("a spreadsheet has rounded the id `{id}`"),
                "format the column as text, and enter the ids again",
            ));
        }
        let (extensions, unread) = (self.extensions(line)?, self.unread.as_ref());
        Ok(Some(Enrolled {
            line: line.number,
            lines: line
                .cell(columns.assignment)
                .map_or(Lines::General, |_| Lines::Own),
            student,
            other_ids: ids.map(String::from).collect(),
            team: text(columns.team),
            group: text(columns.group),
            submission: line.id(columns.submission).map(String::from),
            handed_in: self.handed_in(line)?,
            unread: unread.map_or(Vec::new(), |it| it.on(line, !extensions.is_empty())),
            extensions,
        }))
    }

    fn handed_in(&self, line: &Line) -> Result<Option<Moment>, LoadError> {
        let columns = &self.columns.handed_in;
        let Some(first) = columns.iter().find(|&&it| stated(line, it).is_some()) else {
            return Ok(None);
        };
        let text = line.joined(columns, " ").unwrap_or_default();
        let moment = self.orders[first].read(&text, Time::midnight());
        let mistake = |unclear| format!("`{text}` {unclear}");
        let moment = moment.map_err(|it| self.sheet.mistake(line, mistake(it), TIME_FIX))?;
        Ok(Some(Moment {
            offset: moment.offset.or(self.columns.offset),
            ..moment
        }))
    }

    fn extensions(&self, line: &Line) -> Result<Vec<Extension>, LoadError> {
        let read = |&(column, unit): &(usize, _)| {
            let cell = stated(line, column)?;
            let date = cell.strip_prefix("until ").unwrap_or(cell);
            let until = || self.orders[&column].read(date, END_OF_DAY);
            let read = extension::length(cell, unit);
            let read = read.map_or_else(|| until().map(Extension::Until), Ok);
            Some(read.map_err(|unclear| {
                let problem = match unclear {
                    Unclear::NoDate => format!("the extension `{cell}` is not a length or a date"),
                    _ => format!("the extension `{cell}` {unclear}"),
                };
                self.sheet.mistake(line, problem, EXTENSION_FIX)
            }))
        };
        let all = self.columns.extensions.iter().filter_map(read);
        let all = all.collect::<Result<Vec<_>, _>>()?;
        let hours = all.iter().filter_map(|extension| match extension {
            Extension::By { days, hours } => Some(24.0 * days + hours),
            Extension::Until(_) => None,
        });
        let lengths = Vec::from_iter(hours.filter(|&hours| hours > 0.0));
        if lengths.iter().any(|&hours| hours != lengths[0]) {
            return Err(self.sheet.mistake(
                line,
                "this line has two extensions, which may be meant to add up",
                "write it in one cell, like `1 day 12 hours`",
            ));
        }
        Ok(all)
    }
}

/// Each of the assignment's `own` lines completes the `general` line of its student.
fn merged(
    mut general: Vec<Enrolled>,
    own: Vec<Enrolled>,
    path: &Path,
) -> Result<Vec<Enrolled>, LoadError> {
    let zeros = LostZeros::between(
        own.iter().flat_map(Enrolled::ids),
        general.iter().flat_map(Enrolled::ids),
    );
    let (mut positions, mut people) = (BTreeMap::<_, BTreeSet<_>>::new(), People::default());
    for (at, enrolled) in general.iter().enumerate() {
        for id in enrolled.ids() {
            positions.entry(folded(id)).or_default().insert(at);
        }
        people.add(enrolled.student.name.as_deref().unwrap_or_default(), at);
    }
    positions.retain(|_, lines| lines.len() == 1);
    for enrolled in own {
        let by_id = |id| positions.get(&folded(zeros.respell(id)))?.first().copied();
        let by_id = Vec::from_iter(enrolled.ids().filter_map(by_id));
        let by_name = people.find(enrolled.student.name.as_deref().unwrap_or_default());
        let has_no_id = |it: &Enrolled| it.ids().next().is_none();
        let namesake = by_name.filter(|&at| has_no_id(&enrolled) || has_no_id(&general[at]));
        let Some(at) = by_id.first().copied().or(namesake) else {
            general.push(enrolled);
            continue;
        };
        let place = Place::at(path, enrolled.line);
        if let Some(&other) = by_id.iter().chain(&by_name).find(|&&other| other != at) {
            let [one, other] = [at, other].map(|at| general[at].student.key());
            let problem = format!("this line names both `{one}` and `{other}`");
            return Err(place.mistake(problem, "correct its id or its name"));
        }
        if general[at].lines == Lines::Both {
            let problem = format!(
                "`{}` has another line for this assignment",
                general[at].student.key()
            );
            return Err(place.mistake(problem, "keep one of them"));
        }
        general[at] = enrolled.over(std::mem::take(&mut general[at]));
    }
    Ok(general)
}

impl Enrolled {
    /// The ids and the email, each of which identifies this student uniquely.
    fn ids(&self) -> impl Iterator<Item = &str> {
        let Student { id, email, .. } = &self.student;
        let all = id.iter().chain(&self.other_ids).chain(email);
        all.map(String::as_str)
    }

    fn over(self, other: Self) -> Self {
        Self {
            line: other.line,
            lines: Lines::Both,
            student: completed(other.student, self.student),
            other_ids: [self.other_ids, other.other_ids].concat(),
            team: self.team.or(other.team),
            group: self.group.or(other.group),
            submission: self.submission.or(other.submission),
            handed_in: self.handed_in.or(other.handed_in),
            extensions: if self.extensions.is_empty() {
                other.extensions
            } else {
                self.extensions
            },
            unread: [self.unread, other.unread].concat(),
        }
    }
}

fn completed(student: Student, other: Student) -> Student {
    Student {
        id: student.id.or(other.id),
        name: student.name.or(other.name),
        email: student.email.or(other.email),
        lms_id: other.lms_id.or(student.lms_id),
    }
}
