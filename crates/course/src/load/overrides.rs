//! `overrides.csv`: scores that the teacher has set, each with a reason.

use std::collections::BTreeSet;
use std::path::Path;

use super::error::LoadError;
use crate::{Line, Override, Register, Sheet, Submission, folded};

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
    let mut seen = BTreeSet::new();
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
        let key = match &meant(who, submissions, register)[..] {
            [key] => key.clone(),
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

/// `grades.csv` puts `'` before some ids.
fn meant(who: &str, submissions: &[Submission], register: &Register) -> Vec<String> {
    let ids = [who, who.trim_start_matches('\'')];
    if let Some(id) = ids
        .iter()
        .find(|&&id| submissions.binary_search_by_key(&id, |it| &it.id).is_ok())
    {
        return vec![id.to_string()];
    }
    let spelled: Vec<_> = submissions
        .iter()
        .filter(|it| folded(&it.id) == folded(who))
        .map(|it| it.id.clone())
        .collect();
    if !spelled.is_empty() {
        return spelled;
    }
    let receipts = register
        .receipts
        .iter()
        .filter(|(_, receipt)| receipt.students.iter().any(|it| it.goes_by(who)));
    let absent = register.absent.iter().filter(|it| it.goes_by(who));
    receipts
        .map(|(id, _)| id.clone())
        .chain(absent.map(|it| it.key().into()))
        .collect()
}
