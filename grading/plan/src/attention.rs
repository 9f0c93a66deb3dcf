//! Finds the scores that follow the rules but that a person should still look at.

mod assignment;

use proofmark_course::Assignment;
use proofmark_model::Numbers;
use proofmark_model::verdict::{Build, Case, CaseStatus, Proof, Tests};

use crate::{Cause, Row, TestNotes, is_allowed};
pub(crate) use assignment::{mark_failed_builds, of_assignment};

/// A run is near the CPU limit if it uses more than this fraction of it.
const NEAR: f64 = 0.5;

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || ":=>?".contains(c));
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Whether the output has all the expected words in order, and the extra text looks like prompts:
/// at least half of the extra words are not numbers.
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

/// Whether one output has letters in UTF-8 where the other has bytes that are not UTF-8, which an excerpt shows as `\xNN`.
fn is_encoding(case: &Case) -> bool {
    let is_utf8 = |text: &str| {
        let mut escapes = text.split("\\x").skip(1);
        !escapes.any(|rest| rest.starts_with(['8', '9', 'a', 'b', 'c', 'd', 'e', 'f']))
    };
    let has_letters = |text: &str| is_utf8(text) && !text.replace('…', "").is_ascii();
    let outputs = case.expected.as_ref().zip(case.actual.as_ref());
    outputs.is_some_and(|(expected, actual)| {
        has_letters(expected) && !is_utf8(actual) || has_letters(actual) && !is_utf8(expected)
    })
}

/// The sentences of a `test` job's notes, for a row that has its tests.
pub(crate) fn of_notes(notes: &TestNotes, tests: &Tests) -> Vec<String> {
    let prompts =
        "It seems to fail tests only by its prompts, which `[output] pattern` can ignore.";
    // The sentence about extra text already covers a prompt that was only added.
    let is_news = notes.fails_by_prompts && !tests.failed().all(is_wording);
    let sentences = notes.attention.iter().cloned();
    sentences.chain(is_news.then(|| prompts.into())).collect()
}

fn is_overridden(row: &Row) -> bool {
    row.adjustments.iter().any(|it| it.cause == Cause::Override)
}

/// Returns the row's `attention` sentences, or none if its score is overridden.
///
/// The sentences made here name nothing specific to the row, so that the report can group rows by
/// sentence. `shared` holds the sentences about the whole assignment, and those from the roster or
/// the export. `row` already holds those from its `test` job, which may name files.
pub(crate) fn of(row: &Row, assignment: &Assignment, shared: &[String]) -> Vec<String> {
    if is_overridden(row) {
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
    let uncharged = match &assignment.package.partial_grammar {
        Some(name) => format!(
            "It fails on an input that {name} admits and the package's other input validators may not, which costs no points."
        ),
        None => "It fails on an input that only a draft or an inferred grammar admits, which costs no points.".into(),
    };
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
            failed.iter().any(|case| is_encoding(case)),
            "It fails a test where only one of the two outputs is UTF-8. A source may be saved in another encoding.",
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
            &uncharged,
        ),
        (
            row.receipt.late.is_some_and(|late| late.days.is_none()),
            "The LMS says that it is late, but no time says by how much.",
        ),
    ];
    let sentences = reasons.into_iter().filter(|&(holds, _)| holds);
    let shared = shared.iter().filter(|_| row.score.is_some()).cloned();
    let own = sentences.map(|(_, sentence)| sentence.into());
    shared.chain(row.attention.clone()).chain(own).collect()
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
