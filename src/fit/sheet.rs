//! The teacher's grades, as a spreadsheet saves them.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use regex::Regex;

const MOST_BYTES: u64 = 64 << 20;
/// Grades that are all this low are probably on another scale.
const SUSPICIOUSLY_LOW: f64 = 30.0;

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
    let name = path.display();
    ensure!(
        out_of.is_none_or(|best| best.is_normal() && best > 0.0),
        "`--out-of` must be above 0"
    );
    let cannot_read = || format!("cannot read {name}");
    ensure!(
        fs::metadata(path).with_context(cannot_read)?.len() <= MOST_BYTES,
        "{name} is larger than 64 MiB"
    );
    let text = String::from_utf8(fs::read(path).with_context(cannot_read)?);
    let text =
        text.map_err(|_| anyhow!("{name} is not UTF-8 text\n  help: save it as \"CSV UTF-8\""))?;
    parse(&text, out_of).map_err(|error| anyhow!("{name}:{error:#}"))
}

struct Columns {
    submission: usize,
    grade: usize,
    assignment: Option<usize>,
    count: usize,
}

impl Columns {
    fn of(header: &StringRecord) -> Option<Self> {
        let find = |names: &[&str]| {
            let position = |name: &&str| {
                header
                    .iter()
                    .position(|cell| cell.eq_ignore_ascii_case(name))
            };
            names.iter().find_map(position)
        };
        Some(Self {
            submission: find(SUBMISSION)?,
            grade: find(GRADE)?,
            assignment: find(ASSIGNMENT),
            count: header.len(),
        })
    }
}

/// An error starts with its line.
fn parse(text: &str, out_of: Option<f64>) -> Result<Vec<Grade>> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    // The separator is the one that gives a header. What comes before that is a title.
    let headed = [b',', b';', b'\t', b'|'].into_iter().find_map(|separator| {
        let mut reader = ReaderBuilder::new();
        reader
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All);
        let mut records = reader.from_reader(text.as_bytes()).into_records();
        let columns = records.find_map(|record| Columns::of(&record.ok()?))?;
        Some((columns, records))
    });
    let (columns, records) = headed.context(
        "1: no line names the columns `submission` and `grade`\n  help: start the file with `submission,grade`",
    )?;
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let (mut grades, mut highest_bare) = (Vec::new(), None);
    for record in records {
        let record = record?;
        // A record's position is before any empty lines.
        let rest = &text[record.position().map_or(0, |at| at.byte() as usize)..];
        let start = text.len() - rest.trim_start_matches('\n').len();
        let line = 1 + breaks.partition_point(|&at| at < start);
        let cell = |column| record.get(column).unwrap_or_default();
        let (submission, written) = (cell(columns.submission), cell(columns.grade));
        if matches!(written, "" | "-") || Columns::of(&record).is_some() {
            continue;
        }
        ensure!(
            record.iter().skip(columns.count).all(str::is_empty),
            "{line}: this line has more cells than the header\n  help: write decimals with a point, or in quotes"
        );
        ensure!(
            !submission.is_empty(),
            "{line}: the grade `{written}` has no submission\n  help: remove any line of totals"
        );
        let (points, own_scale) = number(written).with_context(|| {
            format!("{line}: `{written}` is not a grade\n  help: write it like 17, 17.5, 85% or 17/20, or leave it empty")
        })?;
        let best = own_scale.or(out_of).unwrap_or(100.0);
        ensure!(
            points <= best,
            "{line}: `{written}` is more than {best}\n  help: give the best possible grade with `--out-of`"
        );
        if own_scale.or(out_of).is_none()
            && highest_bare.is_none_or(|(highest, _)| points > highest)
        {
            highest_bare = Some((points, line));
        }
        grades.push(Grade {
            line,
            assignment: columns
                .assignment
                .map(cell)
                .filter(|name| !name.is_empty())
                .map(String::from),
            submission: submission.into(),
            percent: 100.0 * points / best,
        });
    }
    if let Some((highest @ ..=SUSPICIOUSLY_LOW, line)) = highest_bare {
        bail!(
            "{line}: the highest grade is {highest}, so they may not be out of 100\n  help: give the best possible grade with `--out-of`"
        );
    }
    Ok(grades)
}

/// With the scale, if it names one.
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
            assert!(error.to_string().starts_with(words), "{error}");
        }
        assert!(
            parse("ana,90", None)
                .unwrap_err()
                .to_string()
                .contains("names the columns")
        );
    }
}
