//! Scores that follow the rules, and that a person may still want to look at.

use std::collections::BTreeMap;

use proofmark_plan::verdict::{Build, Case, CaseStatus};
use proofmark_plan::{Cause, Dossier, Row};

/// Of the limit on CPU time.
const NEAR: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    Ungraded,
    Rejected,
    Warnings,
    Wording,
    NearLimit,
    SomeTimeouts,
    LateByUnknown,
}

impl Doubt {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Ungraded => "Not graded, through no fault of the student's",
            Self::Rejected => "Handed in something that could not be graded",
            Self::Warnings => "Not built, only because warnings count as errors",
            Self::Wording => {
                "Fail tests only by extra text such as a prompt, by case or by spacing"
            }
            Self::NearLimit => "Passed a test in over half of the time limit",
            Self::SomeTimeouts => "Fail tests only by time, and pass others",
            Self::LateByUnknown => "Late, says the LMS, but no time says by how much",
        }
    }
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || ":=>?".contains(c));
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Whether the expected words are all there in order, and what lies between them is words or digits within a prompt.
fn is_wording(case: &Case) -> bool {
    let (Some(expected), Some(actual), CaseStatus::WrongOutput) =
        (&case.expected, &case.actual, case.status)
    else {
        return false;
    };
    let (expected, actual) = (words(expected), words(actual));
    let mut rest = actual.iter();
    let is_number = |word: &&String| word.parse::<f64>().is_ok();
    let more_numbers = actual
        .iter()
        .filter(is_number)
        .count()
        .saturating_sub(expected.iter().filter(is_number).count());
    !expected.is_empty()
        && expected.iter().all(|word| rest.any(|other| other == word))
        && 2 * more_numbers <= actual.len() - expected.len()
}

pub(crate) type Doubted<'r> = BTreeMap<Doubt, Vec<&'r Row>>;

pub(crate) fn doubted<'r>(rows: &'r [Row], dossiers: &[Dossier]) -> Doubted<'r> {
    let mut doubted = Doubted::new();
    for row in rows {
        for doubt in doubts(row, dossiers) {
            doubted.entry(doubt).or_default().push(row);
        }
    }
    doubted
}

fn doubts(row: &Row, dossiers: &[Dossier]) -> Vec<Doubt> {
    if row.adjustments.iter().any(|it| it.cause == Cause::Override) {
        return Vec::new();
    }
    let limit = dossiers
        .iter()
        .find(|it| it.name == row.assignment)
        .map(|it| it.assignment.settings.limits.cpu_seconds);
    let failed: Vec<_> = row.tests.failed().collect();
    let fails_only =
        |how: fn(&Case) -> bool| !failed.is_empty() && failed.iter().all(|case| how(case));
    let has_only_warnings = |message: &str| {
        message.contains("[-Werror")
            && message
                .lines()
                .all(|line| !line.contains("error: ") || line.contains("[-Werror"))
    };
    let doubts = [
        (Doubt::Ungraded, row.ungraded.is_some()),
        (Doubt::Rejected, matches!(row.build, Build::Rejected { .. })),
        (
            Doubt::Warnings,
            matches!(&row.build, Build::Error { message } if has_only_warnings(message)),
        ),
        (Doubt::Wording, fails_only(is_wording)),
        (
            Doubt::NearLimit,
            limit.is_some_and(|limit| row.cpu_seconds.slowest_test > NEAR * limit),
        ),
        (
            Doubt::SomeTimeouts,
            row.tests.passed > 0 && fails_only(|case| case.status == CaseStatus::Timeout),
        ),
        (
            Doubt::LateByUnknown,
            row.receipt.late.is_some_and(|late| late.days.is_none()),
        ),
    ];
    doubts
        .into_iter()
        .filter_map(|(doubt, holds)| holds.then_some(doubt))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_prompt_is_wording_and_another_answer_is_not() {
        let differs_in_wording = |actual| {
            is_wording(&from_value(json!({"name": "1", "status": "wrong_output", "expected": "Sum 6\n", "actual": actual})).unwrap())
        };
        assert_eq!(
            ["Enter 3 numbers: Sum 6", "sum:6"].map(differs_in_wording),
            [true; 2]
        );
        assert_eq!(
            ["Sum 16", "Sum 1 3 6", ""].map(differs_in_wording),
            [false; 3]
        );
    }
}
