use insta::assert_snapshot;
use proofmark_model::verdict::Proof;
use serde_json::{Value, from_value, json};

use super::alignment::{ALONE, COUNTS_DOWN, MULTIPLIES};
use super::{answer, assignment, budget};
use crate::{Alignment, Certificate, Goal};

/// Stores a proof of `COUNTS_DOWN` that assumes termination, applies `edit` to its JSON, and checks it again for
/// `submission`.
fn recheck(submission: &str, edit: impl FnOnce(&mut Value)) -> String {
    let doubling = assignment("0 <= n && n <= 9", MULTIPLIES);
    let certificate = Certificate::Alignment(Alignment {
        is_ranked: false,
        ..ALONE.alignment(&doubling, COUNTS_DOWN)
    });
    let proved = doubling.with_task(COUNTS_DOWN, |_, task| {
        crate::check(task, certificate, &budget())
    });
    let mut stored = json!(Proof::from(proved.unwrap()));
    edit(&mut stored);
    let proof = from_value(stored).unwrap();
    doubling.with_task(submission, |statement, task| {
        let checked = statement.check_stored(task, Goal::Behaviour, &proof, None, &budget());
        checked.map_or_else(|why| why, |proved| answer(Ok(proved)))
    })
}

#[test]
fn a_stored_proof_holds_for_its_own_program_only() {
    assert_snapshot!(recheck(COUNTS_DOWN, |_| {}), @"proved, assuming [Termination]");
    assert_snapshot!(
        recheck(&COUNTS_DOWN.replace("return t", "return t + 1"), |_| {}),
        @"the certificate does not hold: the results may differ"
    );
}

#[test]
fn the_verdict_must_say_what_the_certificate_shows() {
    assert_snapshot!(
        recheck(COUNTS_DOWN, |proof| proof["assumes"] = json!([])),
        @"the proof rests on an assumption that the verdict does not list"
    );
    assert_snapshot!(
        recheck(COUNTS_DOWN, |proof| proof["method"] = json!("unrolling")),
        @"the verdict names another method than its certificate"
    );
}

#[test]
fn a_change_that_leaves_the_proof_valid_is_still_noticed() {
    assert_snapshot!(
        recheck(COUNTS_DOWN, |proof| proof["certificate"]["note"] = json!("added later")),
        @"the certificate has been changed since it was made"
    );
}

#[test]
fn a_later_format_is_not_guessed_at() {
    assert_snapshot!(
        recheck(COUNTS_DOWN, |proof| proof["certificate"]["format"] = json!(99)),
        @"the certificate has format 99; check it with the later proofmark that wrote it"
    );
}
