//! The course that `scripts/demo` grades shows what its README says.

use std::path::Path;
use std::sync::LazyLock;

use proofmark_testbed::{Site, grade_whole, items};
use serde_json::Value;

static ROWS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let course = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/demo");
    grade_whole(&course, &[])
});

/// The row of a submission that the tests alone cannot fault.
#[track_caller]
fn passing(submission: &str) -> &'static Value {
    let row = ROWS.iter().find(|row| row["submission"] == submission);
    let tests = &row.unwrap()["tests"];
    assert!(tests["passed"] == tests["total"] && tests["total"] != 0);
    row.unwrap()
}

/// The limit and the temperatures in a witness of `hot-days`.
fn readings(witness: &Value) -> (i32, Vec<i32>) {
    let words = witness["stdin"].as_str().unwrap().split_whitespace();
    let numbers: Vec<i32> = words.map(|word| word.parse().unwrap()).collect();
    assert_eq!(usize::try_from(numbers[0]), Ok(numbers.len() - 2));
    (numbers[1], numbers[2..].to_vec())
}

#[test]
fn one_student_is_proved_right() {
    let row = passing("right");
    assert_eq!(row["proof"]["status"], "proved", "{row}");
    assert_eq!(row["score"], 100.0, "{row}");
}

#[test]
fn one_passes_every_test_and_is_refuted() {
    let proof = &passing("tie-bug")["proof"];
    assert_eq!(proof["status"], "refuted", "{proof}");
    assert_eq!(proof["reason"], "wrong_output", "{proof}");
    let (limit, temperatures) = readings(&proof["witness"]);
    assert!(temperatures.contains(&limit), "{proof}");
}

#[test]
fn one_leaks_in_a_unit_test() {
    let finding = &passing("leak")["check"]["findings"][0];
    assert_eq!(finding["kind"], "memory_leak", "{finding}");
    assert_eq!(finding["witness"]["unit_test"], "test_order", "{finding}");
}

#[test]
fn one_has_a_memory_bug() {
    let check = &passing("small-array")["check"];
    assert_eq!(check["status"], "bugs", "{check}");
    let finding = &items(&check["findings"])[0];
    assert_eq!(finding["kind"], "out_of_bounds", "{check}");
    assert_eq!(finding["file"], "small-array.c", "{check}");
    assert_eq!(finding["line"], 14, "{check}");
    assert!(readings(&finding["witness"]).1.len() > 31, "{check}");
}

#[test]
fn two_copied() {
    let pair = [passing("copy"), passing("original")].map(|row| &row["submission"]);
    let mut suspects = Vec::new();
    for row in ROWS.iter() {
        for found in items(&row["similarity"]["matches"]) {
            let score = found["score"].as_f64().unwrap();
            assert!(!(0.12..0.36).contains(&score), "{found} is close to {row}");
            suspects.extend((found["lead"] == true).then_some(&row["submission"]));
        }
    }
    assert_eq!(suspects, pair);
}

#[test]
fn the_verdict_in_the_readme_is_what_its_command_prints() {
    let (_, block) = include_str!("../../README.md")
        .split_once("```console\n$ proofmark ")
        .unwrap();
    let (command, shown) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
    let site = Site::new();
    let output = site
        .command()
        .args(command.split(' '))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        shown.starts_with("refuted") && printed.starts_with(shown),
        "{printed}"
    );
}
