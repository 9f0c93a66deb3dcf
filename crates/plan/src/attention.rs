//! Scores that follow the rules, and that a person should still look at.

use proofmark_course::{Assignment, Numbers};

use crate::verdict::{Build, Case, CaseStatus, Proof};
use crate::{Cause, Row, is_allowed};

/// The share of the limit on CPU time from which a run is near it.
const NEAR: f64 = 0.5;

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

fn is_rounding(case: &Case) -> bool {
    let outputs = case.expected.as_ref().zip(case.actual.as_ref());
    outputs.is_some_and(|(expected, actual)| {
        let [expected, actual] = [expected, actual].map(|text| Numbers::of([text.as_bytes()]));
        case.status == CaseStatus::WrongOutput && expected.differ_in_last_digits(&actual)
    })
}

/// The sentences name nothing of the row, so that the report can list the rows under each. An override ends them all.
pub(crate) fn of(row: &Row, assignment: &Assignment) -> Vec<String> {
    if row.adjustments.iter().any(|it| it.cause == Cause::Override) {
        return Vec::new();
    }
    let failed: Vec<_> = row.tests.failed().collect();
    let fails_only =
        |how: fn(&Case) -> bool| !failed.is_empty() && failed.iter().all(|case| how(case));
    let has_only_warnings = |message: &str| {
        message.contains("[-Werror")
            && message
                .lines()
                .all(|line| !line.contains("error: ") || line.contains("[-Werror"))
    };
    let refutations = [&row.proof, &row.shape]
        .into_iter()
        .filter_map(Proof::refutation);
    let mut witnesses = (refutations.clone().map(|it| (&it.witness, &it.test)))
        .chain(row.check.findings.iter().map(|it| (&it.witness, &it.test)));
    let is_unread = assignment.is_draft || row.inputs_inferred;
    let reasons = [
        (
            row.ungraded.is_some(),
            "It is not graded, through no fault of the student's.",
        ),
        (
            matches!(row.build, Build::Rejected { .. }),
            "What was handed in could not be graded.",
        ),
        (
            matches!(&row.build, Build::Error { message } if has_only_warnings(message)),
            "It does not build, only because warnings count as errors.",
        ),
        (
            fails_only(is_wording),
            "It fails tests only by extra text such as a prompt, by case or by spacing.",
        ),
        (
            fails_only(is_rounding),
            "It fails tests only by the last digits of a float, or by the sign of a zero.",
        ),
        (
            row.cpu_seconds.slowest_test > NEAR * assignment.settings.limits.cpu_seconds,
            "It ends a test near the time limit, so another run may give another score.",
        ),
        (
            refutations.clone().any(|it| it.near_limit),
            "It is refuted by a run that ends just past the time limit, so another run may give another score.",
        ),
        (
            row.tests.passed > 0 && fails_only(|case| case.status == CaseStatus::Timeout),
            "It fails tests only by time, and passes others.",
        ),
        (
            refutations.clone().any(|it| it.disputed),
            "It gives the class's answer to a disputed input, which costs no points until you decide.",
        ),
        (
            is_unread && witnesses.any(|(witness, test)| !is_allowed(witness, test, assignment)),
            "It fails on an input that only a draft or an inferred grammar admits, which costs no points.",
        ),
        (
            row.receipt.late.is_some_and(|late| late.days.is_none()),
            "The LMS says that it is late, but no time says by how much.",
        ),
    ];
    let sentences = reasons.into_iter().filter(|&(holds, _)| holds);
    sentences.map(|(_, sentence)| sentence.into()).collect()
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
