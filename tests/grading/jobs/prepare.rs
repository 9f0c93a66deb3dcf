//! What the teacher is told, and what is stored.

use std::sync::Arc;

use proofmark_model::settings::Compare;
use proofmark_model::{BlobError, Input};

use proofmark_runner::Prepared;

use super::*;

#[track_caller]
fn check_broken(assignment: &Assignment, parts: &[&str]) {
    match preparation(assignment) {
        Preparation::Broken { message } => assert_holds(&message, parts),
        ready => panic!("{ready:?}"),
    }
}

#[test]
fn a_reference_that_does_not_build_is_named_with_its_line() {
    check_broken(
        &assignment("absent = 1;"),
        &["does not build", "reference.c:6:1"],
    );
}

#[test]
fn a_reference_that_fails_a_test_is_named_with_the_line() {
    let mut assignment = assignment(r#"puts("a\nb");"#);
    assignment.tests = vec![test("", Some("a\nc\n"))];
    check_broken(
        &assignment,
        &["tests/1.out:2: ", r#""a\nc\n""#, r#""a\nb\n""#],
    );
    check_broken(&super::assignment("abort();"), &["test `1`", "aborted"]);
}

#[test]
fn windows_line_ends_are_named_as_the_cause() {
    let mut assignment = assignment(r#"puts("a");"#);
    assignment.tests = vec![test("", Some("a\r\n"))];
    assignment.settings.output.compare = Compare::Exact;
    check_broken(&assignment, &["tests/1.out:1: ", "CRLF"]);
}

#[test]
fn a_faulty_checker_breaks_the_assignment() {
    let mut assignment = assignment("");
    assignment.checker = Some(blob("broken"));
    check_broken(&assignment, &["checker.c does not build"]);
    assignment.checker = Some(blob(source("return 0;")));
    check_broken(&assignment, &["must exit with 42"]);
}

#[test]
fn lesser_mistakes_are_warnings() {
    let mut assignment = assignment(r#"puts("a");"#);
    assignment.grammar = Some(blob("INT(1, 3) NEWLINE"));
    assignment.tests = vec![test("4\n", None)];
    assignment.alternatives = files(&[
        ("bad.c", "broken"),
        ("good.c", "#include \"good.h\""),
        ("good.h", &source("")),
    ]);
    let (_, warnings) = ready(&assignment);
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert_holds(&warnings[0], &["tests/1.in is not admitted"]);
    assert_holds(&warnings[1], &["alternatives/bad.c does not build"]);
}

#[test]
fn the_pool_leaves_out_where_the_reference_overflows() {
    let mut assignment = assignment(r#"int n; scanf("%d", &n); printf("%d\n", n * 100000000);"#);
    assignment.tests.clear();
    assignment.grammar = Some(blob("INT(0, 40) NEWLINE"));
    let (prepared, warnings) = ready(&assignment);
    assert_holds(
        &warnings[0],
        &["reference.c:6: signed integer overflow", r#"input: "22\n""#],
    );
    assert_eq!(ready(&assignment), (prepared, warnings));

    let pool = Prepared::load(&*BLOBS, prepared)
        .unwrap()
        .pool(&context(&assignment))
        .unwrap();
    assert!(pool.len() > 10);
    for trial in pool {
        let n = (0..=21)
            .find(|n| trial.input == Input::stdin(format!("{n}\n")))
            .unwrap();
        assert_eq!(
            *trial.expected.stdout,
            *format!("{}\n", n * 100_000_000).as_bytes()
        );
    }
}

#[test]
fn the_pool_leaves_out_where_the_reference_overruns() {
    let mut assignment =
        assignment(r#"int n; char a[4]; scanf("%d", &n); memset(a, 0, n); puts(a);"#);
    assignment.tests.clear();
    assignment.grammar = Some(blob("INT(1, 6) NEWLINE"));
    assert_holds(
        &ready(&assignment).1[0],
        &["stack-buffer-overflow", r#"input: "5\n""#],
    );
}

#[test]
fn another_format_is_refused() {
    let error = Prepared::load(&*BLOBS, blob(r#"{"format": 0}"#)).unwrap_err();
    assert_holds(&error.to_string(), &["format 0"]);
}

#[test]
fn an_unavailable_store_is_an_outage() {
    struct Down;
    impl Blobs for Down {
        fn get(&self, _: Digest) -> Result<Arc<[u8]>, BlobError> {
            Err(BlobError::Unavailable("down".into()))
        }
        fn put(&self, _: &[u8]) -> Result<Digest, BlobError> {
            Err(BlobError::Unavailable("down".into()))
        }
    }
    let job = Job::Prepare {
        assignment: Digest::of(b"never stored"),
        inputs: false,
    };
    assert!(RUNNER.run(&job, &Down).unwrap_err().is_outage());
    assert!(!RUNNER.run(&job, &*BLOBS).unwrap_err().is_outage());
}
