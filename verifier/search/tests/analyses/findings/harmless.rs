//! Harmless undefined behaviour, and faults that the reference has too.

use proofmark_model::settings::ExitCode;
use proofmark_model::{Input, Method};
use proofmark_search::{AnalysisInput, check};

use crate::{analysis_input, verdict};

const READ: &str = r#"int x; scanf("%d", &x);"#;
const RANGE: &str = "INT(-100000, 100000)";

/// `main` starts on line 2. A line before its body holds the other functions.
fn program(source: &str) -> String {
    let (functions, body) = source.split_once('\n').unwrap_or(("", source));
    format!("{functions}\nint main(void) {{ {READ} {body} return 0; }}")
}

fn pair(grammar: &str, reference: &str, submission: &str) -> AnalysisInput {
    analysis_input(grammar, &program(reference), &program(submission))
}

/// The findings, and in brackets the warnings about faults, each with its line.
fn faults(analysis_input: &AnalysisInput) -> String {
    let check = check(analysis_input).check;
    let findings = (check.findings.iter()).map(|it| format!("{:?}:{}", it.kind, it.line));
    let warnings = (check.warnings.iter())
        .filter(|warning| !warning.kind.starts_with("un") || warning.kind == "uninitialized")
        .map(|warning| format!("({}:{})", warning.kind, warning.line));
    findings.chain(warnings).collect::<Vec<_>>().join(" ")
}

#[rustfmt::skip]
const HARMLESS: [(&str, &str); 11] = [
    ("int f(int a) { }\nx > 0 && f(x);", "missing_return:1"),
    (r#"printf("%d %c %*u", (long)x, 65L, sizeof x, sizeof x);"#, "format_mismatch:2"),
    (r#"printf("%d", x << 1);"#, "invalid_shift:2"),
    (r#"printf("%d", x & 1 << 31);"#, "invalid_shift:2"),
    (r#"if (x == 7391) printf("%d", x << 30);"#, "invalid_shift:2"),
    ("int f(int a) { putchar('a'); }\nf(x);", "missing_return:1"),
    ("int f(int a) { } int g(int a) { return f(a); }\nint v[1] = {g(x)};", "missing_return:1"),
    ("int square = x * x;", "signed_overflow:2"),
    (r#"int v[1] = {x * x + 1}; if (x > -9 && x < 9) printf("%d", v[0]);"#, "signed_overflow:2"),
    ("int large = x * 1e9;", "signed_overflow:2"),
    ("int large = abs(INT_MIN + (x != 0));", "signed_overflow:2"),
];

#[test]
fn harmless_undefined_behaviour_is_a_warning() {
    for (source, expected) in HARMLESS {
        let found = faults(&pair(RANGE, "", source));
        assert_eq!(found, format!("({expected})"), "{source}");
    }
}

#[test]
fn slow_a_strict_teacher_charges_it_unless_the_reference_has_it_too() {
    for (source, expected) in HARMLESS {
        let strictly = |reference| {
            let mut analysis_input = pair(RANGE, reference, source);
            analysis_input.settings.check.strict = true;
            faults(&analysis_input)
        };
        assert_eq!(strictly("").to_lowercase(), expected.replace('_', ""));
        assert_eq!(strictly(source), format!("({expected})"));
    }
}

#[test]
fn a_value_that_is_used_is_a_finding_where_it_was_made() {
    #[rustfmt::skip]
    let cases = [
        (r#"printf("%d", x * 100000L);"#, "FormatMismatch:2"),
        (r#"printf("%u", (long)x);"#, "FormatMismatch:2"),
        (r#"printf("%ld", x);"#, "FormatMismatch:2"),
        (r#"printf("%d", 1 << (x & 63));"#, "InvalidShift:2"),
        ("int f(int a) { if (a) return a; }\nint v[1] = {f(x)}; if (v[0]) x = 0;", "MissingReturn:1"),
        ("int f(int a) { return a * a; }\nif (f(x) * 0 > 0) x = 0;", "SignedOverflow:1"),
        ("int f(int a) { return a * a; }\nprintf(\"%f\", sqrt(f(x)));", "SignedOverflow:1"),
        ("int f(int a) { return a * a; }\nchar v[2], *p = v + f(x) % 2;", "SignedOverflow:1"),
        ("int unused = (INT_MIN + (x != 0)) / -1;", "SignedOverflow:2"),
    ];
    for (source, expected) in cases {
        let found = faults(&pair(RANGE, "", source));
        assert_eq!(found.split(' ').next(), Some(expected), "{source}");
    }
}

#[test]
fn the_exit_status_is_a_use_only_where_it_must_be_zero() {
    #[rustfmt::skip]
    let cases = [
        ("int f(int a) { }\nSTATUS(f(x));", "(missing_return:1)", "MissingReturn:1"),
        ("int f(int a) { }\nint r = f(x); STATUS(r + 1);", "(missing_return:1)", "MissingReturn:1"),
        ("STATUS(x * 1048576);", "(signed_overflow:2)", "SignedOverflow:2"),
        ("int status; STATUS(status);", "", "Uninitialized:2"),
    ];
    for (source, if_ignored, if_zero) in cases {
        for ending in ["exit", "return "] {
            let mut analysis_input = pair(RANGE, "", &source.replace("STATUS", ending));
            assert_eq!(faults(&analysis_input), if_ignored, "{ending} {source}");
            analysis_input.settings.output.exit_code = ExitCode::Zero;
            let found = faults(&analysis_input);
            assert_eq!(found.split(' ').next(), Some(if_zero), "{ending} {source}");
        }
    }
}

#[test]
fn the_solver_finds_a_fault_behind_a_harmless_one() {
    let behind = "int y = 1 / (x * 7 - 432075);";
    for source in ["x = x << 31 >> 31 | x;", "int square = x * x;"] {
        let source = format!("int keep = x; {source} x = keep; {behind}");
        let found = faults(&pair(RANGE, "", &source));
        assert!(found.starts_with("DivisionByZero:2 ("), "{found}");
    }
    let rarely_used = r#"int square = x * x; if (x * 7 == 432075) printf("%d", square);"#;
    assert!(faults(&pair(RANGE, "", rarely_used)).starts_with("SignedOverflow:2"));
}

#[test]
fn only_the_overflow_stands_in_the_way_of_a_proof() {
    let prints = r#"printf("%d", x);"#;
    #[rustfmt::skip]
    let cases = [
        (r#"printf("%d", (long)x);"#, true),
        (r#"printf("%d", (x << 4) / 16);"#, true),
        ("int f(int a) { printf(\"%d\", a); } int g(int a) { return f(a); }\nint r = g(x);", true),
        ("int f(int a) { printf(\"%d\", a); }\nexit(f(x));", true),
        ("int f(int a) { printf(\"%d\", a); }\nreturn f(x);", true),
        (r#"int unused = x + INT_MAX; printf("%d", x);"#, false),
        (r#"printf("%d", x); return x + INT_MAX;"#, false),
    ];
    for (source, is_proved) in cases {
        for method in [Method::Unrolling, Method::Exhaustive] {
            let expected = match is_proved {
                true => format!("{method:?}"),
                false => "bounded".into(),
            };
            let analysis_input = pair("INT(-9, 9)", prints, source);
            assert_eq!(verdict(&analysis_input, &[method]), expected, "{source}");
        }
    }
}

/// Each reference prints `x`, and has harmless undefined behaviour on 61725, the only input on
/// which the submission is wrong.
#[test]
fn slow_harmless_undefined_behaviour_of_the_reference_leaves_the_input_valid() {
    let wrong = r#"printf("%d", x * 7 == 432075 ? 0 : x);"#;
    #[rustfmt::skip]
    let references = [
        r#"if (x > 9) printf("%d", (long)x); else printf("%d", x);"#,
        r#"int bits = x << 20; printf("%d", bits - bits + x);"#,
        "int f(int a) { if (a < 9) return 1; }\nint r = f(x); printf(\"%d\", x < 9 ? r * x : x);",
        r#"int s = x * x; printf("%d", x);"#,
        r#"int s = x * x; if (x == 0) printf("%d", s); else printf("%d", x);"#,
        r#"int s = x * x; s = x; printf("%d", s);"#,
        r#"int s = x * x, *p = &s; *p = x; printf("%d", s);"#,
        r#"printf("%d", x, x * x);"#,
        r#"printf("%d", x); return x * x;"#,
        r#"printf("%d", x); exit(x * x);"#,
        "int f(int a) { printf(\"%d\", a); if (a < 9) return 0; }\nreturn f(x);",
        "int f(int a) { printf(\"%d\", a); if (a < 9) return 0; }\nexit(f(x));",
        r#"int s = x * 1e5; printf("%d", x);"#,
        "void end(int a) { printf(\"%d\", a); exit(0); }\nint s = x * x; end(x); printf(\"%d\", s);",
        "int s; void set(int a) { s = a; }\ns = x * x; set(x); printf(\"%d\", s);",
        "int f(int a) { return a * a; }\nf(x); printf(\"%d\", f(1) * x);",
        "void f(int a, int b) { printf(\"%d\", a); }\nf(x, x * x);",
    ];
    for reference in references {
        let analysis_input = pair(RANGE, reference, wrong);
        let found = verdict(&analysis_input, &[Method::Unrolling, Method::Alignment]);
        assert_eq!(found, "suspect", "{reference}");
        let found = verdict(&analysis_input, &[Method::Alignment]);
        assert!(found == "suspect" || found == "bounded", "{reference}");
    }
}

#[test]
fn an_overflow_that_the_reference_surely_uses_excuses_the_submission() {
    let submission = r#"printf("%d", x * 30000);"#;
    #[rustfmt::skip]
    let references = [
        r#"int s = x * 30000, t = s; if (x > 0) printf("%d", t); else printf("%i", t);"#,
        r#"int s = x * 30000; for (int i = 0; i < 3; i++) s += 0; assert(x != 5); printf("%d", s);"#,
        "int f(int a) { return a * 30000; } void show(int a) { printf(\"%d\", a); }\nshow(f(x));",
        "int s; void f(int a) { s = a * 30000; } void show(void) { printf(\"%d\", s); }\nf(x); show();",
        r#"x *= 30000; printf("%d", x);"#,
    ];
    for reference in references {
        let found = verdict(&pair(RANGE, reference, submission), &[Method::Unrolling]);
        assert_eq!(found, "Unrolling", "{reference}");
    }
}

#[test]
fn a_leak_is_charged_only_if_it_is_worse_than_the_references() {
    const FREES: &str = "free(malloc(4));";
    const KEEPS_ONE: &str = "int *p = malloc(4);";
    const KEEPS_MANY: &str = "int *p[9]; for (int i = 0; i < x; i++) p[i] = malloc(4);";
    const LOSES_ONE: &str = "int *p = malloc(4); p = 0; for (int i = 0; i < 1; i++) {}";
    const LOSES_MANY: &str = "for (int i = 0; i < x; i++) { int *p = malloc(4); }";
    const IN_A_GLOBAL: &str = "int *p;\np = malloc(4);";
    for (reference, submission, is_charged) in [
        (FREES, KEEPS_ONE, true),
        (KEEPS_ONE, KEEPS_ONE, false),
        (KEEPS_ONE, KEEPS_MANY, false),
        (KEEPS_ONE, LOSES_ONE, false),
        (KEEPS_ONE, LOSES_MANY, true),
        (LOSES_MANY, LOSES_MANY, false),
        (IN_A_GLOBAL, KEEPS_ONE, false),
        (IN_A_GLOBAL, LOSES_ONE, false),
    ] {
        let found = faults(&pair("INT(1, 9)", reference, submission));
        let expected = ["(memory_leak:2)", "MemoryLeak:2"][usize::from(is_charged)];
        assert!(found.starts_with(expected), "{submission}: {found}");
    }
}

#[test]
fn a_fault_on_a_test_is_a_warning_if_the_reference_has_one_of_its_kind() {
    let overruns = "int v[3] = {0}; v[x] = 1;";
    for (submission, expected) in [
        (overruns, "(out_of_bounds:2)"),
        ("char w[3];\nw[x] = 1;", "(out_of_bounds:2)"),
        ("x = 1 / (x - 3);", "DivisionByZero:2"),
    ] {
        let mut analysis_input = pair("INT(0, 3)", overruns, submission);
        analysis_input.tests = vec![Input::stdin(b"3".to_vec())];
        assert_eq!(faults(&analysis_input), expected);
    }
}

/// Random straight-line references with overflows, some used and some not. The submission is wrong on exactly one
/// input, so it may be proved only if the interpreter finds that input invalid.
#[test]
fn slow_a_proof_drops_no_input_that_the_interpreter_finds_valid() {
    const STATEMENTS: [&str; 12] = [
        "a = x * 1000000000;",
        "g = x * 1000000000;",
        "b = twice(x * 500000000);",
        "b = a - 1;",
        "a = g;",
        "a = 1;",
        "b = 2;",
        "clear();",
        "if (x == 1) use(a);",
        "use(a);",
        "use(b);",
        "stop(x);",
    ];
    const FUNCTIONS: &str = "int g; int twice(int n) { return 2 * n; } void clear(void) { g = 0; } \
        void use(int n) { if (n) fflush(stdout); } void stop(int n) { if (n == 3) exit(0); }";
    let (mut state, mut outcomes) = (17u64, [0, 0]);
    for _ in 0..40 {
        let mut pick = |_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            STATEMENTS[(state >> 33) as usize % STATEMENTS.len()]
        };
        let body: String = (0..8).map(&mut pick).collect();
        let reference = format!("{FUNCTIONS}\nint a = 0, b = 0; {body}");
        let analysis_input = pair("INT(0, 3)", &reference, "if (x == 3) putchar('!');");
        let is_proved = verdict(&analysis_input, &[Method::Alignment]) == "Alignment";
        let is_invalid = verdict(&analysis_input, &[Method::Exhaustive]) == "Exhaustive";
        assert!(is_invalid || !is_proved, "{body}");
        outcomes[usize::from(is_proved)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count >= 3), "{outcomes:?}");
}
