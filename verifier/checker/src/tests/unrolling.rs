use insta::assert_snapshot;
use proofmark_symbolic::Spacing;

use super::{UNROLLING, assignment, check};
use crate::Certificate;

const MAX: &str = "int f(int x, int y) { return x > y ? x : y; }";

#[test]
fn every_path_gives_the_same_result() {
    let submission = "int f(int x, int y) { if (y >= x) x = y; return x; }";
    assert_snapshot!(check(&assignment("1", MAX), submission, UNROLLING), @"proved");
}

#[test]
fn one_valid_input_with_another_result_is_too_many() {
    let submission = "int f(int x, int y) { return x > y && x != 12345 ? x : y; }";
    assert_snapshot!(check(&assignment("1", MAX), submission, UNROLLING), @"the results may differ");
    assert_snapshot!(check(&assignment("x < 100", MAX), submission, UNROLLING), @"proved");
}

#[test]
fn the_submission_may_have_a_fault_only_where_the_reference_has_one() {
    let divides = "int f(int n) { return 100 / n; }";
    let guarded = "int f(int n) { return n ? 100 / n : 0; }";
    assert_snapshot!(check(&assignment("1", divides), divides, UNROLLING), @"proved");
    assert_snapshot!(check(&assignment("1", guarded), divides, UNROLLING), @"DivisionByZero in line 1 of a.c");
}

#[test]
fn every_path_must_end() {
    let hangs = "int f(int x, int y) { while (x == 7) {} return x > y ? x : y; }";
    assert_snapshot!(check(&assignment("1", MAX), hangs, UNROLLING), @"out of budget");
}

#[test]
fn some_input_must_be_valid() {
    assert_snapshot!(check(&assignment("x < y && y < x", MAX), MAX, UNROLLING), @"no input was shown to be valid");
}

#[test]
fn a_proof_may_ignore_only_the_white_space_that_the_output_rule_ignores() {
    let by_lines = assignment(
        "1",
        r#"int puts(const char *); void f(void) { puts("a b"); }"#,
    );
    let trailing = r#"int puts(const char *); void f(void) { puts("a b "); }"#;
    let ignoring = Certificate::unrolling;
    assert_snapshot!(check(&by_lines, trailing, ignoring(Spacing::Lines)), @"proved");
    assert_snapshot!(check(&by_lines, trailing, ignoring(Spacing::Exact)), @"the results may differ");
    assert_snapshot!(
        check(&by_lines, trailing, ignoring(Spacing::Tokens)),
        @"the output rule does not ignore that white space"
    );
}
