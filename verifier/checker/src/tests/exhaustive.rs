use insta::assert_snapshot;

use super::{assignment, check};
use crate::Certificate::Exhaustive;

const DIGIT: &str = "0 <= n && n <= 9";
const SQUARE: &str = "int f(int n) { return n * n; }";

#[test]
fn every_valid_input_is_run() {
    let adds_odd_numbers = "int f(int n) { int s = 0; while (n) s += 2 * n-- - 1; return s; }";
    assert_snapshot!(check(&assignment(DIGIT, SQUARE), adds_odd_numbers, Exhaustive), @"proved");
}

#[test]
fn the_submission_must_be_right_on_each() {
    let square = assignment(DIGIT, SQUARE);
    let wrong = "int f(int n) { return n * n + (n == 9); }";
    assert_snapshot!(check(&square, wrong, Exhaustive), @r#"fails on {"n":9}"#);
    let faulty = "int f(int n) { return n * n * n / n; }";
    assert_snapshot!(check(&square, faulty, Exhaustive), @r#"fails on {"n":0}"#);
}

#[test]
fn even_an_unused_value_must_not_overflow() {
    let submission = "int f(int n) { int unused = n + 2147483640; return n * n; }";
    assert_snapshot!(check(&assignment(DIGIT, SQUARE), submission, Exhaustive), @"may overflow");
}

#[test]
fn the_valid_inputs_must_be_few() {
    assert_snapshot!(check(&assignment("0 <= n", SQUARE), SQUARE, Exhaustive), @"the valid inputs are too many to run");
}

#[test]
fn some_input_must_be_valid() {
    let always_faulty = assignment(DIGIT, "int f(int n) { return 1 / (n - n); }");
    assert_snapshot!(check(&always_faulty, SQUARE, Exhaustive), @"no input was shown to be valid");
}
