//! `roster.csv`: who is in the course, with teams, times and extensions.

mod enrolment;

use std::collections::BTreeMap;
use std::path::Path;

use super::error::LoadError;
use super::lateness::{Extension, Moment};
use crate::{Line, Sheet, Student, folded};
pub use enrolment::enrol;

/// The headings of each column, with those of Canvas's gradebook, Moodle's worksheet and Blackboard's.
const ID: &[&str] = &["id", "student id", "id number", "sid", "number"];
const LOGIN: &[&str] = &["login", "username", "sis login id", "github username"];
const NAME: &[&str] = &["name", "full name", "student"];
const EMAIL: &[&str] = &["email", "email address"];
const LMS_ID: &[&str] = &["lms id", "identifier"];
const TEAM: &[&str] = &["team", "group"];
const HANDED_IN: &[&str] = &["handed in", "submitted", "time"];
const EXTENSION: &[&str] = &["extension", "extension days", "due"];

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
pub fn read(path: &Path, assignment: &str) -> Result<Vec<Enrolled>, LoadError> {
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
            team: text(team),
            submission: text(submission),
            handed_in: line.cell(handed_in).map(moment).transpose()?,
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
    let mut merged = BTreeMap::<String, Enrolled>::new();
    for ((key, _), own) in all {
        let general = merged.remove(&key).unwrap_or_default();
        merged.insert(key, own.over(general));
    }
    Ok(merged.into_values().collect())
}

impl Enrolled {
    fn over(self, other: Self) -> Self {
        Self {
            student: completed(self.student, other.student),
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
