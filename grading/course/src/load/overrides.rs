//! `overrides.csv`: scores that the teacher has set, each with a reason.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::scope::Scope;
use crate::error::LoadError;
use crate::{Line, LostZeros, Override, Register, Sheet, Student, Submission, folded};

const WHO: &[&str] = &[
    "submission",
    "submission id",
    "student",
    "id",
    "student id",
    "email",
    "name",
    "student name",
];
/// The headings of the score column. `Points` is not one, since points may be on another scale.
const SCORE: &[&str] = &[
    "score",
    "grade",
    "mark",
    "new score",
    "new grade",
    "override",
    "percent",
    "score 0-100",
    "score out of 100",
];
const REASON: &[&str] = &[
    "reason", "reasons", "why", "comment", "comments", "note", "notes",
];
const HEADER_FIX: &str = "start the file with `assignment,submission,score,reason`";

/// The columns of the student, the score, the reason and the assignment.
fn columns(sheet: &Sheet, scope: &Scope, is_shared: bool) -> Result<[Option<usize>; 4], LoadError> {
    let header = &sheet.header;
    let [who, score, reason] = [WHO, SCORE, REASON].map(|names| header.column(names));
    let taken = Vec::from_iter([who, score, reason].into_iter().flatten());
    let columns = [who, score, reason, scope.column(sheet, &taken)];
    let needed = ["submission", "score", "reason", "assignment"].iter();
    let mut needed = needed.zip(columns).take(if is_shared { 4 } else { 3 });
    if let Some((name, _)) = needed.find(|(_, column)| column.is_none()) {
        let headings = Vec::from_iter(header.cells.iter().map(str::trim)).join("`, `");
        let problem = format!("there is no column `{name}` among `{headings}`");
        return Err(sheet.mistake(header, problem, HEADER_FIX));
    }
    // A copy of `grades.csv` with the new scores added has the old ones too.
    let scores = Vec::from_iter(SCORE.iter().filter_map(|name| header.column(&[name])));
    if let [one, other, ..] = scores[..] {
        let (one, other) = (&header.cells[one], &header.cells[other]);
        let problem = format!("both `{one}` and `{other}` may hold the score");
        return Err(sheet.mistake(header, problem, "keep one of these columns"));
    }
    sheet.require_distinct(columns.into_iter().flatten())?;
    Ok(columns)
}

/// Adds this assignment's overrides to the register. The course's file `is_shared`, and has lines
/// for other assignments too.
pub fn read(
    path: &Path,
    scope: &Scope,
    is_shared: bool,
    submissions: &[Submission],
    register: &mut Register,
) -> Result<(), LoadError> {
    let count = |line: &Line| {
        let found = [WHO, SCORE, REASON].map(|names| line.column(names));
        found.iter().flatten().count()
    };
    let sheet = Sheet::read(path, count, HEADER_FIX)?;
    let [who, score, reason, only] = columns(&sheet, scope, is_shared)?;
    let (mut seen, directory) = (BTreeSet::new(), directory(submissions, register));
    let (assignment, known) = (scope.assignment, || directory.keys().map(String::as_str));
    for line in &sheet.lines {
        let is_meant = line.cell(only).map(|it| scope.is_meant(it, &sheet, line));
        match (is_meant.transpose()?, is_shared) {
            (Some(true), _) | (None, false) => {}
            (Some(false), true) => continue,
            (Some(false), false) => {
                let problem = format!("this line is for another assignment than {assignment}");
                return Err(sheet.mistake(line, problem, "move it to the course's overrides.csv"));
            }
            (None, true) => {
                let problem = "this line names no assignment";
                return Err(sheet.mistake(line, problem, "write the name of its folder"));
            }
        }
        let written = line.cell(score).unwrap_or_default();
        let score =
            Sheet::number(written.trim_end_matches(['%', ' '])).filter(|score| *score <= 100.0);
        let score = score.ok_or_else(|| {
            sheet.mistake(
                line,
                format!("`{written}` is not a score"),
                "write a number from 0 to 100",
            )
        })?;
        let reason = line.cell(reason).ok_or_else(|| {
            sheet.mistake(
                line,
                "this override has no reason",
                "say why; the student sees it",
            )
        })?;
        let id = line.id(who).unwrap_or_default();
        let who = line.cell(who).unwrap_or_default();
        // `grades.csv` puts `'` before some ids.
        let spellings = [who, who.trim_start_matches('\''), id];
        let found = spellings.iter().find_map(|it| directory.get(&folded(it)));
        let found = found.or_else(|| directory.get(LostZeros::between([id], known()).respell(id)));
        let meant: Vec<_> = found.into_iter().flatten().collect();
        let exact = meant
            .iter()
            .find(|(key, _)| *key == who)
            .map(std::slice::from_ref);
        let key = match exact.unwrap_or(&meant) {
            [(key, false)] => (*key).clone(),
            [(key, true)] => {
                return Err(sheet.mistake(
                    line,
                    format!("`{who}` is one of a team, whose members share one score"),
                    &format!("write `{key}` to set it for them all"),
                ));
            }
            [] => {
                return Err(sheet.mistake(
                    line,
                    format!("{assignment} has no submission or student `{who}`"),
                    "write the id that grades.csv has, or one from roster.csv",
                ));
            }
            _ => {
                return Err(sheet.mistake(
                    line,
                    format!("`{who}` fits several submissions"),
                    "write the id that grades.csv has",
                ));
            }
        };
        // An id with a typo may be another student's, which the name beside it shows.
        let others = WHO
            .iter()
            .filter_map(|name| line.id(sheet.header.column(&[name])));
        let mut others = others.filter_map(|it| Some((it, directory.get(&folded(it))?)));
        if let Some((other, _)) = others.find(|(_, keys)| !keys.contains_key(&key)) {
            let problem = format!("this line names both `{who}` and `{other}`");
            return Err(sheet.mistake(line, problem, "correct its id or its name"));
        }
        if !seen.insert(key.clone()) {
            return Err(sheet.mistake(
                line,
                format!("`{who}` has another override further up"),
                "keep one",
            ));
        }
        register.overrides.insert(
            key,
            Override {
                score,
                reason: reason.into(),
            },
        );
    }
    Ok(())
}

/// Maps each name to the override keys that it may mean. Each key's flag says whether the name is
/// that of only one member of a team.
fn directory(
    submissions: &[Submission],
    register: &Register,
) -> BTreeMap<String, BTreeMap<String, bool>> {
    let mut directory = BTreeMap::<_, BTreeMap<_, _>>::new();
    let mut add = |name: &str, key: &str, is_part| {
        _ = directory
            .entry(folded(name))
            .or_default()
            .insert(key.to_owned(), is_part)
    };
    for (id, receipt) in &register.receipts {
        receipt
            .students
            .iter()
            .flat_map(Student::names)
            .for_each(|name| add(name, id, receipt.students.len() > 1));
    }
    for (id, receipt) in &register.receipts {
        receipt.team.iter().for_each(|team| add(team, id, false));
    }
    for student in &register.absent {
        student
            .names()
            .for_each(|name| add(name, student.key(), false));
    }
    submissions.iter().for_each(|it| add(&it.id, &it.id, false));
    directory
}
