//! `roster.csv`: who is in the course, with teams, times and extensions.

mod enrolment;

use std::collections::BTreeMap;
use std::path::Path;

use super::error::LoadError;
use super::lateness::{Extension, Moment};
use crate::{Line, Sheet, Student, folded};
pub use enrolment::enrol;

/// The headings of each column, with those of Canvas's gradebook, Moodle's worksheet and Blackboard's.
const ID: &[&str] = &["id", "student id", "id number", "sid"];
const LOGIN: &[&str] = &["login", "username", "sis login id", "github username"];
const NAME: &[&str] = &["name", "full name", "student"];
const EMAIL: &[&str] = &["email", "email address"];
const LMS_ID: &[&str] = &["lms id", "identifier"];
const TEAM: &[&str] = &["team"];
const HANDED_IN: &[&str] = &["handed in"];
const EXTENSION: &[&str] = &["extension", "extension days"];

const TIME_FIX: &str = "write it year first, like 2030-01-31 23:59 or 2030-01-31T23:59+01:00";

#[derive(Clone, Default)]
pub struct Enrolled {
    student: Student,
    login: Option<String>,
    team: Option<String>,
    submission: Option<String>,
    handed_in: Option<Moment>,
    extension: Option<Extension>,
}

/// The students of one assignment. A line that names it adds to the student's line that names none.
pub fn read(path: &Path, course: &Path, assignment: &str) -> Result<Vec<Enrolled>, LoadError> {
    let names_one = |line: &Line| {
        [ID, LOGIN, NAME, EMAIL]
            .iter()
            .any(|names| line.column(names).is_some())
    };
    let sheet = Sheet::read(
        path,
        names_one,
        "start the file with a line such as `id,name,team,handed_in,extension`",
    )?;
    let column = |names| sheet.header.column(names);
    let [
        id,
        login,
        name,
        email,
        lms_id,
        team,
        handed_in,
        extension,
        submission,
        only,
    ] = [
        ID,
        LOGIN,
        NAME,
        EMAIL,
        LMS_ID,
        TEAM,
        HANDED_IN,
        EXTENSION,
        &["submission"],
        &["assignment"],
    ]
    .map(column);
    let mut all = BTreeMap::<(String, bool), Enrolled>::new();
    for line in &sheet.lines {
        let text = |column| line.cell(column).map(String::from);
        let student = Student {
            id: text(id).or(text(login)),
            name: text(name),
            email: text(email),
            // Moodle writes `Participant 123`.
            lms_id: line
                .cell(lms_id)
                .and_then(|cell| cell.rsplit(' ').next())
                .map(String::from),
        };
        if let Some(other) = line
            .cell(only)
            .filter(|&name| name != assignment && !course.join(name).is_dir())
        {
            return Err(sheet.mistake(
                line,
                format!("there is no assignment `{other}`"),
                "write the name of its folder",
            ));
        }
        let is_note = student.id.is_none() && line.cell(name) == Some("Points Possible");
        if is_note
            || student.key().is_empty()
            || line.cell(only).is_some_and(|only| only != assignment)
        {
            continue;
        }
        let moment = |cell: &str| {
            Moment::parse(cell).ok_or_else(|| {
                sheet.mistake(line, format!("`{cell}` is not a date and time"), TIME_FIX)
            })
        };
        let days = |cell| {
            Sheet::number(cell).map_or_else(
                || moment(cell).map(Extension::Until),
                |days| Ok(Extension::Days(days)),
            )
        };
        let enrolled = Enrolled {
            login: text(login),
            team: text(team).filter(|team| team.contains(char::is_alphanumeric)),
            submission: text(submission),
            handed_in: line
                .cell(handed_in)
                .map(|cell| Moment::start_of_day(cell).map_or_else(|| moment(cell), Ok))
                .transpose()?,
            extension: line.cell(extension).map(days).transpose()?,
            student,
        };
        let key = enrolled.student.key().to_owned();
        if all
            .insert((folded(&key), line.cell(only).is_some()), enrolled)
            .is_some()
        {
            return Err(sheet.mistake(
                line,
                format!("`{key}` has another line further up"),
                "keep one line for each student, and give namesakes an `id`",
            ));
        }
    }
    let (own, general): (Vec<_>, Vec<_>) = all.into_iter().partition(|((_, is_own), _)| *is_own);
    let mut merged: Vec<_> = general.into_iter().map(|(_, enrolled)| enrolled).collect();
    let positions: BTreeMap<_, _> = merged
        .iter()
        .zip(0..)
        .flat_map(|(enrolled, at)| enrolled.keys().map(move |key| (key, at)))
        .collect();
    for (_, enrolled) in own {
        let known = enrolled.keys().find_map(|key| positions.get(&key).copied());
        match known {
            Some(at) => merged[at] = enrolled.over(std::mem::take(&mut merged[at])),
            None => merged.push(enrolled),
        }
    }
    Ok(merged)
}

impl Enrolled {
    /// Each names this student alone. The name does only where there is nothing else.
    fn keys(&self) -> impl Iterator<Item = String> {
        let others = [&self.login, &self.student.email].into_iter().flatten();
        [self.student.key()]
            .into_iter()
            .chain(others.map(String::as_str))
            .map(folded)
    }

    fn over(self, other: Self) -> Self {
        Self {
            student: completed(other.student, self.student),
            login: self.login.or(other.login),
            team: self.team.or(other.team),
            submission: self.submission.or(other.submission),
            handed_in: self.handed_in.or(other.handed_in),
            extension: self.extension.or(other.extension),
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
