//! `overrides.csv`: scores that the teacher has set, each with a reason.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::error::LoadError;
use crate::{Line, Override, Register, Sheet, Student, Submission, folded};

const WHO: &[&str] = &["submission", "student", "id"];
const SCORE: &[&str] = &["score", "grade"];

/// Adds those of this assignment. `course` is the folder of the assignments, if the file speaks of several.
pub fn read(
    path: &Path,
    assignment: &str,
    course: Option<&Path>,
    submissions: &[Submission],
    register: &mut Register,
) -> Result<(), LoadError> {
    let needed = [WHO, SCORE, &["reason"], &["assignment"]];
    let count = if course.is_some() { 4 } else { 3 };
    let is_header = |line: &Line| {
        needed[..count]
            .iter()
            .all(|names| line.column(names).is_some())
    };
    let sheet = Sheet::read(
        path,
        is_header,
        "start the file with `assignment,submission,score,reason`",
    )?;
    let [who, score, reason, only] = needed.map(|names| sheet.header.column(names));
    let (mut seen, directory) = (BTreeSet::new(), directory(submissions, register));
    for line in &sheet.lines {
        match (line.cell(only), course) {
            (None, None) => {}
            (Some(only), _) if only == assignment => {}
            (Some(only), Some(course)) if course.join(only).is_dir() => continue,
            (other, _) => {
                let problem = format!(
                    "there is no assignment `{}` here",
                    other.unwrap_or_default()
                );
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
        let who = line.cell(who).unwrap_or_default();
        // `grades.csv` puts `'` before some ids.
        let found = [who, who.trim_start_matches('\'')]
            .into_iter()
            .find_map(|who| directory.get(&folded(who)));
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

/// For each way to name somebody: the keys of overrides that it may mean, each with whether it names only a part of a team.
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
    for student in &register.absent {
        student
            .names()
            .for_each(|name| add(name, student.key(), false));
    }
    submissions.iter().for_each(|it| add(&it.id, &it.id, false));
    directory
}
