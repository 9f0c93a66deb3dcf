//! The teacher's grades, as a spreadsheet saves them.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use proofmark_course::{Line, Sheet};
use regex::Regex;

/// Grades that are all this low are probably on another scale.
const SUSPICIOUSLY_LOW: f64 = 30.0;
const SCALE_FIX: &str = "give the best possible grade with `--out-of`";

/// The headings of each column, the preferred first. `grades.csv` with a column `grade` added has `score` too.
const SUBMISSION: &[&str] = &["submission", "student", "id", "name"];
const GRADE: &[&str] = &["grade", "mark", "points", "score"];
const ASSIGNMENT: &[&str] = &["assignment", "exercise"];

/// `17`, `17.5`, `17,5`, `85%` or `17/20`.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\+?([0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*(?:(%)|/\s*([0-9]+))?$")
        .expect("it is a regex")
});

#[derive(Debug, PartialEq)]
pub struct Grade {
    pub line: usize,
    pub assignment: Option<String>,
    pub submission: String,
    pub percent: f64,
}

pub fn read(path: &Path, out_of: Option<f64>) -> Result<Vec<Grade>> {
    ensure!(
        out_of.is_none_or(|best| best.is_normal() && best > 0.0),
        "`--out-of` must be above 0"
    );
    let is_header = |line: &Line| line.column(SUBMISSION).and(line.column(GRADE)).is_some();
    let sheet = Sheet::read(path, is_header, "start the file with `submission,grade`")?;
    let [submission, grade, assignment] =
        [SUBMISSION, GRADE, ASSIGNMENT].map(|names| sheet.header.column(names));
    let (mut grades, mut highest_bare) = (Vec::new(), None);
    for line in &sheet.lines {
        let Some(written) = line.cell(grade).filter(|&cell| cell != "-") else {
            continue;
        };
        let submission = line.cell(submission).ok_or_else(|| {
            sheet.mistake(
                line,
                format!("the grade `{written}` has no submission"),
                "remove any line of totals",
            )
        })?;
        let (points, own_scale) = number(written).ok_or_else(|| {
            sheet.mistake(
                line,
                format!("`{written}` is not a grade"),
                "write it like 17, 17.5, 85% or 17/20, or leave it empty",
            )
        })?;
        let best = own_scale.or(out_of).unwrap_or(100.0);
        ensure!(
            points <= best,
            sheet.mistake(line, format!("`{written}` is more than {best}"), SCALE_FIX)
        );
        if own_scale.or(out_of).is_none()
            && highest_bare.is_none_or(|(highest, _)| points > highest)
        {
            highest_bare = Some((points, line));
        }
        grades.push(Grade {
            line: line.number,
            assignment: line.cell(assignment).map(String::from),
            submission: submission.into(),
            percent: 100.0 * points / best,
        });
    }
    if let Some((highest @ ..=SUSPICIOUSLY_LOW, line)) = highest_bare {
        bail!(sheet.mistake(
            line,
            format!("the highest grade is {highest}, so they may not be out of 100"),
            SCALE_FIX
        ));
    }
    Ok(grades)
}

/// Parses a grade into its points, and its scale if it names one.
fn number(written: &str) -> Option<(f64, Option<f64>)> {
    let parts = NUMBER.captures(written)?;
    let scale = match (parts.get(2), parts.get(3)) {
        (Some(_), _) => Some(100.0),
        (_, Some(best)) => Some(best.as_str().parse().ok().filter(|&best| best > 0.0)?),
        _ => None,
    };
    Some((parts[1].replace(',', ".").parse().ok()?, scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, out_of: Option<f64>) -> Result<Vec<Grade>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        read(file.path(), out_of)
    }

    #[test]
    fn a_sheet_is_read_however_it_was_saved() {
        for text in [
            "submission,grade\nana,87.5\nbob,50\n",
            "\u{feff}Submission;Grade\r\nana;87,5\r\nbob;5,0E+01\r\n;\r\n",
            "Week 3\r\r Grade \tStudent\r17.5/20\tana\r\tcarla\r50 %\t bob ",
            "sep=,\nscore,submission,grade,\n1,ana,\"87,50\",\n\n2,\"bob\",50.0\n",
        ] {
            let grades = parse(text, None).unwrap();
            let read: Vec<_> = grades
                .iter()
                .map(|it| (&*it.submission, it.percent))
                .collect();
            assert_eq!(read, [("ana", 87.5), ("bob", 50.0)], "{text}");
        }
        assert_eq!(
            parse("id,mark\nana,15", Some(20.0)).unwrap()[0].percent,
            75.0
        );
    }

    #[test]
    fn what_is_unclear_is_refused_with_its_line() {
        for (lines, words) in [
            ("ana,87,5", "2: this line has more cells"),
            ("ana,90\n\nbob,A", "4: `A` is not a grade"),
            ("ana,-5", "2: `-5` is not a grade"),
            ("ana,0/0", "2: `0/0` is not a grade"),
            ("ana,120", "2: `120` is more than 100"),
            ("ana,12\nbob,18", "3: the highest grade is 18"),
            (",70", "2: the grade `70` has no submission"),
        ] {
            let error = parse(&format!("submission,grade\n{lines}"), None).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
        assert!(
            parse("ana,90", None)
                .unwrap_err()
                .to_string()
                .contains("names the columns")
        );
    }
}
