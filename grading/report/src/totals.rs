//! Scores by student: `totals.csv`, and what a gradebook is filled from.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use proofmark_course::{Override, Student};
use proofmark_plan::{AssignmentMetadata, Row, rounded};
use serde::{Deserialize, Serialize};

use crate::grades::{escape_formulas, finished};

/// One line of `assignments.jsonl`.
#[derive(Serialize, Deserialize)]
pub struct Heading {
    pub schema: u32,
    pub assignment: String,
    pub points: f64,
    pub column: Option<String>,
    pub absent: Vec<Absent>,
    /// Names its section of `index.html` and its page in `similarity/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    /// The grammar that stood in for `input.ctd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inferred: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Absent {
    #[serde(flatten)]
    student: Student,
    #[serde(rename = "override", default, skip_serializing_if = "Option::is_none")]
    manual: Option<Override>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Score(f64),
    /// There is no score: grading failed through no fault of the student's, or the student has
    /// several scores that differ.
    Open,
    Absent,
}

impl Mark {
    /// Combines two marks of one student.
    pub fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::Open }
    }
}

impl Heading {
    pub const SCHEMA: u32 = 1;

    pub(crate) fn of(
        AssignmentMetadata {
            name,
            assignment,
            register,
            inferred,
            ..
        }: &AssignmentMetadata,
    ) -> Self {
        let absent = |student: &Student| Absent {
            student: student.clone(),
            manual: register.overrides.get(student.key()).cloned(),
        };
        let gradebook = &assignment.settings.gradebook;
        Self {
            schema: Self::SCHEMA,
            assignment: name.clone(),
            points: gradebook.points,
            column: gradebook.column.clone(),
            absent: register.absent.iter().map(absent).collect(),
            number: None,
            inferred: inferred.clone(),
        }
    }

    /// The mark of each student. If nothing else is known of a submission's author, its id stands
    /// for them.
    pub(crate) fn marks<'a>(&'a self, rows: &'a [Row]) -> Vec<(Cow<'a, Student>, Mark)> {
        let mut marks = Vec::new();
        for row in rows.iter().filter(|row| row.assignment == self.assignment) {
            let mark = row.score.map_or(Mark::Open, Mark::Score);
            let nameless = row.receipt.students.is_empty().then(|| Student {
                id: Some(row.submission.clone()),
                ..Student::default()
            });
            let students = row
                .receipt
                .students
                .iter()
                .map(Cow::Borrowed)
                .chain(nameless.map(Cow::Owned));
            marks.extend(students.map(|student| (student, mark)));
        }
        let absent = self.absent.iter().map(|it| {
            (
                Cow::Borrowed(&it.student),
                it.manual
                    .as_ref()
                    .map_or(Mark::Absent, |it| Mark::Score(it.score)),
            )
        });
        marks.into_iter().chain(absent).collect()
    }
}

/// A total is empty while any of its parts is open.
pub(crate) fn render(rows: &[Row], headings: &[Heading]) -> Result<Vec<u8>, csv::Error> {
    let mut lines = BTreeMap::new();
    for (column, heading) in headings.iter().enumerate() {
        let (marks, mut namesakes) = (heading.marks(rows), BTreeMap::<_, BTreeSet<_>>::new());
        marks.iter().for_each(|(student, _)| {
            namesakes
                .entry(student.key())
                .or_default()
                .extend(&student.lms_id)
        });
        for &(ref student, mark) in &marks {
            let key = match student
                .lms_id
                .as_ref()
                .filter(|_| namesakes[student.key()].len() > 1)
            {
                Some(id) => format!("{}_{id}", student.key()),
                None => student.key().into(),
            };
            let (_, marks) = lines
                .entry(key)
                .or_insert((student.name.clone(), vec![None; headings.len()]));
            marks[column] = Some(marks[column].map_or(mark, |other: Mark| other.and(mark)));
        }
    }
    let mut sheet = csv::Writer::from_writer(Vec::new());
    let titles: Vec<_> = headings
        .iter()
        .map(|heading| escape_formulas(&heading.assignment))
        .collect();
    sheet.serialize(("student", "name", titles, "total", "out_of", "percent"))?;
    let out_of: f64 = headings.iter().map(|heading| heading.points).sum();
    for (key, (name, marks)) in lines {
        let points = |(mark, heading): (&Option<Mark>, &Heading)| match mark {
            Some(Mark::Score(score)) => Some(score * heading.points / 100.0),
            Some(Mark::Open) => None,
            Some(Mark::Absent) | None => Some(0.0),
        };
        let points: Vec<_> = marks.iter().zip(headings).map(points).collect();
        let total: Option<f64> = points.iter().copied().sum();
        let cells: Vec<_> = points
            .into_iter()
            .map(|points| points.map(rounded))
            .collect();
        let percent = total
            .filter(|_| out_of > 0.0)
            .map(|total| rounded(100.0 * total / out_of));
        sheet.serialize((
            escape_formulas(&key),
            name.as_deref().map(escape_formulas),
            cells,
            total.map(rounded),
            out_of,
            percent,
        ))?;
    }
    finished(sheet)
}
