//! `long double` on the interpreter, against what gcc's binary prints.

use std::fs::{self, File};
use std::process::Command;

use proofmark_interp::{Ending, Limits, Run, run};
use proofmark_ir::{Dialect, FaultKind, Unit, lower};

const LIMITS: Limits = Limits {
    steps: 100_000_000,
    memory: 1 << 26,
    output: 1 << 26,
    depth: 100,
};

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

fn interpret(source: &str, input: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.c"), source).unwrap();
    let text = output(Command::new("gcc").args(["-E", "a.c"]).current_dir(&folder));
    let program = lower(&[Unit::new(&text)], &Dialect::default()).unwrap();
    run(&program, input.as_bytes(), &[], LIMITS)
}

fn agrees_with_gcc(source: &str, input: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("a.c"), source).unwrap();
    fs::write(path("input"), input).unwrap();
    output(
        Command::new("gcc")
            .args(["a.c", "-o", "a", "-lm"])
            .current_dir(&folder),
    );
    let expected = output(Command::new(path("a")).stdin(File::open(path("input")).unwrap()));
    let run = interpret(source, input);
    assert_eq!((run.ending, run.doubt), (Ending::Exit(Some(0)), None));
    let [actual, expected] = [run.stdout, expected].map(|bytes| String::from_utf8(bytes).unwrap());
    for (actual, expected) in actual.lines().zip(expected.lines()) {
        assert_eq!(actual, expected);
    }
    assert_eq!(actual.len(), expected.len());
}

fn ending(body: &str) -> Ending {
    let source = format!("#include <math.h>\n#include <stdio.h>\nint main(void) {{ {body} }}");
    interpret(&source, "1").using_exit_status().ending
}

#[test]
fn seeded_arithmetic_agrees_with_gcc() {
    agrees_with_gcc(include_str!("arithmetic.c"), "");
}

#[test]
fn constants_storage_and_input_agree_with_gcc() {
    let seeded = (1..300u64).map(|n| {
        let digits = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        format!(
            "{}.{digits}e{} ",
            digits % 1000,
            (digits % 9800) as i64 - 4960
        )
    });
    let input = seeded.collect::<String>()
        + "0.1 -3 +.5 7. 1.E2 -0 000.00 18446744073709551617 1e-99999999999 1e99999999999 . 4";
    agrees_with_gcc(include_str!("storage.c"), &input);
}

#[test]
fn faults_are_those_of_other_numbers() {
    use FaultKind::{FormatMismatch, OutOfBounds, SignedOverflow, Uninitialized};
    for (body, kind) in [
        ("long double x = 2147483648.0L; return x;", SignedOverflow),
        ("return (unsigned long)0x1p64L > 0;", SignedOverflow),
        ("long double x = -1; return (unsigned)x;", SignedOverflow),
        ("long double x = 0; return x / x;", SignedOverflow),
        ("return (long)-1e4000L;", SignedOverflow),
        (r#"printf("%f", 1.0L);"#, FormatMismatch),
        (r#"printf("%Lf", 1.0);"#, FormatMismatch),
        (r#"double x; scanf("%Lf", &x);"#, FormatMismatch),
        (r#"long double x; scanf("%lf", &x);"#, FormatMismatch),
        (
            r#"long double x; printf("%Lf", sqrtl(-x + 1));"#,
            Uninitialized,
        ),
        (
            "long double v[2]; v[0] = v[1]; if (v[0]) return 1;",
            Uninitialized,
        ),
        ("double x; *(long double *)&x = 1;", OutOfBounds),
    ] {
        let ending = ending(body);
        assert!(
            matches!(&ending, Ending::Fault(fault) if fault.kind == kind),
            "{body}: {ending:?}"
        );
    }
}

#[test]
fn what_is_not_modelled_is_unsupported() {
    for body in [
        "return powl(2, 3);",
        r#"printf("%La", 1.0L);"#,
        "union { long v[2]; long double x; } u = {{1, 1}}; return u.x > 0;",
    ] {
        assert!(matches!(ending(body), Ending::Unsupported(_)), "{body}");
    }
}
