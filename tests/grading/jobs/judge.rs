//! Every `[output]` rule and every limit, and tests with arguments and files.

use proofmark_model::settings::{Compare, ExitCode, Output};
use proofmark_model::verdict::CaseStatus::{self, *};

use proofmark_runner::FIXED_TIME;

use super::*;

#[track_caller]
fn check(assignment: &Assignment, body: &str, expected: CaseStatus) {
    let case = case(assignment, program(body));
    assert_eq!(case.status, expected, "{case:?}");
    assert_eq!(case.message.is_none(), expected == Pass);
}

#[test]
fn each_output_rule_has_its_own_leniency() {
    let rule = Output::default;
    let rules = [
        (
            Output {
                compare: Compare::Exact,
                ..rule()
            },
            r"Sum 1.50\n",
            r"Sum 1.50",
        ),
        (rule(), r"Sum 1.50 \r\n\n", r"Sum  1.50\n"),
        (
            Output {
                compare: Compare::Tokens,
                ..rule()
            },
            r" Sum\n1.50",
            r"Sum1.50",
        ),
        (
            Output {
                ignore_case: true,
                ..rule()
            },
            "SUM 1.50",
            "SUN 1.50",
        ),
        (
            Output {
                float_tolerance: Some(1e-2),
                ..rule()
            },
            "Sum 1.505",
            "Sum 1.6",
        ),
        (
            Output {
                pattern: Some(r"(\d\.\d+)".into()),
                ..rule()
            },
            "Total: 1.50!",
            "Sum 1.51",
        ),
    ];
    for (output, right, wrong) in rules {
        let mut assignment = assignment(r#"puts("Sum 1.50");"#);
        assignment.settings.output = output;
        check(&assignment, &format!(r#"printf("{right}");"#), Pass);
        check(&assignment, &format!(r#"printf("{wrong}");"#), WrongOutput);
    }
}

#[test]
fn an_expected_output_saved_on_windows_passes() {
    let mut assignment = assignment(r#"puts("a\nb");"#);
    assignment.tests = vec![test("", Some("a\r\nb\r\n"))];
    check(&assignment, r#"puts("a\nb");"#, Pass);
}

#[test]
fn the_exit_status_counts_only_where_asked() {
    let mut assignment = assignment("return argc - 1;");
    check(&assignment, "return 3;", Pass);
    check(&assignment, "abort();", Crash);
    assignment.settings.output.exit_code = ExitCode::Zero;
    check(&assignment, "return 3;", WrongOutput);
    (assignment.tests[0].argv, assignment.tests[0].exit) = (vec!["a".into()], Some(1));
    check(&assignment, "return 1;", Pass);
    check(&assignment, "return 0;", WrongOutput);
}

#[test]
fn a_test_passes_arguments_and_files() {
    let copy = r#"fputc(fgetc(fopen(argv[1], "r")), fopen(argv[2], "w"));"#;
    let mut assignment = assignment(copy);
    assignment.settings.output.pattern = Some("[0-9]+".into());
    assignment.tests[0].argv = vec!["data/a b.txt".into(), "out/copy".into()];
    assignment.tests[0].files = files(&[("data/a b.txt", "x")]);
    assignment.tests[0].expect = files(&[("out/copy", "x\n")]);
    check(&assignment, copy, Pass);
    check(&assignment, "", WrongOutput);
    let wrong = case(&assignment, program(r#"fputc('y', fopen(argv[2], "w"));"#));
    assert_eq!(
        (wrong.expected.as_deref(), wrong.actual.as_deref()),
        (Some("x\n"), Some("y"))
    );
}

#[test]
fn no_run_sees_the_files_of_an_earlier_one() {
    let mut assignment = assignment(r#"puts("new");"#);
    assignment.tests.push(Test {
        name: "2".into(),
        ..test("", None)
    });
    let body = r#"puts(fopen("mark", "r") ? "old" : "new"); fopen("mark", "w");"#;
    assert_eq!(try_grade(&assignment, program(body)).unwrap().1.passed, 2);
}

#[test]
fn a_checker_decides_by_the_kattis_convention() {
    let checker = r#"int n, answer, divisor; char note[99];
        fscanf(fopen(argv[1], "r"), "%d", &n);
        fscanf(fopen(argv[2], "r"), "%d", &answer);
        fprintf(fopen(strcat(strcpy(note, argv[3]), "judgemessage.txt"), "w"), "seen");
        if (answer != 2 || scanf("%d", &divisor) != 1) return 1;
        return n % divisor == 0 ? 42 : 43;"#;
    let mut assignment = assignment(r#"puts("2");"#);
    assignment.tests = vec![test("6\n", None)];
    assignment.settings.output.checker = Some("checker.c".into());
    assignment.checker = Some(blob(source(checker)));
    check(&assignment, r#"puts("3");"#, Pass);
    check(&assignment, r#"puts("4");"#, WrongOutput);
    let error = try_grade(&assignment, program("")).unwrap_err();
    assert_holds(&error.to_string(), &["checker.c", "exited with status 1"]);
    assert!(!error.is_outage());
}

#[test]
fn each_limit_has_its_status() {
    let mut assignment = assignment(r#"puts("hi");"#);
    assignment.settings.limits.memory_mib = 16;
    assignment.settings.limits.output_kib = 1;
    check(&assignment, r#"for (;;) puts("hi");"#, OutputLimit);
    check(
        &assignment,
        "for (;;) *(volatile char *)malloc(1 << 20) = 1;",
        Memory,
    );
    check(
        &assignment,
        r#"char *volatile p = calloc(99, 1 << 20); if (!p) return 1; puts("hi");"#,
        Memory,
    );
    check(
        &assignment,
        r#"char *volatile p = malloc(99 << 20); puts("hi");"#,
        Pass,
    );
    check(
        &assignment,
        "static volatile char big[20 << 20]; big[argc] = 1;",
        Memory,
    );
    check(
        &assignment,
        "volatile char frame[99]; frame[argc] = 0; return main(argc, argv) + frame[1];",
        Memory,
    );
    assignment.settings.limits.cpu_seconds = 0.25;
    check(&assignment, "for (;;);", Timeout);
}

#[test]
fn a_fork_loop_and_a_wait_for_a_key_get_verdicts() {
    let mut assignment = assignment(r#"puts("hi");"#);
    assignment.settings.limits.cpu_seconds = 0.25;
    check(&assignment, "int fork(void); for (;;) fork();", Timeout);
    check(
        &assignment,
        r#"system("clear"); puts("hi"); getchar();"#,
        Pass,
    );
}

#[test]
fn the_clock_and_the_name_are_fixed() {
    let assignment = assignment(&format!(r#"puts("{FIXED_TIME} ./program");"#));
    check(
        &assignment,
        r#"printf("%ld %s", time(NULL), argv[0]);"#,
        Pass,
    );
}

#[test]
fn binary_output_gets_a_readable_excerpt_and_stderr_none() {
    let body = r#"fputs("private", stderr); for (int i = 0; i < 99999; i++) putchar(i % 2 * 255);"#;
    let case = case(&assignment(""), program(body));
    let actual = case.actual.as_deref().unwrap();
    assert!(
        actual.starts_with(r"\x00\xff") && actual.len() < 10_000,
        "{actual}"
    );
    assert!(!format!("{case:?}").contains("private"));
}
